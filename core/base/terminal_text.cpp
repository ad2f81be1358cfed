#include "core/base/terminal_text.h"

#include "core/base/text.h"

#include <algorithm>

namespace layerscope {
namespace {

/// Of the sequence whose escape character comes just before `rest`. One that is cut off ends with its line.
std::size_t sequenceLength(std::string_view rest) {
    if (rest.empty())
        return 0;
    if (contains("]P^_",
                 rest.substr(0, 1))) { // a string, up to a bell or to the next sequence, which is its terminator
        const std::size_t end = std::min(rest.find_first_of("\a\x1b\n"), rest.size());
        return end + (rest.substr(end).starts_with('\a') ? 1 : 0);
    }
    const bool hasParameters = rest[0] == '[';
    std::size_t end = hasParameters ? 1 : 0;
    while (end < rest.size() && rest[end] >= ' ' && rest[end] <= (hasParameters ? '?' : '/'))
        ++end;
    return end + (end < rest.size() && rest[end] >= '0' && rest[end] <= '~' ? 1 : 0);
}

} // namespace

std::string withoutEscapes(std::string_view text) {
    std::string plain;
    for (auto at = text.find('\x1b'); at != std::string_view::npos; at = text.find('\x1b')) {
        plain.append(text.substr(0, at));
        text.remove_prefix(at + 1);
        text.remove_prefix(sequenceLength(text));
    }
    return plain.append(text);
}

} // namespace layerscope
