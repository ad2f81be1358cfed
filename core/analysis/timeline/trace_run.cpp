#include "core/analysis/timeline/trace_run.h"

#include "core/analysis/memory/growth.h"
#include "core/analysis/roll_up/roll_up.h"
#include "core/analysis/timeline/attribution.h"
#include "core/analysis/timeline/span_costs.h"
#include "core/analysis/timeline/span_tallies.h"
#include "core/analysis/timeline/time_shares.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace layerscope {
namespace {

struct Steps {
    int marked = 0;
    /// Those in which anything ran. The profiler may open one more as it stops.
    std::vector<TimeRange> used;
};

Steps stepsOf(const Timeline& timeline) {
    std::map<std::uint32_t, TimeRange> byName;
    for (const Track& track : timeline.tracks) {
        for (const Span& span : track.spans) {
            if (span.kind == SpanKind::Step)
                byName.emplace(span.name, TimeRange{span.start, span.end()});
        }
    }
    Steps steps{static_cast<int>(byName.size())};
    for (const auto& named : byName) {
        const TimeRange step = named.second;
        const auto worksInStep = [step](const Track& track) {
            auto span = std::partition_point(track.spans.begin(), track.spans.end(),
                                             [&](const Span& it) { return it.start < step.start; });
            while (span != track.spans.end() && span->start < step.end && span->kind != SpanKind::Operator &&
                   !span->isKernel())
                ++span;
            return span != track.spans.end() && span->start < step.end && (!track.device || !span->link);
        };
        if (std::any_of(timeline.tracks.begin(), timeline.tracks.end(), worksInStep))
            steps.used.push_back(step);
    }
    std::sort(steps.used.begin(), steps.used.end(), [](TimeRange a, TimeRange b) { return a.start < b.start; });
    return steps;
}

/// From the first step to the end of the last one, or of the GPU's work if that is later.
TimeRange extentOf(const Timeline& timeline, const Steps& steps) {
    if (steps.used.empty())
        return {0, timeline.duration};
    TimeRange extent{steps.used.front().start, steps.used.back().end};
    for (const Track& track : timeline.tracks) {
        if (track.device && !track.spans.empty())
            extent.end = std::max(extent.end, track.spans.back().end());
    }
    return extent;
}

Device deviceOf(const ProfilerTrace& trace) {
    const auto number = busiestDevice(trace.timeline);
    if (!number)
        return {.id = "cpu", .name = "CPU"};
    for (const auto& [listed, device] : trace.devices) {
        if (listed == number && !device.name.empty())
            return device;
    }
    return {.id = "cuda:" + std::to_string(*number), .name = "an unnamed GPU", .kind = DeviceKind::Gpu};
}

void addKernelTotals(const Timeline& timeline, TraceSummary& summary) {
    double time = 0;
    for (const Track& track : timeline.tracks) {
        for (std::size_t i = 0; track.device && i < track.spans.size(); ++i) {
            if (const Span& span = track.spans[i]; span.isKernel()) {
                ++summary.kernels;
                time += static_cast<double>(span.duration);
                summary.attributedKernels += span.link && timeline.at(span.link).link ? 1 : 0;
            }
        }
    }
    summary.kernelMilliseconds = time / 1e6;
    summary.busyMilliseconds = millisecondsIn(busyTime(timeline));
}

void addInputAndPrecision(const Timeline& timeline, TraceSummary& summary) {
    std::map<DType, double> macs;
    for (const OperatorWork& work : timeline.works) {
        if (work.costs.macs > 0 && !work.outputs.empty() && isPrecision(work.outputs[0].dtype))
            macs[work.outputs[0].dtype] += static_cast<double>(work.costs.macs);
    }
    if (!macs.empty())
        summary.precision =
            std::max_element(macs.begin(), macs.end(), [](auto a, auto b) { return a.second < b.second; })->first;
    const Span* first = nullptr;
    for (const Track& track : timeline.tracks) {
        const auto weighted = std::find_if(track.spans.begin(), track.spans.end(), [&](const Span& it) {
            return it.phase == Phase::Forward && it.work && !timeline.works[it.work].weight.empty() &&
                   timeline.works[it.work].inputs.size() > 1;
        });
        if (weighted != track.spans.end() && (!first || weighted->start < first->start))
            first = &*weighted;
    }
    if (first) { // an embedding takes its weight first
        const auto& inputs = timeline.works[first->work].inputs;
        summary.input = inputs[isIntegral(inputs[1].dtype) ? 1 : 0];
    }
}

/// The peaks of each step; with fewer than two steps, those of intervals of time.
std::optional<MemoryHistory> historyOf(const Timeline& timeline, const Steps& steps, const Device& device) {
    if (timeline.memory.empty() || timeline.memoryIsRelative)
        return std::nullopt;
    const bool bySteps = steps.used.size() > 1;
    const XUnit unit = bySteps ? XUnit::Step : XUnit::Second;
    const auto capacity = device.memoryBytes > 0 ? std::optional(device.memoryBytes) : std::nullopt;
    const Reset reset = bySteps ? Reset::EachStep : Reset::NotAPeak;
    MemorySeries allocated{
        "allocated_bytes", bySteps ? Measures::PeakAllocated : Measures::CurrentAllocated, reset, unit, {}, capacity};
    MemorySeries reserved{
        "reserved_bytes", bySteps ? Measures::PeakReserved : Measures::CurrentReserved, reset, unit, {}, capacity};
    const Nanoseconds interval = std::max<Nanoseconds>(1000, timeline.duration / 2000 / 1000 * 1000);
    std::size_t step = 0;
    for (const MemorySample& sample : timeline.memory) {
        while (bySteps && step + 1 < steps.used.size() && steps.used[step + 1].start <= sample.time)
            ++step;
        const double x =
            bySteps ? static_cast<double>(step + 1) : static_cast<double>(sample.time - sample.time % interval) / 1e9;
        for (const auto& [series, bytes] :
             {std::pair{&allocated, sample.allocatedBytes}, {&reserved, sample.reservedBytes}}) {
            if (series->points.empty() || series->points.back().x != x)
                series->points.push_back({x, bytes});
            series->points.back().bytes = std::max(series->points.back().bytes, bytes);
        }
    }
    MemoryHistory history{.source = "torch.profiler", .device = device.name, .series = {allocated}};
    if (reserved.points.back().bytes > 0)
        history.series.push_back(reserved);
    if (bySteps)
        assessGrowth(history);
    return history;
}

/// What the profiler was not asked to record, in one notice.
void addMissing(const Timeline& timeline, const TraceSummary& summary, Notices& notices) {
    const auto hasType = [](const TimelineLayer& layer) { return !layer.type.empty(); };
    std::vector<std::string> lacks;
    if (summary.kernels == 0)
        lacks.emplace_back("GPU kernels (add ProfilerActivity.CUDA to its activities)");
    if (std::none_of(timeline.layers.begin(), timeline.layers.end(), hasType))
        lacks.emplace_back("modules (with_stack=True)");
    if (!timeline.hasCosts)
        lacks.emplace_back("shapes, and so no MACs or FLOPs (record_shapes=True)");
    if (timeline.memory.empty())
        lacks.emplace_back("memory (profile_memory=True)");
    if (summary.steps == 0)
        lacks.emplace_back("steps, so its figures are of the whole trace (give it a schedule, and call step())");
    if (!lacks.empty())
        notices.push_back(
            {NoticeCode::NotRecorded, "torch.profiler.profile recorded no " + join(lacks, "; no ") + "."});
}

void addTraceNotices(Run& run, const TraceSummary& summary, bool inferredOutputs) {
    const Timeline& timeline = *run.timeline;
    addMissing(timeline, summary, run.notices);
    if (const std::int64_t loose = summary.kernels - summary.attributedKernels; loose > 0) {
        run.notices.push_back({NoticeCode::Unattributed,
                               fmt::format("{} of {} kernels have no launch inside an operator, as under CUDA graphs "
                                           "or when they were launched before recording began. They are in the row {}.",
                                           groupedText(loose), groupedText(summary.kernels), noOperatorPath)});
    }
    std::string counts = inferredOutputs ? "This trace has no strides, so the size of a convolution's output is taken "
                                           "from the next operator's input. "
                                         : "";
    if (const auto& costs = run.layers[topRow].costs; costs && !costs->uncounted.empty())
        counts += fmt::format(
            "MACs and FLOPs leave out {}, for lack of a cost rule or of arguments in the trace. Time includes them.",
            shortList({costs->uncounted.begin(), costs->uncounted.end()}, 4));
    if (!counts.empty())
        run.notices.push_back({NoticeCode::Uncounted, std::string(trimmed(counts))});
    std::set<int> devices;
    for (const Track& track : timeline.tracks) {
        if (track.device)
            devices.insert(*track.device);
    }
    if (devices.size() > 1)
        run.notices.push_back(
            {.text =
                 fmt::format("Kernel times are summed over {} GPUs. Where the time goes is that of the busiest, {}.",
                             devices.size(), summary.device.id)});
    if (run.history && run.history->growth)
        run.notices.push_back({NoticeCode::Growth, trendText(*run.history)});
}

} // namespace

