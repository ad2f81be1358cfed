// A GPU that a forecast can be for: its memory, its datasheet, and what measurements have taught about its speed.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace layerscope {

/// The rates are dense ones, with sums in float32. Whatever is 0 is unknown, or absent from the card.
struct Datasheet {
    double float32Teraflops = 0;
    /// Of its tensor cores.
    double tf32Teraflops = 0;
    double halfTeraflops = 0;
    double gigabytesPerSecond = 0;
    int multiprocessors = 0;
    double watts = 0;
    double cacheMebibytes = 0;
    std::string source;

    bool operator==(const Datasheet&) const = default;
};

struct Interval {
    double low = 0;
    double high = 0;

    bool operator==(const Interval&) const = default;
};

/// What a forecast is multiplied by to give its range. Errors of single layers partly cancel in a whole model.
struct Margins {
    Interval whole{1, 1};
    Interval layer{1, 1};

    bool operator==(const Margins&) const = default;
};

/// By the names that core/analysis/timing/constants.h gives them.
using NamedConstants = std::map<std::string, double>;

struct CardTuning {
    /// Those of any card.
    NamedConstants constants;
    /// The kinds of kernel that were measured on this very card, as "convolution in 16 bits".
    std::set<std::string> measured;
    /// For those kernels, and for all others.
    Margins whereMeasured;
    Margins elsewhere;
    /// What is added to the constants for the kernels that were measured.
    NamedConstants own;

    bool operator==(const CardTuning&) const = default;
};

struct Card {
    /// "" if only a memory size was given.
    std::string name;
    std::int64_t bytes = 0;
    /// 8.9 for an RTX 4090; 0 if unknown.
    double computeCapability = 0;
    /// Unset for a card that gets no forecast of time.
    std::optional<Datasheet> datasheet;
    CardTuning tuning;
    /// As its driver calls it.
    std::vector<std::string> otherNames;

    /// Such a card emulates it, and has no fused attention for it.
    bool lacksBFloat16() const { return computeCapability > 0 && computeCapability < 8; }
    bool hasSpeed() const { return datasheet && datasheet->float32Teraflops > 0 && datasheet->gigabytesPerSecond > 0; }
    bool isCalibrated() const { return !tuning.measured.empty(); }

    bool operator==(const Card&) const = default;
};

} // namespace layerscope
