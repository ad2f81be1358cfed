#include "core/report/trace_report.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/text_table.h"

#include <fmt/format.h>

namespace layerscope {

std::vector<Headline> traceHeadlines(const Run& run, const TraceSummary& trace) {
    const Row& whole = run.layers.at(topRow);
    std::vector<Headline> figures{
        {run.hasKernelTimes() ? "kernel time" : "operator time", run.passTime().value_or(Duration()).milliseconds,
         Unit::Milliseconds,
         fmt::format("The summed time of all {} in {}",
                     run.hasKernelTimes() ? "GPU kernels, which may overlap," : "operators", trace.pass)},
        {trace.steps > 0 ? "wall time of a step" : "wall time", trace.wallMilliseconds, Unit::Milliseconds,
         "By the clock, with the profiler's own work in it"}};
    if (trace.shares && trace.shares->total() > 0) {
        figures.push_back({"GPU idle", 100 * trace.shares->idle / trace.shares->total(), Unit::Percent,
                           "Of the wall time, with no kernel or copy running"});
        figures.push_back({"kernels in all", trace.kernels, Unit::Number, "In the whole trace"});
    }
    figures.push_back(
        {run.hasBackward() ? "forward FLOPs" : "FLOPs", column("flops").cell(whole), Unit::Count, "In " + trace.pass});
    figures.push_back({"peak " + memoryName(run), cellOf(run.peakBytes()), Unit::Bytes, "The most that was allocated"});
    return figures;
}

std::vector<std::string> traceConditions(const Run& run, const TraceSummary& trace) {
    std::vector<std::string> parts{"recorded on " + trace.device.name};
    if (trace.rank)
        parts.push_back(fmt::format("rank {}", *trace.rank));
    if (trace.precision)
        parts.emplace_back(dtypeName(*trace.precision));
    if (trace.input)
        parts.push_back("input " + shapeText(trace.input->shape));
    parts.push_back(fmt::format("{} of {}{}", run.hasKernelTimes() ? "kernel times" : "CPU times", trace.pass,
                                trace.passes > 1 ? fmt::format(", the mean of {}", trace.passes) : ""));
    return parts;
}

std::string_view timeKind(const Run& run) {
    return run.hasKernelTimes() ? "kernel time" : "wall time";
}

std::string idleText(const TimeShares& shares) {
    constexpr std::size_t mostNamed = 4;
    std::vector<std::string> causes;
    for (std::size_t i = 0; i < std::min(mostNamed, shares.idleCauses.size()); ++i)
        causes.push_back(
            fmt::format("{} ({})", shares.idleCauses[i].what, timeText(shares.idleCauses[i].milliseconds)));
    return causes.empty() ? "" : "While the GPU was idle, the CPU spent the most time on: " + join(causes, "; ") + ".";
}

std::vector<std::vector<std::string>> rankLines(const TraceSummary& trace) {
    std::vector<TextLine> lines{{"Rank", "File", "Kernels"}};
    for (const TimePart& part : timeParts)
        lines[0].emplace_back(part.title);
    for (const RankSummary& rank : trace.ranks) {
        lines.push_back({rank.rank ? std::to_string(*rank.rank) : std::string(unknownText), fileName(rank.file),
                         groupedText(rank.kernels)});
        for (const TimePart& part : timeParts)
            lines.back().push_back(timeText(rank.shares.*part.milliseconds));
    }
    return lines;
}

std::string traceText(const TraceSummary& trace) {
    std::string text;
    if (const auto& shares = trace.shares; shares && shares->total() > 0) {
        std::vector<TextLine> lines;
        lines.reserve(timeParts.size());
        for (const TimePart& part : timeParts)
            lines.push_back({"", std::string(part.title), timeText((*shares).*part.milliseconds),
                             percentText(100 * (*shares).*part.milliseconds / shares->total())});
        text = fmt::format("\nWhere the wall time of {} goes:\n{}{}\n", trace.steps > 0 ? "a step" : "the whole trace",
                           alignedAfterNames(lines, 2), printable(idleText(*shares)));
    }
    return trace.ranks.empty() ? text : text + "\n" + alignedAfterNames(rankLines(trace), 2);
}

} // namespace layerscope