Run traceRun(const std::string& file, ProfilerTrace trace) {
    attributeSpans(trace.timeline);
    const bool inferredOutputs = countSpans(trace.timeline, trace.inputs);
    TraceSummary summary{.device = deviceOf(trace), .rank = trace.rank};
    Run run{.file = file, .origin = Origin::Trace, .notices = std::move(trace.notes)};
    run.timeline = std::make_shared<const Timeline>(std::move(trace.timeline));
    const Timeline& timeline = *run.timeline;

    const Steps steps = stepsOf(timeline);
    const TimeRange extent = extentOf(timeline, steps);
    summary.steps = steps.marked;
    summary.passes = std::max(1, static_cast<int>(steps.used.size()));
    summary.pass = steps.used.empty() ? "the whole trace" : "a step";
    summary.wallMilliseconds = millisecondsIn(extent.end - extent.start) / summary.passes;
    addKernelTotals(timeline, summary);
    if (summary.kernels > 0)
        summary.shares = timeSharesOf(timeline, extent, summary.passes);
    addInputAndPrecision(timeline, summary);

    run.layers = layerRowsOf(timeline.layers).rows;
    rollUpSpans(timeline, {0, timeline.duration}, summary.passes, run);
    run.history = historyOf(timeline, steps, summary.device);
    addTraceNotices(run, summary, inferredOutputs);
    run.trace = std::move(summary);
    return run;
}

