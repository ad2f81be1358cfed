// Compared runs as tables. They read from the runs and the comparison, which must outlive them.
#pragma once

#include "core/analysis/compare/comparison.h"
#include "core/report/formats/report.h"
#include "core/report/tables/columns.h"

#include <array>

namespace layerscope {

/// The figures that a comparison has for each layer of each run.
constexpr auto comparedKeys = std::to_array<std::string_view>(
    {"time_ms", "time_spread_ms", "params", "macs", "flops", "output_bytes", "peak_bytes"});

/// Unknown where the run lacks the layer or the figure.
Cell cellIn(const ComparedLayer& layer, const Column& cost, std::size_t run);

/// For programs: a row for each layer. Each run's columns end in its letter: "_a" for the baseline, then "_b".
Table comparisonTable(const Comparison& comparison);
/// For people: each run's cost in these layers, with the speed-ups and, if asked for, the changes from the baseline.
Table differenceTable(std::shared_ptr<const std::vector<ComparedLayer>> layers, const std::vector<std::string>& labels,
                      const Column& cost, bool withChanges);

/// A row for each batch size of each run.
Section sweepSection(const Runs& runs);
/// For programs: a row for each point of each run's memory series.
Table historiesTable(const Runs& runs);

} // namespace layerscope
