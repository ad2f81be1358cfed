// Finds the numbers in a line of anybody's log, each with the words that label it.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

namespace layerscope {

/// Its views point into the line.
struct LabelledFigure {
    /// The words before it: "peak_gpu_mem" in "loss=0.2 peak_gpu_mem=579MB".
    std::string_view label;
    std::string_view number;
    /// "MB", "G", "%" and the like, or "". In "3.2/24 GB" it is that of both numbers.
    std::string_view unit;
    /// The number after a slash, and its unit: 24 GB in the example above.
    std::string_view total;
    std::string_view totalUnit;
    /// For an amount of bytes, the words after it that belong to no other figure: "allocated" in "3 GB allocated, ".
    std::string_view after;
    /// Nothing follows it in the line.
    bool endsLine = false;
};

/// Replaces the contents of `figures`.
void findLabelledFigures(std::string_view line, std::vector<LabelledFigure>& figures);

struct LinePosition {
    std::optional<double> epoch;
    std::optional<double> step;
};

/// As they are written; "" for one that a line lacks.
struct PositionText {
    std::string_view epoch;
    std::string_view step;

    LinePosition numbers() const;
};

PositionText positionIn(const std::vector<LabelledFigure>& figures);

/// Without the allocation of lowercase(), since it is asked of every number in a log. `lower` has only letters.
inline bool endsWithLetters(std::string_view text, std::string_view lower) {
    return text.size() >= lower.size() &&
           std::equal(lower.rbegin(), lower.rend(), text.rbegin(), [](char a, char b) { return a == (b | ' '); });
}

/// Whether `unit` is one of bytes, such as "MiB", or a lone "M" or "G".
bool isByteUnit(std::string_view unit);

} // namespace layerscope
