#include "core/imports/logs/values/quantity.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace layerscope {
namespace {

/// The length of a mark that only ever groups thousands, if `text` starts with one and three digits follow; else 0.
std::size_t groupMark(std::string_view text) {
    for (const std::string_view mark : {" ", "'", "_", "\u00a0", "\u202f", "\u2019"}) {
        const std::string_view group = text.substr(std::min(mark.size(), text.size()), 3);
        if (text.starts_with(mark) && group.size() == 3 && std::all_of(group.begin(), group.end(), isDigit))
            return mark.size();
    }
    return 0;
}

/// `digits` has commas or points. The last is the decimal mark, unless it is there more than once.
std::optional<double> readMarked(std::string digits, Quantity& quantity) {
    const auto last = digits.find_last_of(",.");
    const char mark = digits[last];
    const bool groups = digits.find(mark) != last;
    const bool alone = digits.find_first_of(",.") == last;
    const std::size_t before = last - (digits[0] == '-' ? 1 : 0);
    quantity.doubtful = alone && digits.size() - last == 4 && before >= 1 && before <= 3 && digits[0] != '0' &&
                        std::all_of(digits.begin() + static_cast<std::ptrdiff_t>(last) + 1, digits.end(), isDigit);
    quantity.decimalMark = groups || quantity.doubtful ? '\0' : mark;
    if (groups && digits.size() - last != 4) // a date or a version
        return std::nullopt;
    if (!groups)
        digits[last] = '#';
    std::erase_if(digits, [](char c) { return c == ',' || c == '.'; });
    std::replace(digits.begin(), digits.end(), '#', '.');
    return parseReal(digits);
}

/// Tries 16 places at once, by the marker's first and last letter. On lines as short as a log's, memmem spends most of
/// its time in building a table.
std::size_t placeOf(std::string_view marker, std::string_view text) {
    constexpr std::size_t width = 16;
    using Block = char __attribute__((vector_size(width)));
    if (marker.empty() || text.size() + 1 < marker.size() + width)
        return text.find(marker);
    const std::size_t lastStart = text.size() + 1 - marker.size() - width;
    for (std::size_t next = 0; next < lastStart + width; next += width) {
        const std::size_t start = std::min(next, lastStart);
        Block firsts;
        Block lasts;
        std::memcpy(&firsts, text.data() + start, width);
        std::memcpy(&lasts, text.data() + start + marker.size() - 1, width);
        const auto hits = (firsts == marker.front()) & (lasts == marker.back());
        std::array<std::uint64_t, 2> halves{};
        std::memcpy(halves.data(), &hits, width);
        for (std::size_t lane = 0; (halves[0] | halves[1]) != 0 && lane < width; ++lane) {
            if (hits[lane] != 0 && text.substr(start + lane).starts_with(marker))
                return start + lane;
        }
    }
    return std::string_view::npos;
}

} // namespace

const std::vector<std::string>& byteUnits() {
    static const std::vector<std::string> units{"bytes", "KiB", "MiB", "GiB", "KB", "MB", "GB"};
    return units;
}

std::optional<double> bytesPerUnit(std::string_view unit) {
    const std::string word = lowercase(unit);
    if (word == "b" || word == "byte" || word == "bytes")
        return 1;
    const auto power = word.empty() ? std::string_view::npos : std::string_view("kmgt").find(word[0]);
    if (power == std::string_view::npos || (word.substr(1) != "b" && word.substr(1) != "ib"))
        return std::nullopt;
    return std::pow(word.size() == 3 ? 1024 : 1000, power + 1);
}

std::optional<Quantity> parseQuantity(std::string_view text) {
    text = trimmed(text);
    Quantity quantity;
    // Nearly every value is a plain whole number.
    if (const auto whole = parseInteger(text)) {
        quantity.number = static_cast<double>(*whole);
        return quantity;
    }
    if (text.starts_with('+'))
        text.remove_prefix(1);
    std::string digits;
    while (!text.empty()) {
        const char c = text[0];
        const bool exponent =
            (c == 'e' || c == 'E') && text.size() > 1 && (isDigit(text[1]) || text[1] == '+' || text[1] == '-');
        const bool sign = (c == '-' || c == '+') && (digits.empty() || digits.back() == 'e' || digits.back() == 'E');
        if (isDigit(c) || c == ',' || c == '.' || exponent || sign)
            digits += c;
        else if (const auto mark = groupMark(text); mark > 0 && !digits.empty())
            text.remove_prefix(mark - 1);
        else
            break;
        text.remove_prefix(1);
    }
    const auto number =
        digits.find_first_of(",.") == std::string::npos ? parseReal(digits) : readMarked(digits, quantity);
    if (!number || !std::isfinite(*number))
        return std::nullopt;
    quantity.number = *number;
    quantity.unit = trimmed(text.starts_with("\u00a0") ? text.substr(2) : text);
    return quantity;
}

std::optional<std::string_view> textAfter(std::string_view text, std::string_view marker) {
    const std::size_t at = placeOf(marker, text);
    return at == std::string_view::npos ? std::nullopt : std::optional(text.substr(at + marker.size()));
}

std::optional<double> takeNumber(std::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t["), text.size()));
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc())
        return std::nullopt;
    text.remove_prefix(end - text.data());
    return number;
}

} // namespace layerscope
