// A forecast of serving in words and tables. Each function takes a run that has one.
#pragma once

#include "core/model/run.h"
#include "core/report/tables/table.h"

namespace layerscope {

struct ServingFigure {
    std::string_view key;
    std::string title;
    /// Empty if it is not known.
    Cell value;
    std::string text;
};

/// In the order of the JSON's keys and the CSV's columns.
std::vector<ServingFigure> servingFigures(const Run& run);

std::string servingVerdict(const Run& run);

/// "The first token would come after about 120 ms ..."; "" without times.
std::string servingSpeedText(const Run& run);

/// For people: the figures that are known.
Table servingFiguresTable(const Run& run);
/// For programs: a row for the length of context that was asked for, and one for each other.
Table contextsTable(const Run& run);

} // namespace layerscope
