// The epochs of a training run or a log as one table, for the window, the CSV and the text report.
#pragma once

#include "core/report/columns.h"

namespace layerscope {

struct HistoryColumn {
    /// Its name in CSV.
    std::string key;
    std::string title;
    Unit unit;
};

struct HistoryTable {
    std::vector<HistoryColumn> columns;
    std::vector<std::vector<Cell>> rows;

    /// The indices of the columns that are not unknown throughout; the first is always among them.
    std::vector<std::size_t> columnsWithValues() const;
};

/// A row for each epoch; for a log with no epochs, one for each step or time. A series that matches no field of Epoch
/// gets an extra column at the end.
HistoryTable historyTable(const MemoryHistory& history);

} // namespace layerscope
