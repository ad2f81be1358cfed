// A recorded script as headlines, tables, text and JSON.
#pragma once

#include "core/report/history_table.h"
#include "core/report/summary.h"

namespace layerscope {

std::vector<Headline> scriptHeadlines(const Run& run, const Script& script);

/// What follows the kind of run in its line of conditions.
std::vector<std::string> scriptConditions(const Run& run, const Script& script);

/// "running", "ended", "ended with status 1".
std::string scriptStateText(const Script& script);

/// "python train.py --lr 0.1".
std::string commandText(const Script& script);

/// In samples.
std::optional<std::int64_t> largestBatchOf(const Script& script);

/// A row for each epoch, with its validation apart; or for each step, or run of steps.
HistoryTable scriptTable(const Script& script, XUnit rows);

/// A row for each process that trained. The first column has their names.
HistoryTable rankTable(const Script& script);

/// The table of a run's memory over epochs, steps or time, whatever made it.
HistoryTable tableOverTime(const Run& run, std::optional<XUnit> rows = std::nullopt);

/// The summary of `record`: the table, the ranks, and every notice.
std::string scriptText(const Run& run, const Script& script, std::optional<XUnit> rows, const Wording& wording);

} // namespace layerscope
