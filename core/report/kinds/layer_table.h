// A run's layers or operators as a table: which columns it has, and what they are called in it.
#pragma once

#include "core/report/kinds/kind.h"

namespace layerscope {

/// The columns that this run has values for.
std::vector<const Column*> columnsOf(const Run& run);
bool isUsual(const Column& candidate, ColumnSet set);

/// The column's own, except that the times of a trace or a forecast say what they are times of.
std::string columnTitle(const Run& run, const Column& source);
std::string columnMeaning(const Run& run, const Column& source);
/// Whether its rows' shares are of the forward and the backward pass together, as in tables made from a timeline.
bool sharesBothPasses(const Run& run);

/// It reads from `run`, which must outlive it.
Table layerTable(const Run& run, Grouping grouping, const std::vector<const Column*>& chosen);
/// The same for people, with the usual columns.
Section layerSection(const Run& run, Grouping grouping, std::optional<int> depth, Detail detail);

} // namespace layerscope
