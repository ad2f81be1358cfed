#include "core/base/text.h"

#include <algorithm>
#include <charconv>

namespace layerscope {
namespace {

template <typename Number>
std::optional<Number> parseNumber(std::string_view text) {
    Number number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc{} || end != text.data() + text.size())
        return std::nullopt;
    return number;
}

} // namespace

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view space = " \t\r\n";
    const auto first = text.find_first_not_of(space);
    if (first == std::string_view::npos)
        return {};
    return text.substr(first, text.find_last_not_of(space) - first + 1);
}

std::string lowercase(std::string_view text) {
    std::string result(text);
    for (char& c : result) {
        if (c >= 'A' && c <= 'Z')
            c = static_cast<char>(c - 'A' + 'a');
    }
    return result;
}

bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
    std::string result;
    for (const auto& part : parts) {
        if (&part != parts.data())
            result += separator;
        result += part;
    }
    return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
        parts.push_back(text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    parts.push_back(text);
    return parts;
}

std::vector<std::string_view> splitOutsideBrackets(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    std::size_t start = 0;
    int depth = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const char c = text[i];
        if (c == '(' || c == '[' || c == '{') {
            ++depth;
        } else if (c == ')' || c == ']' || c == '}') {
            --depth;
        } else if (c == separator && depth <= 0) {
            parts.push_back(text.substr(start, i - start));
            start = i + 1;
        }
    }
    parts.push_back(text.substr(start));
    return parts;
}

bool isOneOf(std::string_view word, std::string_view words) {
    for (std::size_t start = 0; start <= words.size();) {
        const std::size_t end = std::min(words.find(' ', start), words.size());
        if (words.substr(start, end - start) == word)
            return true;
        start = end + 1;
    }
    return false;
}

std::optional<std::int64_t> parseInteger(std::string_view text) {
    return parseNumber<std::int64_t>(text);
}

std::optional<double> parseReal(std::string_view text) {
    return parseNumber<double>(text);
}

std::string childPath(std::string_view parent, std::string_view name) {
    std::string path(parent);
    if (!parent.empty() && !name.empty())
        path += '.';
    return path.append(name);
}

std::string_view parentPath(std::string_view path) {
    const auto dot = path.rfind('.');
    return dot == std::string_view::npos ? std::string_view{} : path.substr(0, dot);
}

std::string_view lastName(std::string_view path) {
    return path.substr(path.rfind('.') + 1); // npos + 1 is 0
}

std::string_view firstName(std::string_view path) {
    return path.substr(0, path.find('.'));
}

bool isWithin(std::string_view path, std::string_view ancestor) {
    return path.starts_with(ancestor) && (path.size() == ancestor.size() || path[ancestor.size()] == '.');
}

std::string_view tellingName(std::string_view path) {
    std::string_view rest = path;
    while (!rest.empty() && parseInteger(lastName(rest)))
        rest = parentPath(rest);
    return path.substr(rest.size() - lastName(rest).size());
}

std::string pluralText(std::int64_t count, std::string_view noun) {
    return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

std::string shortList(const std::vector<std::string>& items, std::size_t most) {
    if (items.size() <= most)
        return join(items, ", ");
    return join({items.begin(), items.begin() + static_cast<std::ptrdiff_t>(most)}, ", ") + " and " +
           std::to_string(items.size() - most) + " more";
}

bool isNaturallyBefore(std::string_view a, std::string_view b) {
    const auto digitsAtStart = [](std::string_view text) {
        return std::find_if(text.begin(), text.end(), [](char c) { return c < '0' || c > '9'; }) - text.begin();
    };
    while (!a.empty() && !b.empty()) {
        const auto digits = std::pair(digitsAtStart(a), digitsAtStart(b));
        if (digits.first > 0 && digits.second > 0 && digits.first != digits.second)
            return digits.first < digits.second;
        const auto length = static_cast<std::size_t>(digits.first > 0 && digits.second > 0 ? digits.first : 1);
        if (const int order = a.substr(0, length).compare(b.substr(0, length)); order != 0)
            return order < 0;
        a.remove_prefix(length);
        b.remove_prefix(length);
    }
    return a.size() < b.size();
}

} // namespace layerscope
