#include "core/report/csv.h"

#include "core/report/history_table.h"
#include "core/report/script_report.h"
#include "core/report/summary.h"
#include "core/report/trace_report.h"

#include <iomanip>
#include <sstream>

namespace layerscope {
namespace {

std::string field(const Cell& cell, char separator) {
    std::string text = rawText(cell);
    // A spreadsheet would run such text as a formula; the apostrophe marks it as text.
    if (!numberIn(cell) && text.find_first_of("=+-@\t\r") == 0)
        text.insert(0, "'");
    if (text.find_first_of(std::string("\"\r\n;") + separator) == std::string::npos)
        return text;
    return (std::ostringstream() << std::quoted(text, '"', '"')).str();
}

std::string line(const std::vector<Cell>& cells, char separator = ',', std::string_view end = "\r\n") {
    std::string text;
    for (const auto& cell : cells) {
        if (&cell != cells.data())
            text += separator;
        text += field(cell, separator);
    }
    return text.append(end);
}

std::vector<Cell> keysOf(const std::vector<const Column*>& shown) {
    std::vector<Cell> cells;
    cells.reserve(shown.size());
    for (const Column* each : shown)
        cells.emplace_back(std::string(each->key));
    return cells;
}

std::vector<Cell> cellsOf(const Row& row, const std::vector<const Column*>& shown) {
    std::vector<Cell> cells;
    cells.reserve(shown.size());
    for (const Column* each : shown)
        cells.push_back(each->cell(row));
    return cells;
}

} // namespace

std::string csvLine(const std::vector<Cell>& cells) {
    return line(cells);
}

std::string runCsv(const Run& run, Grouping grouping) {
    const auto known = columnsOf(run);
    auto header = keysOf(known);
    std::vector<Cell> conditions;
    if (run.execution && run.origin) {
        header.insert(header.end(), {"origin", "device", "dtype"});
        conditions = {std::string(nameOf(*run.origin)), run.execution->conditions.device.id, dtypeText(run)};
    } else if (const auto& trace = run.trace) {
        header.insert(header.end(), {"origin", "device", "dtype", "device_name", "time_kind"});
        conditions = {std::string(nameOf(Origin::Trace)), trace->device.id,
                      trace->precision ? std::string(dtypeName(*trace->precision)) : "", trace->device.name,
                      std::string(timeKind(run))};
    }
    if (const auto card = run.card()) {
        header.emplace_back("card");
        conditions.emplace_back(card->name);
    }
    if (run.range) {
        header.insert(header.end(), {"range_start_ms", "range_end_ms"});
        conditions.insert(conditions.end(), {millisecondsIn(run.range->start), millisecondsIn(run.range->end)});
    }
    std::string csv = line(header);
    for (const auto& row : tableOf(run, grouping)) {
        auto cells = cellsOf(row, known);
        cells.insert(cells.end(), conditions.begin(), conditions.end());
        csv += line(cells);
    }
    return csv;
}

std::string historyCsv(const Run& run, std::optional<XUnit> rows) {
    const MemoryHistory history = run.history.value_or(MemoryHistory());
    const HistoryTable table = tableOverTime(run, rows);
    std::vector<Cell> cells;
    for (const auto& each : table.columns)
        cells.emplace_back(each.key);
    cells.insert(cells.end(), {"origin", "device"});
    std::string csv = line(cells);
    for (const auto& row : table.rows) {
        cells = row;
        cells.insert(cells.end(), {std::string(nameOf(run.origin.value_or(Origin::Log))), history.device});
        csv += line(cells);
    }
    return csv;
}

std::string devicesCsv(const DeviceList& list) {
    std::string csv =
        line({"id", "name", "kind", "memory_bytes", "available", "reason", "free_bytes", "host", "python"});
    for (const auto& device : list.devices) {
        csv += line({device.id, device.name, std::string(nameOf(device.kind)),
                     device.memoryBytes > 0 ? Cell(device.memoryBytes) : Cell(), device.available() ? "true" : "false",
                     device.unavailableBecause, cellOf(device.freeBytes), device.host, device.python});
    }
    return csv;
}

std::string rowsTsv(const std::vector<const Row*>& rows, const std::vector<const Column*>& shown) {
    std::string text = line(keysOf(shown), '\t', "\n");
    for (const Row* row : rows)
        text += line(cellsOf(*row, shown), '\t', "\n");
    return text;
}

} // namespace layerscope
