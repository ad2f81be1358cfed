#include "core/report/history_table.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace layerscope {
namespace {

struct EpochColumn {
    std::string_view key;
    std::string_view title;
    Unit unit;
    Cell (*cell)(const Epoch&);
};

template <auto Member>
Cell figure(const Epoch& epoch) {
    return cellOf(epoch.*Member);
}

constexpr auto epochColumns = std::to_array<EpochColumn>({
    {"peak_allocated_bytes", "Peak allocated", Unit::Bytes, figure<&Epoch::peakAllocatedBytes>},
    {"peak_reserved_bytes", "Peak reserved", Unit::Bytes, figure<&Epoch::peakReservedBytes>},
    {"held_bytes", "Held at end", Unit::Bytes, figure<&Epoch::heldBytes>},
    {"seconds", "Duration", Unit::Seconds, figure<&Epoch::seconds>},
    {"batches_per_second", "Batches/s", Unit::Number, figure<&Epoch::batchesPerSecond>},
    {"mean_loss", "Mean loss", Unit::Number, figure<&Epoch::meanLoss>},
});

class TableBuilder {
public:
    explicit TableBuilder(XUnit unit) {
        m_table.columns.push_back({unit == XUnit::Second ? "time_s" : std::string(nameOf(unit)),
                                   std::string(titleOf(unit)), unit == XUnit::Second ? Unit::Seconds : Unit::Number});
    }

    std::size_t column(const HistoryColumn& wanted) {
        auto& columns = m_table.columns;
        const auto found =
            std::find_if(columns.begin(), columns.end(), [&](const auto& it) { return it.key == wanted.key; });
        const auto index = static_cast<std::size_t>(found - columns.begin());
        if (found == columns.end())
            columns.push_back(wanted);
        return index;
    }

    void set(double x, std::size_t column, Cell cell) {
        auto& row = m_rows[x];
        row.resize(std::max(row.size(), column + 1));
        row[column] = std::move(cell);
    }

    HistoryTable finish() {
        for (auto& [x, row] : m_rows) {
            row.resize(m_table.columns.size());
            row[0] = x == std::floor(x) ? Cell(static_cast<std::int64_t>(x)) : Cell(x);
            m_table.rows.push_back(std::move(row));
        }
        return std::move(m_table);
    }

private:
    HistoryTable m_table;
    std::map<double, std::vector<Cell>> m_rows;
};

/// Without the unit that the log had, since each value is shown with its own.
std::string seriesTitle(std::string name) {
    name.erase(0, name.starts_with("DeviceStats") ? name.rfind('/') + 1 : 0);
    const auto end = name.find_last_not_of("])");
    const auto gap = name.find_last_of("_ [(", end);
    if (gap != std::string::npos && gap > 0 && end > gap &&
        isOneOf(lowercase(name.substr(gap + 1, end - gap)), "bytes kb mb gb kib mib gib"))
        name.erase(gap);
    return std::string(trimmed(name));
}

} // namespace

std::vector<std::size_t> HistoryTable::columnsWithValues() const {
    std::vector<std::size_t> known;
    for (std::size_t i = 0; i < columns.size(); ++i) {
        if (i == 0 ||
            std::any_of(rows.begin(), rows.end(), [i](const auto& row) { return numberIn(row[i]).has_value(); }))
            known.push_back(i);
    }
    return known;
}

HistoryTable historyTable(const MemoryHistory& history) {
    const XUnit unit = history.series.empty() ? XUnit::Epoch : history.series[0].xUnit;
    TableBuilder table(unit);
    for (std::size_t i = 0; unit == XUnit::Epoch && i < epochColumns.size(); ++i) {
        const EpochColumn& source = epochColumns[i];
        const std::size_t index = table.column({std::string(source.key), std::string(source.title), source.unit});
        for (const auto& epoch : history.epochs)
            table.set(static_cast<double>(epoch.number), index, source.cell(epoch));
    }
    for (const auto& series : history.series) {
        if (series.xUnit != unit || epochFigureOf(series))
            continue;
        const bool saysBytes = contains(lowercase(series.name), "bytes");
        // A name such as "memory.used [MiB]" would be wrong over a column of bytes.
        const std::string key =
            saysBytes ? series.name
                      : std::string(trimmed(series.name.substr(0, series.name.find('[')))) +
                            series.name.substr(std::min(series.name.find(']'), series.name.size() - 1) + 1) + "_bytes";
        const std::size_t index = table.column({key, seriesTitle(series.name), Unit::Bytes});
        for (const auto& [x, bytes] : series.points)
            table.set(x, index, bytes);
    }
    for (std::size_t i = 0; unit == XUnit::Epoch && i < history.epochs.size(); ++i) {
        for (const auto& [name, value] : history.epochs[i].averages)
            table.set(static_cast<double>(history.epochs[i].number),
                      table.column({"average " + name, name, Unit::Number}), value);
    }
    return table.finish();
}

} // namespace layerscope
