#include "core/imports/logs/lines/indented_json.h"

#include "core/base/text.h"

namespace layerscope {
namespace {

bool beginsObject(std::string_view text) {
    return text == "{" || text == "[{" || text == "}, {";
}

} // namespace

bool IndentedJson::wants(std::string_view line) const {
    if (m_open.empty())
        return line.ends_with('{') && beginsObject(trimmed(line));
    // A line that no JSON starts like ends it, so that one stray brace does not swallow a log.
    const std::string_view text = trimmed(line);
    return text.empty() || contains("\"{}[]", text.substr(0, 1)) || (line[0] == ' ' && !contains(text, " "));
}

std::optional<std::string> IndentedJson::read(std::string_view line) {
    constexpr std::size_t deepest = 100;
    constexpr std::size_t longestItem = 1 << 20;
    const std::string_view text = trimmed(line);
    std::optional<std::string> ended;
    if (text.starts_with('}') && !m_open.empty() && m_open.back().depth-- == 0) {
        if (m_open.back().isItem)
            ended = m_open.back().text + "}";
        m_open.pop_back();
    } else if (!m_open.empty() && !beginsObject(text)) {
        Object& object = m_open.back();
        object.depth += text.ends_with('{') ? 1 : 0;
        object.isItem &= object.text.size() < longestItem;
        if (object.isItem)
            object.text += text;
        return ended;
    }
    if (beginsObject(text) && m_open.size() < deepest) {
        if (!m_open.empty())
            m_open.back().isItem = false;
        m_open.push_back({"{"});
    }
    return ended;
}

} // namespace layerscope