RankSummary rankSummaryOf(const Run& run) {
    const TraceSummary summary = run.trace.value_or(TraceSummary());
    return {summary.rank, run.file, summary.kernels, summary.kernelMilliseconds,
            summary.shares.value_or(TimeShares{.idle = summary.wallMilliseconds})};
}

Run withRanks(Run run, const std::string& folder, std::vector<RankSummary> ranks) {
    std::stable_sort(ranks.begin(), ranks.end(), [](const auto& a, const auto& b) { return a.rank < b.rank; });
    const auto nameOfRank = [](const RankSummary& it) {
        return it.rank ? fmt::format("rank {} ({})", *it.rank, fileName(it.file)) : fileName(it.file);
    };
    const auto [least, most] = std::minmax_element(ranks.begin(), ranks.end(), [](const auto& a, const auto& b) {
        return a.shares.computing < b.shares.computing;
    });
    std::string text = fmt::format("This folder has {} traces. The tables and the timeline are of {}.", ranks.size(),
                                   nameOfRank(rankSummaryOf(run)));
    if (most->shares.computing > 1.05 * least->shares.computing)
        text += fmt::format(" The longest computing is in {}: {}, against {} in {}.", nameOfRank(*most),
                            timeText(most->shares.computing), timeText(least->shares.computing), nameOfRank(*least));
    run.notices.insert(run.notices.begin(), {NoticeCode::OtherRanks, text, Remedy::ChooseRank});
    run.file = folder;
    if (run.trace)
        run.trace->ranks = std::move(ranks);
    return run;
}

} // namespace layerscope
