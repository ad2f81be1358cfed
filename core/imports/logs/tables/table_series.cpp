// The part of TableLog that chooses the columns and the axis, and makes the series.
#include "core/base/text.h"
#include "core/base/units.h"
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

bool TableLog::Column::hasEpochOrStep() const {
    return std::ranges::any_of(tracks, [](const auto& it) { return it.second.counts[0] + it.second.counts[1] > 0; });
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

/// Drops the columns that have values at `mostPlaces` positions at most, beside one that has twice as many. They are
/// the keys of an opening or a closing row, or in free text settings and summaries.
void TableLog::dropSummaries(std::vector<const Column*>& columns, std::int64_t mostPlaces, Notices& notes) const {
    std::int64_t places = 0;
    std::int64_t values = 0;
    for (const Column* column : columns) {
        // A table's one figure of the GPU says more than a series of the host.
        if (m_kind == Kind::FreeForm || !column->meaning.isOfHost) {
            places = std::max(places, column->placeCount);
            values = std::max(values, column->valueCount());
        }
    }
    std::vector<std::string> names;
    std::erase_if(columns, [&](const Column* column) {
        const bool isSummary = (column->valueCount() == 1 && values > 1) ||
                               (column->placeCount <= mostPlaces && 2 * column->placeCount <= places);
        if (isSummary)
            names.push_back("'" + column->name + "'");
        return isSummary;
    });
    if (!names.empty() && m_kind != Kind::FreeForm)
        notes.push_back(
            {NoticeCode::LogReading,
             fmt::format("Too few rows have {} to make a series, so that is left out.", shortList(names, 5)),
             Remedy::ChooseColumn});
}

std::vector<const TableLog::Column*> TableLog::likeliestColumns(Notices& notes) const {
    std::vector<const Column*> columns;
    for (const Column& column : m_columns) {
        if (!column.tracks.empty())
            columns.push_back(&column);
    }
    // What free text says only a few times, before its first epoch or step or with no unit, is likely a setting.
    constexpr std::int64_t mostOfASetting = 16;
    const auto isSure = [](const Column* column) { return column->hasEpochOrStep() && column->lacksUnit.empty(); };
    if (m_kind == Kind::FreeForm && std::ranges::any_of(columns, isSure))
        std::erase_if(columns,
                      [&](const Column* column) { return !isSure(column) && column->valueCount() <= mostOfASetting; });
    dropSummaries(columns, 1, notes);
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
std::vector<const TableLog::Column*> TableLog::withoutRivals(std::vector<const Column*> columns, Notices& notes) const {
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
    if (distinct.size() == columns.size() && !distinct.contains(Measures::Unknown))
        return columns;
    // A run that was resumed has a closing row for each time.
    constexpr std::int64_t mostClosingRows = 4;
    dropSummaries(columns, mostClosingRows, notes);
    if (columns.size() < names.size())
        return withoutRivals(std::move(columns), notes);
    throw LogQuestion("Several columns could be its GPU memory: " + join(names, ", ") + ".", Remedy::ChooseColumn,
                      names);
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

/// With no capacity, the amount in use is a series with no points, and only its rise is charted.
void TableLog::addUseOfFree(MemorySeries series, const SeriesBuilder& kept, Findings& findings) const {
    const std::vector<MemoryPoint> points = kept.points();
    if (points.empty())
        return;
    const std::string name = series.name;
    const auto [lowest, highest] = std::ranges::minmax(points, {}, &MemoryPoint::bytes);
    const std::int64_t mostFree = unknownCapacity - lowest.bytes;
    SeriesBuilder used;
    for (const auto& [x, bytes] : points) {
        const std::int64_t shift =
            bytes < unknownCapacity / 2 ? 0 : series.capacityBytes.value_or(mostFree) - unknownCapacity;
        used.add(x, static_cast<double>(bytes + shift));
    }
    series.name = "total less " + name;
    if (!series.capacityBytes) {
        if (findings.log.history.series.empty())
            findings.log.history.series.push_back(series);
        series = {"fall of " + name, Measures::Unknown, Reset::NotAPeak, series.xUnit};
        findings.log.notes.push_back(
            {NoticeCode::LogReading,
             fmt::format(
                 "'{}' is free memory, and the log does not give the card's size, so the amount in use is "
                 "unknown. At most {} was free, and at least {}. The series shows how much more was in use than "
                 "when most was free.",
                 name, bytesText(mostFree), bytesText(unknownCapacity - highest.bytes))});
    }
    findings.addSeries(std::move(series), used);
}

void TableLog::addSeries(const Column& column, const Column* capacity, bool isOurs, Findings& findings) const {
    for (const auto& [gpu, track] : column.tracks) {
        const auto [xUnit, points] = pointsOf(column, track);
        MemorySeries series{column.name + (column.tracks.size() > 1 ? ", GPU " + gpu : ""), column.meaning.measures,
                            isOurs && isPeak(column.meaning.measures) ? Reset::EachEpoch : column.meaning.reset, xUnit};
        series.capacityBytes = capacity ? capacity->ranges()[gpu].second : capacityOf(gpu);
        if (column.meaning.isFree)
            addUseOfFree(std::move(series), points, findings);
        else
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
    Findings findings = m_findings;
    auto chosen = likeliestColumns(findings.log.notes);
    const Column* capacity = capacityAmong(chosen);
    std::erase(chosen, capacity);
    chosen = withoutRivals(std::move(chosen), findings.log.notes);
    if (chosen.empty()) {
        explainAbsence();
        return std::nullopt;
    }
    // A table with the columns of Layerscope's own CSV has peaks that are reset at each epoch.
    const bool isOurs = hasColumn("held_bytes") && hasColumn("peak_allocated_bytes");
    MemoryHistory& history = findings.log.history;
    const std::string_view tool = isOurs ? "Layerscope" : chosen[0]->meaning.tool;
    history.source = tool.empty() ? std::string(kind) : fmt::format("{} {}", tool, kind);
    for (const Column* column : chosen) {
        check(*column);
        if (const auto total = m_chosen.find(ColumnRole::Capacity);
            column->meaning.isFree && total != m_chosen.end() && !m_columns[total->second].doubtful.empty())
            check(m_columns[total->second]);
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
