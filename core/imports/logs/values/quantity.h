// Numbers and units as logs write them.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace layerscope {

inline bool isDigit(char c) {
    return c >= '0' && c <= '9';
}

inline bool isLetter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// The units that a user can choose from.
const std::vector<std::string>& byteUnits();
/// In any case. KB, MB and GB are powers of 1000, as written.
std::optional<double> bytesPerUnit(std::string_view unit);

struct Quantity {
    double number = 0;
    /// What follows the number: "MiB", "%" or "".
    std::string_view unit;
    /// Its only separator has three digits after it, as in 6,814, and may group thousands or start decimals.
    bool doubtful = false;
    /// ',' or '.' if it has decimals for certain; else 0.
    char decimalMark = 0;
};

/// Reads "6814", "7462 MiB", "812,4", "1.234,5", "1 234" and "7.1e9". A doubtful separator is read as a decimal mark.
/// Unset for text that does not start with a finite number.
std::optional<Quantity> parseQuantity(std::string_view text);

/// What follows the first `marker`. Faster than string_view::find, which stops at every occurrence of the first letter.
std::optional<std::string_view> textAfter(std::string_view text, std::string_view marker);
/// Reads a number past any spaces and opening brackets, and removes it from `text`.
std::optional<double> takeNumber(std::string_view& text);

} // namespace layerscope
