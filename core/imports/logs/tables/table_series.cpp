// The part of TableLog that chooses the columns and the axis, and makes the series.
#include "core/base/text.h"
#include "core/imports/logs/tables/table_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace layerscope {

std::int64_t TableLog::Column::valueCount() const {
    std::int64_t count = 0;
    for (const auto& [gpu, track] : tracks)
        count += track.counts.back();
    return count;
}

std::map<std::string, std::pair<std::int64_t, std::int64_t>> TableLog::Column::ranges() const {
    std::map<std::string, std::pair<std::int64_t, std::int64_t>> found;
    for (const auto& [gpu, track] : tracks) {
        for (const SeriesBuilder& series : track.by) {
            for (const auto& [x, bytes] : series.points()) {
                auto& [lowest, highest] = found.try_emplace(gpu, bytes, bytes).first->second;
                lowest = std::min(lowest, bytes);
                highest = std::max(highest, bytes);
            }
        }
    }
    return found;
}

std::vector<const TableLog::Column*> TableLog::likeliestColumns() const {
    std::vector<const Column*> columns;
    std::int64_t mostValues = 0;
    for (const Column& column : m_columns) {
        if (!column.tracks.empty())
            columns.push_back(&column);
        mostValues = std::max(mostValues, column.valueCount());
    }
    // In free text, what is stated only once is a setting or a summary.
    if (m_kind == Kind::FreeForm && mostValues > 1)
        std::erase_if(columns, [](const Column* column) { return column->valueCount() == 1; });
    std::ranges::stable_sort(columns, {},
                             [](auto* one) { return std::pair(one->meaning.rank, one->meaning.measures); });
    const int best = columns.empty() ? 0 : columns[0]->meaning.rank;
    std::erase_if(columns, [best](const Column* column) { return column->meaning.rank > best; });
    return columns;
}

/// Of columns with no name, the cards' size is the one that never changes and that no other exceeds.
const TableLog::Column* TableLog::capacityAmong(const std::vector<const Column*>& columns) const {
    if (m_kind != Kind::Headerless || columns.size() < 2)
        return nullptr;
    const auto found = std::ranges::find_if(columns, [&](const Column* candidate) {
        return std::ranges::all_of(candidate->ranges(), [&](const auto& ofGpu) {
            return std::ranges::all_of(columns, [&](const Column* other) {
                return other->ranges()[ofGpu.first].second <= ofGpu.second.first;
            });
        });
    });
    return found == columns.end() ? nullptr : *found;
}

/// If each column says what it measures and no two agree, all are shown. Otherwise the user must choose.
std::vector<const TableLog::Column*> TableLog::withoutRivals(std::vector<const Column*> columns) const {
    if (columns.size() < 2 || (!columns[0]->meaning.tool.empty() && m_kind != Kind::Headerless))
        return columns;
    std::set<Measures> distinct;
    std::vector<std::string> names;
    std::vector<const Column*> firstOfEach;
    for (const Column* column : columns) {
        names.push_back(column->name);
        if (distinct.insert(column->meaning.measures).second)
            firstOfEach.push_back(column);
    }
    if (m_kind == Kind::FreeForm) { // it says what it took instead
        std::stable_partition(firstOfEach.begin(), firstOfEach.end(),
                              [](auto* column) { return isPeak(column->meaning.measures); });
        return firstOfEach;
    }
    if (distinct.size() < columns.size() || distinct.contains(Measures::Unknown))
        throw LogQuestion("Several columns could be its GPU memory: " + join(names, ", ") + ".", Remedy::ChooseColumn,
                          names);
    return columns;
}

void TableLog::check(const Column& column) const {
    if (!column.lacksUnit.empty())
        throw LogQuestion((m_kind == Kind::FreeForm ? "Its '" : "Its column '") + column.name +
                              "', with values such as " + column.lacksUnit + ", does not say what unit it is in.",
                          Remedy::ChooseUnit, byteUnits());
    if (!column.doubtful.empty() && column.doubtfulMark != m_decimalMark) {
        throw Error(
            fmt::format("In its column '{}', {} may have decimals or a thousands separator. Save the table with "
                        "plain numbers.",
                        column.name, column.doubtful));
    }
}

void TableLog::explainAbsence() const {
    const bool anyMemoryColumn = m_chosen.contains(ColumnRole::Memory);
    for (const Column& column : m_columns) {
        if (column.unreadable.empty() || !anyMemoryColumn || column.meaning.role == ColumnRole::Capacity)
            continue;
        throw Error(fmt::format("In its column '{}', {} is no {}.", column.name, column.unreadable,
                                column.meaning.role == ColumnRole::Memory ? "amount of memory"
                                : column.meaning.role == ColumnRole::Time ? "date, time or number of seconds"
                                                                          : "number"));
    }
}

