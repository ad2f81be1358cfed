// A comparison as text, CSV and JSON. The keys are a contract, which docs/command-line.md lists.
#pragma once

#include "core/analysis/compare/comparison.h"

namespace layerscope {

/// The headlines and notes, the layers at `depth`, those that gain least, and any sweeps.
std::string comparisonText(const Comparison& comparison, int depth);
/// A row for each layer. Each run's columns end in its letter: "_a" for the baseline, then "_b" and so on.
std::string comparisonCsv(const Comparison& comparison);
std::string comparisonJson(const Comparison& comparison);

/// A row for each point of each run's memory series.
std::string historiesCsv(const Runs& runs);

/// A row for each batch size of each run.
std::string sweepText(const Runs& runs);
std::string sweepCsv(const Runs& runs);

} // namespace layerscope
