// The one table of columns that the window, the CSV, the JSON and the text report all read.
#pragma once

#include "core/model/run.h"

#include <span>
#include <variant>

namespace layerscope {

/// std::monostate is an unknown value.
using Cell =
    std::variant<std::monostate, std::int64_t, double, std::string, std::vector<TensorSpec>, std::set<std::string>>;

enum class Unit { Text, Count, Bytes, Milliseconds, Percent, Seconds, Number, Rate, Ratio };

struct Column {
    /// Its name in CSV and JSON, with its unit. Keys are a contract: add to them, never change them.
    std::string_view key;
    std::string_view title;
    std::string_view meaning;
    Unit unit;
    Cell (*cell)(const Row&);
    /// Any of the flags below.
    unsigned flags = 0;

    static constexpr unsigned shownByDefault = 1;
    /// Known from the file's index, without running the model.
    static constexpr unsigned fromIndex = 2;
    /// A parent's value is that of its children plus its own, so it has a share of the whole.
    static constexpr unsigned addsUp = 4;
    /// Only a training run has it.
    static constexpr unsigned ofTraining = 8;
    static constexpr unsigned shownInTraining = 16;
    /// A profiler's trace can have it.
    static constexpr unsigned inTraces = 32;
    static constexpr unsigned shownInTraces = 64;
    /// Only a trace of a GPU has it.
    static constexpr unsigned ofKernels = 128;

    /// Only a run on a known card has it, or only a forecast of time.
    static constexpr unsigned ofRoof = 256;
    static constexpr unsigned ofForecast = 512;
    static constexpr unsigned shownInForecast = 1024;
    /// Only a pruned model has it.
    static constexpr unsigned ofPruning = 2048;

    bool has(unsigned flag) const { return (flags & flag) != 0; }
    bool isDefault(const Run& run) const {
        return has(run.trace                  ? shownInTraces
                   : run.forecast && run.roof ? shownInForecast
                   : run.training()           ? shownInTraining
                                              : shownByDefault);
    }
    /// Whether it is a time that this run forecasts.
    bool isForecastIn(const Run& run) const {
        return run.forecast && !has(ofPruning) && (unit == Unit::Milliseconds || unit == Unit::Percent);
    }
    /// The same, except that the times of a trace or a forecast say what they are times of.
    std::string titleFor(const Run& run) const;
    std::string meaningFor(const Run& run) const;
};

std::span<const Column> columns();
/// Throws std::out_of_range for a key that no column has.
const Column& column(std::string_view key);
/// Its place in columns().
int columnIndex(std::string_view key);
/// The columns that this run has values for.
std::vector<const Column*> columnsOf(const Run& run);

template <typename Value>
Cell cellOf(const std::optional<Value>& value) {
    return value ? Cell(*value) : Cell();
}

std::optional<double> numberIn(const Cell& cell);
/// A number rounded and with its unit.
std::string quantityText(double value, Unit unit);
/// For people: rounded, with its unit, and a dash if unknown.
std::string displayText(const Cell& cell, Unit unit);
/// For people: every digit, and the dtypes of shapes.
std::string exactText(const Cell& cell, Unit unit);
/// For programs: every digit, no unit, and "" if unknown.
std::string rawText(const Cell& cell);

/// The ways to list a run's figures.
enum class Grouping { Tree, Layer, Operator, Kernel };

/// Whether its rows' shares are of the forward and the backward pass together, as in tables made from a timeline.
bool sharesBothPasses(const Run& run);

const RowTree& tableOf(const Run& run, Grouping grouping);
/// What to call a row: its own name in the tree, its path in a flat list, its operator or its kernel.
std::string rowName(const Run& run, const Row& row, Grouping grouping);

} // namespace layerscope