std::pair<XUnit, SeriesBuilder> TableLog::pointsOf(const Column& column, const Track& track) const {
    const auto mostHave = [&](XUnit unit) {
        return 2 * track.counts.at(static_cast<std::size_t>(unit)) > track.counts.back();
    };
    const auto& [byEpoch, byStep, byTime, bySample] = track.by;
    if (mostHave(XUnit::Step)) {
        const bool runsOn = m_epochSteps.stepsRunOn();
        const bool hasEpochs = m_epochSteps.epochCount() > 1 && m_kind != Kind::ByStep &&
                               !(runsOn && column.meaning.tool == "MMCV"); // which then trains by iterations
        // Lightning gives the epoch of a step on a row of its own.
        if (hasEpochs && runsOn && !mostHave(XUnit::Epoch))
            return {XUnit::Epoch, m_epochSteps.byEpoch(byStep)};
        if (!mostHave(XUnit::Epoch) || (!hasEpochs && (m_kind == Kind::ByStep || byStep.points().size() > 1)))
            return {XUnit::Step, byStep};
    }
    if (mostHave(XUnit::Epoch))
        return {XUnit::Epoch, byEpoch};
    if (!mostHave(XUnit::Second))
        return {XUnit::Sample, bySample};
    m_clock.check();
    SeriesBuilder bySecond;
    for (const auto& [reading, bytes] : byTime.points())
        bySecond.add(m_clock.seconds(reading), static_cast<double>(bytes));
    return {XUnit::Second, bySecond};
}

void TableLog::addSeries(const Column& column, const Column* capacity, bool isOurs, Findings& findings) const {
    for (const auto& [gpu, track] : column.tracks) {
        const auto [xUnit, points] = pointsOf(column, track);
        MemorySeries series{column.name + (column.tracks.size() > 1 ? ", GPU " + gpu : ""), column.meaning.measures,
                            isOurs && isPeak(column.meaning.measures) ? Reset::EachEpoch : column.meaning.reset, xUnit};
        if (capacity)
            series.capacityBytes = capacity->ranges()[gpu].second;
        else if (const auto found = gpu.empty() ? m_capacities.begin() : m_capacities.find(gpu);
                 found != m_capacities.end())
            series.capacityBytes = found->second;
        findings.addSeries(std::move(series), points);
        findings.thinned |= track.by.at(static_cast<std::size_t>(xUnit)).thinned();
    }
}

void TableLog::addNotes(const Column& column, Notices& notes) const {
    if (m_kind == Kind::Headerless && m_options.column.empty())
        notes.push_back({NoticeCode::LogReading,
                         fmt::format("The table has no header, so '{}' is taken for the memory in use.", column.name)});
    if (column.hasDecimalUnit) {
        notes.push_back({NoticeCode::LogReading,
                         fmt::format("'{}' is read as written, in powers of 1000. If the program divided by 1024, give "
                                     "the unit as MiB or GiB.",
                                     column.name),
                         Remedy::ChooseUnit});
    }
    if (!column.unreadable.empty())
        notes.push_back(
            {NoticeCode::LogReading, fmt::format("Values of '{}' that are no amount of memory are left out, first {}.",
                                                 column.name, column.unreadable)});
}

std::optional<Log> TableLog::result(std::string_view kind) const {
    auto chosen = likeliestColumns();
    const Column* capacity = capacityAmong(chosen);
    std::erase(chosen, capacity);
    chosen = withoutRivals(std::move(chosen));
    if (chosen.empty()) {
        explainAbsence();
        return std::nullopt;
    }
    // A table with the columns of Layerscope's own CSV has peaks that are reset at each epoch.
    const bool isOurs = hasColumn("held_bytes") && hasColumn("peak_allocated_bytes");
    Findings findings = m_findings;
    MemoryHistory& history = findings.log.history;
    const std::string_view tool = isOurs ? "Layerscope" : chosen[0]->meaning.tool;
    history.source = tool.empty() ? std::string(kind) : fmt::format("{} {}", tool, kind);
    for (const Column* column : chosen) {
        check(*column);
        addSeries(*column, capacity, isOurs, findings);
        addNotes(*column, findings.log.notes);
    }
    for (const auto& [name, index] : m_indexByName) {
        if (columnMeaning(name, m_kind == Kind::FreeForm).role == ColumnRole::Memory ||
            (index && m_columns[*index].meaning.role == ColumnRole::Memory))
            history.columns.push_back(name);
    }
    if (history.series.empty())
        return std::nullopt;
    if (history.series[0].xUnit == XUnit::Second && m_clock.countsDays())
        findings.log.notes.push_back({NoticeCode::LogReading, "Its times are read as a spreadsheet's dates, in days."});
    return std::move(findings).finish();
}

} // namespace layerscope
