#include "core/report/charts/labels.h"

#include "core/base/text.h"

#include <algorithm>
#include <cctype>

namespace layerscope {
namespace {

bool startsLetter(char byte) {
    return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80;
}

} // namespace

std::size_t letterCount(std::string_view text) {
    return std::ranges::count_if(text, startsLetter);
}

std::string shortened(std::string_view text, std::size_t letters, bool keepEnd) {
    if (letterCount(text) <= letters)
        return std::string(text);
    if (letters < 4)
        return {};
    std::size_t cut = keepEnd ? text.size() - (letters - 1) : letters - 1;
    while (cut < text.size() && !startsLetter(text[cut]))
        ++cut;
    return keepEnd ? "\u2026" + std::string(text.substr(cut)) : std::string(text.substr(0, cut)) + "\u2026";
}

bool endMattersMost(std::string_view label) {
    return contains(label, ".") && label.back() >= '0' && label.back() <= '9';
}

std::string capitalised(std::string text) {
    text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
    return text;
}

} // namespace layerscope
