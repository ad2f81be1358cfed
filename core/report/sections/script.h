// A recorded script in words and tables.
#pragma once

#include "core/model/run.h"
#include "core/report/formats/report.h"

namespace layerscope {

/// "running", "ended", "ended with status 1".
std::string scriptStateText(const Script& script);

/// "python train.py --lr 0.1".
std::string commandText(const Script& script);

/// In samples.
std::optional<std::int64_t> largestBatchOf(const Script& script);
/// Whether any of its time was spent in a DataLoader.
bool hasLoader(const Script& script);

/// A row for each epoch, with its validation apart; or for each step, or run of steps.
Table scriptTable(const Script& script, XUnit rows);
/// A row for each process that trained.
Table scriptRanksTable(const Script& script);

/// Call it after addHistory(), since it adds to the epochs.
void addScript(Json& report, const Script& script);

} // namespace layerscope
