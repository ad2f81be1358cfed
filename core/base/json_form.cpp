#include "core/base/json_form.h"

namespace layerscope {

nlohmann::json parseJson(std::string_view text) {
    constexpr int deepest = 1000; // copying and writing a value recurse
    constexpr int mostValues = 10'000'000;
    int values = 0;
    int depth = 0;
    bool inString = false;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const char c = text[i];
        if (c == '"')
            inString = !inString;
        else if (inString)
            i += c == '\\' ? 1 : 0;
        else if (c == ']' || c == '}')
            --depth;
        else if ((c == '[' || c == '{') && ++depth > deepest)
            throw Error("Its JSON nests more than 1,000 deep, far more than any real file's.");
        if (!inString && (c == ',' || c == '[' || c == '{') && ++values > mostValues)
            throw Error("Its JSON has more than 10 million values, far more than any real file's.");
    }
    return nlohmann::json::parse(text);
}

std::string jsonText(const nlohmann::json& value) {
    return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

} // namespace layerscope
