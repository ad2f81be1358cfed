#include "core/report/sections/history.h"

#include "core/analysis/memory/growth.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/formats/json_format.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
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

/// A name such as "memory.used [MiB]" would be wrong over a column of bytes.
std::string seriesKey(const std::string& name) {
    if (contains(lowercase(name), "bytes"))
        return name;
    return std::string(trimmed(name.substr(0, name.find('[')))) +
           name.substr(std::min(name.find(']'), name.size() - 1) + 1) + "_bytes";
}

/// Lines up figures that each have their own positions on the x axis.
class HistoryGrid {
public:
    std::size_t placeOf(const TableColumn& wanted) {
        const std::size_t place = std::ranges::find(m_columns, wanted.key, &TableColumn::key) - m_columns.begin();
        if (place == m_columns.size())
            m_columns.push_back(wanted);
        return place;
    }

    void set(double x, std::size_t place, Cell cell) {
        auto& row = m_rows[x];
        row.resize(std::max(row.size(), place + 1));
        row[place] = std::move(cell);
    }

    Table finish(XUnit unit) {
        using Point = std::pair<double, std::vector<Cell>>;
        ListTable<Point> table(
            std::vector<Point>(std::make_move_iterator(m_rows.begin()), std::make_move_iterator(m_rows.end())));
        const bool isTime = unit == XUnit::Second;
        table.add(isTime ? "time_s" : nameOf(unit), titleOf(unit), isTime ? Unit::Seconds : Unit::Number,
                  [](const Point& it) {
                      return it.first == std::floor(it.first) ? Cell(static_cast<std::int64_t>(it.first))
                                                              : Cell(it.first);
                  });
        for (std::size_t place = 0; place < m_columns.size(); ++place)
            table.add(m_columns[place].key, m_columns[place].title, m_columns[place].unit,
                      [place](const Point& it) { return place < it.second.size() ? it.second[place] : Cell(); });
        return withEmptyColumnsHidden(std::move(table));
    }

private:
    std::vector<TableColumn> m_columns;
    std::map<double, std::vector<Cell>> m_rows;
};

Json epochJson(const Epoch& epoch) {
    Json object{{"epoch", epoch.number}};
    for (const EpochColumn& source : epochColumns)
        object[std::string(source.key)] = cellJson(source.cell(epoch));
    object["averages"] = Json::object();
    for (const auto& [name, value] : epoch.averages)
        object["averages"][name] = value;
    return object;
}

Json seriesJson(const MemorySeries& series) {
    Json points = Json::array();
    for (const auto& [x, bytes] : series.points)
        points.push_back({x == std::floor(x) ? Json(std::llround(x)) : Json(x), bytes});
    return {{"name", series.name},
            {"measures", nameOf(series.measures)},
            {"reset", series.reset == Reset::NotAPeak ? Json() : Json(nameOf(series.reset))},
            {"x_unit", nameOf(series.xUnit)},
            {"capacity_bytes", orNull(series.capacityBytes)},
            {"points", points}};
}

} // namespace

Table historyTable(const MemoryHistory& history) {
    const XUnit unit = history.series.empty() ? XUnit::Epoch : history.series[0].xUnit;
    HistoryGrid grid;
    for (std::size_t i = 0; unit == XUnit::Epoch && i < epochColumns.size(); ++i) {
        const EpochColumn& source = epochColumns[i];
        const std::size_t place = grid.placeOf({std::string(source.key), std::string(source.title), source.unit});
        for (const Epoch& epoch : history.epochs)
            grid.set(static_cast<double>(epoch.number), place, source.cell(epoch));
    }
    for (const MemorySeries& series : history.series) {
        if (series.xUnit != unit || epochFigureOf(series))
            continue;
        const std::size_t place = grid.placeOf({seriesKey(series.name), seriesTitle(series.name), Unit::Bytes});
        for (const auto& [x, bytes] : series.points)
            grid.set(x, place, bytes);
    }
    for (std::size_t i = 0; unit == XUnit::Epoch && i < history.epochs.size(); ++i) {
        for (const auto& [name, value] : history.epochs[i].averages)
            grid.set(static_cast<double>(history.epochs[i].number),
                     grid.placeOf({"average " + name, name, Unit::Number}), value);
    }
    return grid.finish(unit);
}

Headline growthHeadline(const MemoryHistory& history) {
    Headline headline{"growth", {}, Unit::Text, trendText(history)};
    if (history.growth) {
        const auto [bytes, period] = growthRate(history);
        headline.value = "+" + bytesText(bytes);
        headline.label += " " + (period.starts_with("an ") ? "per " + period.substr(3) : period);
    } else if (history.trend == Trend::Level) {
        headline.value = "none";
    } else {
        headline.label += history.trend == Trend::TooShort ? " (too few points)" : " (a peak only rises)";
    }
    return headline;
}

void addHistory(Json& report, const MemoryHistory& history) {
    report["device"] = orNull(history.device);
    report["source"] = history.source;
    report["capacity_bytes"] = orNull(history.capacityBytes());
    report["growth"] = nullptr;
    if (const auto& growth = history.growth) {
        const MemorySeries& series = history.series.at(growth->series);
        report["growth"] = {{"series", series.name},
                            {"bytes_per_x", growth->bytesPerX},
                            {"from_x", orNull(growth->fromX)},
                            {"x_unit", nameOf(series.xUnit)},
                            {"full_at", orNull(growth->fullAt)}};
    }
    report["epochs"] = Json::array();
    for (const auto& epoch : history.epochs)
        report["epochs"].push_back(epochJson(epoch));
    report["series"] = Json::array();
    for (const auto& series : history.series)
        report["series"].push_back(seriesJson(series));
}

std::string leakRateText(const Run& run) {
    if (run.script && !run.script->leaks.empty()) {
        double bytes = 0;
        for (const Leak& leak : run.script->leaks)
            bytes += leak.bytesPerStep;
        return (bytes >= 1024 || run.script->leaks[0].graphNodesPerStep == 0 ? bytesText(bytes) : "an autograd graph") +
               " a step";
    }
    if (const ScriptForecast* script = run.scriptForecast(); script && script->loop.leakBytesPerStep() > 0)
        return bytesText(script->loop.leakBytesPerStep()) + " a step";
    if (!run.history || !run.history->growth)
        return {};
    const auto [bytes, period] = growthRate(*run.history);
    return bytesText(bytes) + " " + period;
}

bool isKnownNotToLeak(const Run& run) {
    return run.history && run.history->trend == Trend::Level && run.history->length() > 0 && leakRateText(run).empty();
}

std::string seriesText(const MemorySeries& series) {
    const std::string measures(series.measures == Measures::Unknown ? "the log does not say of what"
                                                                    : nameOf(series.measures));
    if (series.reset == Reset::NotAPeak || (series.reset == Reset::Unknown && !isPeak(series.measures)))
        return measures;
    return measures + (series.reset == Reset::Never     ? ", never reset"
                       : series.reset == Reset::Unknown ? ", not known to be reset"
                                                        : ", reset " + std::string(nameOf(series.reset)));
}

std::string momentText(const Run& run, const StepMoment& moment) {
    const std::string layer = !moment.layer            ? "the loss"
                              : moment.layer == topRow ? "the top module"
                                                       : run.layers.at(moment.layer).path;
    return (moment.phase == Phase::Optimizer ? "the optimizer"
                                             : fmt::format("the {} pass of {}", nameOf(moment.phase), layer)) +
           " (" + shortOperatorName(moment.operatorName) + ")";
}

} // namespace layerscope
