// The answer of a comparison: one sentence, a few figures, and the findings.
#pragma once

#include "core/analysis/compare/comparison.h"
#include "core/report/formats/report.h"

namespace layerscope {

struct ComparisonVerdict {
    /// Which chart shows it.
    enum class Subject { Layers, Memory, BatchSizes, Values };

    Finding finding;
    Subject subject = Subject::Layers;
    /// The run that it sets against the baseline: of several, the fastest.
    std::size_t run = 0;
};

ComparisonVerdict verdictOn(const Comparison& comparison);

/// The figures of the two runs of the verdict.
Headlines verdictFigures(const Comparison& comparison);

/// The verdict, and the layer that most holds its run back.
Findings findingsBetween(const Comparison& comparison);

/// Whether a layer's change of time may well be noise: by its own spread, by a forecast's range, or because the whole
/// passes take equally long and vary by more than it does.
bool isNoise(const Runs& runs, const ComparedLayer& layer, std::size_t run);

} // namespace layerscope
