#include "core/imports/logs/text/memory_reports.h"

#include "core/base/text.h"
#include "core/imports/logs/values/quantity.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>

namespace layerscope {
namespace {

constexpr double bytesInMib = 1 << 20;
constexpr double bytesInGib = 1 << 30;

struct ReportFormat {
    std::string_view source;
    /// What comes just before each figure: the peak, the allocated memory that precedes it, and the reserved memory
    /// that follows it. "" where a format lacks one. Without its marks, it is the figure's name.
    std::array<std::string_view, 3> markers;
    Measures reserved;
    /// Text in the line that tells it from somebody's own words.
    std::string_view sign;
    /// What comes just before the step, where the report names one.
    std::string_view beforeStep;
    /// Unset where the unit follows the number. DeepSpeed's GB and MB are powers of 1024.
    std::optional<double> bytesPerUnit;
    Reset reset;
};

/// see_memory_usage resets the peak that DeepSpeed's other reports show, so theirs may or may not be reset. Its Max_CA
/// is rounded to whole GiB, so CA is read instead.
constexpr auto reportFormats = std::to_array<ReportFormat>({
    {"Megatron",
     {"| max allocated: ", "| allocated: ", "| max cached: "},
     Measures::PeakReserved,
     "| cached: ",
     "after ",
     bytesInMib,
     Reset::Never},
    {"Megatron",
     {"| max allocated: ", "| allocated: ", "| max reserved: "},
     Measures::PeakReserved,
     "memory (MB)",
     "after ",
     bytesInMib,
     Reset::Never},
    {"Megatron Bridge",
     {"| mem-max-allocated-gigabytes: ", "| mem-allocated-gigabytes: ", "| mem-max-reserved-gigabytes: "},
     Measures::PeakReserved,
     "",
     "after ",
     1e9,
     Reset::Never},
    {"DeepSpeed", {" Max_MA ", "MA ", " CA "}, Measures::CurrentReserved, "", "", {}, Reset::EachLine},
    {"DeepSpeed", {" MaxMemAllocated=", "MemAllocated="}, {}, "/global_step=", "/global_step=", {}, Reset::Unknown},
    // The same timer once wrote "EPOCH/STEP, SamplesPerSec=".
    {"DeepSpeed", {" MaxMemAllocated=", "MemAllocated="}, {}, "SamplesPerSec=", "/", {}, Reset::Unknown},
    {"DeepSpeed",
     {"| max_mem_allocated: ", "| mem_allocated: ", "| max_cache_allocated: "},
     Measures::PeakReserved,
     "| cache_allocated: ",
     "",
     {},
     Reset::Unknown},
    {"DeepSpeed",
     {" max=", "current alloc=", "current cache="},
     Measures::CurrentReserved,
     " MEMSTATS ",
     " STEP=",
     {},
     Reset::Unknown},
    {"DeepSpeed", {"Max Memory Allocated "}, {}, " GigaBytes", "", {}, Reset::Unknown},
});

std::string_view nameIn(std::string_view marker) {
    marker.remove_prefix(std::min(marker.find_first_not_of("| "), marker.size()));
    return marker.substr(0, marker.find_last_not_of(":= ") + 1);
}

/// `text` starts with the number. If the file is cut in it, only one that has reached its decimals is good.
std::optional<double> bytesIn(std::string_view text, const ReportFormat& format, std::optional<double> chosenUnit,
                              bool isCut) {
    const std::string_view whole = text;
    const auto number = takeNumber(text);
    if (!number || (isCut && text.empty() && (!contains(whole, ".") || format.bytesPerUnit != bytesInMib)))
        return std::nullopt;
    text.remove_prefix(text.starts_with(' ') ? 1 : 0);
    const auto unit = format.bytesPerUnit     ? format.bytesPerUnit
                      : text.starts_with('G') ? std::optional(bytesInGib)
                      : text.starts_with('M') ? std::optional(bytesInMib)
                                              : std::nullopt;
    return unit ? std::optional(*number * chosenUnit.value_or(*unit)) : std::nullopt;
}

std::optional<std::string_view> afterLast(std::string_view text, std::string_view marker) {
    const auto at = marker.empty() ? std::string_view::npos : text.rfind(marker);
    return at == std::string_view::npos ? std::nullopt : std::optional(text.substr(at + marker.size()));
}

/// The caller's own words, between a logger's brackets and the report's first figure.
std::string_view messageIn(std::string_view before, const ReportFormat& format) {
    const std::string_view text = before.substr(0, before.rfind(format.markers[1]));
    return afterLast(text, "] ").value_or(text);
}

std::size_t lengthOf(const std::array<SeriesBuilder, 3>& figures) {
    const auto* first = std::ranges::find_if_not(figures, &SeriesBuilder::empty);
    return first == figures.end() ? 0 : first->points().size();
}

} // namespace

MemoryReports::MemoryReports(const LogOptions& options)
    : m_chosenName(lowercase(trimmed(options.column))), m_chosenUnit(bytesPerUnit(options.unit)) {}

bool MemoryReports::read(const Line& line, const PositionText& latest) {
    m_nextEndsStartUp |= textAfter(line.text, "After initializing ZeRO optimizer").has_value();
    if (!textAfter(line.text, "lloc") && !textAfter(line.text, "Max_MA"))
        return false;
    for (std::size_t index = 0; index < reportFormats.size(); ++index) {
        const ReportFormat& format = reportFormats[index];
        const std::string_view peak = format.markers[0];
        auto rest = textAfter(line.text, peak);
        if (!rest || !textAfter(line.text, format.sign))
            continue;
        // Ranks that print at once may share a line.
        bool anyReport = false;
        for (std::string_view before = line.text.substr(0, line.text.size() - rest->size() - peak.size()); rest;) {
            const auto next = textAfter(*rest, peak);
            const std::string_view after = rest->substr(0, rest->size() - (next ? next->size() + peak.size() : 0));
            anyReport |= readReport(index, before, after, !line.whole && !next, latest.numbers());
            before = after;
            rest = next;
        }
        if (anyReport)
            return true;
    }
    return false;
}

/// `before` and `after` are the text on either side of the peak's marker.
bool MemoryReports::readReport(std::size_t index, std::string_view before, std::string_view after, bool isCut,
                               const LinePosition& latest) {
    const ReportFormat& format = reportFormats[index];
    const auto isWanted = [&](std::string_view marker) {
        return !marker.empty() && (m_chosenName.empty() || lowercase(nameIn(marker)) == m_chosenName);
    };
    const std::array texts{std::optional(after), afterLast(before, format.markers[1]),
                           textAfter(after, format.markers[2])};
    if (std::ranges::none_of(format.markers, isWanted) || (!format.markers[1].empty() && !texts[1]))
        return false;
    if (!bytesIn(after, format, m_chosenUnit, isCut)) {
        m_droppedCutLine |= isCut;
        return isCut;
    }
    Track& track = m_tracks[index];
    auto stepText = afterLast(before, format.beforeStep);
    const auto ownStep = stepText ? takeNumber(*stepText) : std::nullopt;
    std::vector<LabelledFigure> message;
    if (!ownStep)
        findLabelledFigures(messageIn(before, format), message);
    const LinePosition said = positionIn(message).numbers();
    const auto step = ownStep ? ownStep : said.step ? said.step : latest.step;
    const auto epoch = said.epoch ? said.epoch : latest.epoch;
    track.namesSteps |= ownStep.has_value();
    track.hasMoved |= track.count++ > 0 && step.value_or(0) != track.lastStep;
    track.lastStep = step.value_or(0);
    if (epoch && step)
        track.epochSteps.add(*epoch, *step);
    for (std::size_t figure = 0; figure < figureCount; ++figure) {
        const std::optional<std::string_view>& text = texts[figure];
        const auto bytes = text && isWanted(format.markers[figure])
                               ? bytesIn(*text, format, m_chosenUnit, isCut && figure != 1)
                               : std::nullopt;
        if (!bytes)
            continue;
        // What comes before the first step or epoch is at 0.
        track.byEpoch[figure].add(epoch.value_or(0), *bytes);
        track.byStep[figure].add(step.value_or(0), *bytes);
        if (!track.hasMoved)
            track.bySample[figure].add(static_cast<double>(track.count), *bytes);
    }
    if (std::exchange(m_nextEndsStartUp, false))
        track.mergeSamples();
    return true;
}

/// Memory rises while ZeRO sets itself up, which as a series would look like a leak.
void MemoryReports::Track::mergeSamples() {
    for (SeriesBuilder& figure : bySample) {
        for (const MemoryPoint& point : std::exchange(figure, {}).points())
            figure.add(1, static_cast<double>(point.bytes));
    }
    count = 1;
}

std::pair<XUnit, const MemoryReports::Figures*> MemoryReports::Track::axis() const {
    if (namesSteps || (hasMoved && epochSteps.stepsRunOn()))
        return {XUnit::Step, &byStep};
    if (lengthOf(byEpoch) > 1)
        return {XUnit::Epoch, &byEpoch};
    return hasMoved ? std::pair(XUnit::Step, &byStep) : std::pair(XUnit::Sample, &bySample);
}

std::size_t MemoryReports::Track::trainingPoints() const {
    // ZeRO reports about ten times as it starts.
    constexpr std::int64_t mostAtStartUp = 16;
    const auto [unit, figures] = axis();
    return unit == XUnit::Sample && count <= mostAtStartUp ? 0 : lengthOf(*figures);
}

std::size_t MemoryReports::trainingPoints() const {
    std::size_t most = 0;
    for (const auto& [index, track] : m_tracks)
        most = std::max(most, track.trainingPoints());
    return most;
}

std::optional<Log> MemoryReports::result() const {
    // The format that covers most of the training comes first.
    std::multimap<std::size_t, std::size_t, std::greater<>> order;
    for (const auto& [index, track] : m_tracks)
        order.emplace(track.trainingPoints(), index);
    Findings findings;
    findings.droppedCutLine = m_droppedCutLine;
    MemoryHistory& history = findings.log.history;
    for (const auto& [length, index] : order) {
        const ReportFormat& format = reportFormats[index];
        const auto [unit, figures] = m_tracks.at(index).axis();
        for (const std::string_view marker : format.markers) {
            if (!marker.empty())
                history.columns.emplace_back(nameIn(marker));
        }
        if (!history.series.empty() && unit != history.series[0].xUnit)
            continue;
        if (history.series.empty())
            history.source = format.source;
        const std::array<Measures, figureCount> measures{Measures::PeakAllocated, Measures::CurrentAllocated,
                                                         format.reserved};
        for (std::size_t figure = 0; figure < figureCount; ++figure)
            findings.addSeries({std::string(nameIn(format.markers[figure])), measures[figure],
                                isPeak(measures[figure]) ? format.reset : Reset::NotAPeak, unit},
                               (*figures)[figure]);
    }
    if (history.series.empty())
        return std::nullopt;
    const MemorySeries& first = history.series[0];
    if (first.xUnit == XUnit::Sample)
        findings.log.notes.push_back(
            {NoticeCode::LogReading,
             fmt::format(
                 "No steps come between {}'s reports of memory, so they are charted in their order. If they are "
                 "from its start-up, the training itself may take more.",
                 history.source)});
    else if (first.points.size() == 1)
        findings.log.notes.push_back(
            {NoticeCode::LogReading,
             fmt::format("{} reported its memory only at step {}, so the log does not show whether it rose later.",
                         history.source, first.points[0].x)});
    return std::move(findings).finish();
}

} // namespace layerscope
