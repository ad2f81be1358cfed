// The figures that a layer or an operator can have. Every table of layers is made of these columns.
#pragma once

#include "core/model/run.h"
#include "core/report/tables/cell.h"

#include <span>

namespace layerscope {

struct Column {
    /// Its name in CSV and JSON, with its unit. Keys are a contract: add to them, never change them.
    std::string_view key;
    std::string_view title;
    std::string_view meaning;
    Unit unit;
    Cell (*cell)(const Row&);
    /// Any of the flags below.
    unsigned flags = 0;

    /// Known from the file's index, without running the model.
    static constexpr unsigned fromIndex = 1;
    /// A parent's value is that of its children plus its own, so it has a share of the whole.
    static constexpr unsigned addsUp = 2;
    // Only some runs have the others: those with a backward pass, GPU kernels, a known card, a forecast of time, or
    // pruned weights.
    static constexpr unsigned ofTraining = 4;
    static constexpr unsigned ofKernels = 8;
    static constexpr unsigned ofRoof = 16;
    static constexpr unsigned ofForecast = 32;
    static constexpr unsigned ofPruning = 64;
    /// Only a run whose values have been checked has it.
    static constexpr unsigned ofValues = 128;

    bool has(unsigned flag) const { return (flags & flag) != 0; }
    /// Whether it is a time that this run forecasts.
    bool isForecastIn(const Run& run) const {
        return run.forecast && !has(ofPruning) && (unit == Unit::Milliseconds || unit == Unit::Percent);
    }
};

std::span<const Column> columns();
/// Throws std::out_of_range for a key that no column has.
const Column& column(std::string_view key);
/// Its place in columns().
int columnIndex(std::string_view key);

/// The ways to list a run's figures.
enum class Grouping { Tree, Layer, Operator, Kernel };

const RowTree& rowsOf(const Run& run, Grouping grouping);
/// What to call a row: its own name in the tree, its path in a flat list, its operator or its kernel.
std::string rowName(const Run& run, const Row& row, Grouping grouping);

} // namespace layerscope
