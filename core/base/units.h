// Numbers as people read them: counts by 1000 and bytes by 1024, to three figures, in any locale.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace layerscope {

/// What stands for an unknown figure.
constexpr std::string_view unknownText = "\u2013";

/// "950", "25.6 M".
std::string countText(double count);
/// "512 B", "97.7 MiB".
std::string bytesText(double bytes);
std::string bytesText(std::integral auto bytes) {
    return bytesText(static_cast<double>(bytes));
}
/// "84.0 µs", "41.2 ms", "1.50 s".
std::string timeText(double milliseconds);
/// "42 s", "3 min 20 s", "2 h 5 min".
std::string longTimeText(double seconds);
/// A rate or a ratio: "0.042", "2.10", "1.25 k".
std::string rateText(double rate);
/// "2.10×".
std::string ratioText(double ratio);
/// Also for a norm: "3.6e-04", "0.31", "not finite".
std::string errorText(double error);
std::string percentText(double percent);
/// "25,557,032".
std::string groupedText(std::int64_t number);

} // namespace layerscope
