#include "core/analysis/timeline/time_shares.h"

#include "core/base/text.h"
#include "core/model/recording/operator_log.h"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace layerscope {
namespace {

/// In order, and not overlapping.
using Ranges = std::vector<TimeRange>;

void addRange(Ranges& ranges, TimeRange next) {
    if (!ranges.empty() && next.start <= ranges.back().end)
        ranges.back().end = std::max(ranges.back().end, next.end);
    else if (next.end > next.start)
        ranges.push_back(next);
}

/// The time that the chosen spans cover. `isChosen` takes a track and a span.
template <typename Choice>
Ranges covered(const Timeline& timeline, const Choice& isChosen) {
    Ranges all;
    for (const Track& track : timeline.tracks) {
        Ranges own;
        for (const Span& span : track.spans) {
            if (isChosen(track, span))
                addRange(own, {span.start, span.end()});
        }
        const auto middle = all.insert(all.end(), own.begin(), own.end());
        std::inplace_merge(all.begin(), middle, all.end(), [](TimeRange a, TimeRange b) { return a.start < b.start; });
    }
    Ranges merged;
    for (const TimeRange part : all)
        addRange(merged, part);
    return merged;
}

/// Takes `taken` out of `left`, and calls `count(index in taken, nanoseconds)` for each part that it takes.
template <typename Count>
void takeOut(Ranges& left, const Ranges& taken, const Count& count) {
    Ranges rest;
    std::size_t first = 0;
    for (TimeRange gap : left) {
        while (first < taken.size() && taken[first].end <= gap.start)
            ++first;
        for (std::size_t i = first; i < taken.size() && taken[i].start < gap.end; ++i) {
            if (taken[i].start > gap.start)
                rest.push_back({gap.start, taken[i].start});
            count(i, std::min(gap.end, taken[i].end) - std::max(gap.start, taken[i].start));
            gap.start = std::max(gap.start, taken[i].end);
        }
        if (gap.start < gap.end)
            rest.push_back(gap);
    }
    left = std::move(rest);
}

Nanoseconds takeOut(Ranges& left, const Ranges& taken) {
    Nanoseconds sum = 0;
    takeOut(left, taken, [&](std::size_t /*index*/, Nanoseconds part) { sum += part; });
    return sum;
}

using Causes = std::map<std::string, Nanoseconds>;

/// Charges idle time to the outermost spans of one kind, by their names.
void chargeByName(const Timeline& timeline, SpanKind kind, const std::string& verb, Ranges& idle, Causes& causes) {
    for (const Track& track : timeline.tracks) {
        Ranges outermost;
        std::vector<std::uint32_t> names;
        for (std::size_t i = 0; !track.device && i < track.spans.size(); ++i) {
            if (const Span& span = track.spans[i];
                span.kind == kind && (outermost.empty() || span.start >= outermost.back().end)) {
                outermost.push_back({span.start, span.end()});
                names.push_back(span.name);
            }
        }
        std::unordered_map<std::uint32_t, Nanoseconds> byName;
        if (!outermost.empty())
            takeOut(idle, outermost, [&](std::size_t index, Nanoseconds part) { byName[names[index]] += part; });
        for (const auto& [name, time] : byName)
            causes[verb + shortOperatorName(timeline.names[name].substr(0, 60))] += time;
    }
}

/// From the most telling activity to the least. Each takes its time out of `idle`.
Causes causesOf(const Timeline& timeline, Ranges idle) {
    std::vector<bool> loads;
    loads.reserve(timeline.names.size());
    for (const std::string& name : timeline.names)
        loads.push_back(contains(name, "DataLoader"));
    const auto onCpu = [&](const auto& isChosen) {
        return takeOut(idle, covered(timeline, [&](const Track& track, const Span& span) {
                           return !track.device && isChosen(span);
                       }));
    };
    Causes causes;
    causes["waiting for data"] = onCpu([&](const Span& span) { return loads[span.name]; });
    causes["the optimizer"] = onCpu([](const Span& span) { return span.phase == Phase::Optimizer; });
    causes["launching the backward pass"] = onCpu([](const Span& span) { return span.phase == Phase::Backward; });
    chargeByName(timeline, SpanKind::Operator, "calling ", idle, causes);
    chargeByName(timeline, SpanKind::Launch, "calling ", idle, causes);
    causes["Python in modules"] = onCpu([](const Span& span) { return span.kind == SpanKind::Module; });
    chargeByName(timeline, SpanKind::Annotation, "Python in ", idle, causes);
    for (const TimeRange rest : idle)
        causes["Python, or code that the profiler does not see"] += rest.end - rest.start;
    return causes;
}

} // namespace

std::optional<int> busiestDevice(const Timeline& timeline) {
    std::map<int, double> times;
    for (const Track& track : timeline.tracks) {
        double time = 0;
        for (std::size_t i = 0; track.device && i < track.spans.size(); ++i)
            time += track.spans[i].isKernel() ? static_cast<double>(track.spans[i].duration) + 1 : 0;
        if (time > 0)
            times[track.device.value_or(0)] += time;
    }
    const auto busiest =
        std::max_element(times.begin(), times.end(), [](auto a, auto b) { return a.second < b.second; });
    return busiest == times.end() ? std::nullopt : std::optional(busiest->first);
}

TimeShares timeSharesOf(const Timeline& timeline, TimeRange range, int passes) {
    const auto device = busiestDevice(timeline);
    const auto perPass = [passes](Nanoseconds time) { return millisecondsIn(time) / passes; };
    Ranges left{range};
    const auto take = [&](SpanKind kind) {
        return perPass(takeOut(left, covered(timeline, [&](const Track& track, const Span& span) {
                                   return track.device == device && span.kind == kind;
                               })));
    };
    TimeShares shares{take(SpanKind::Kernel), take(SpanKind::Communication), take(SpanKind::Copy)};
    for (const auto& [what, time] : causesOf(timeline, std::move(left))) {
        shares.idle += perPass(time);
        if (time > 0)
            shares.idleCauses.push_back({what, perPass(time)});
    }
    auto& causes = shares.idleCauses;
    std::stable_sort(causes.begin(), causes.end(),
                     [](const auto& a, const auto& b) { return a.milliseconds > b.milliseconds; });
    if (constexpr std::size_t mostNamed = 5; causes.size() > mostNamed + 1) {
        for (; causes.size() > mostNamed + 1; causes.pop_back())
            causes[mostNamed].milliseconds += causes.back().milliseconds;
        causes.back().what = "everything else";
    }
    return shares;
}

Nanoseconds busyTime(const Timeline& timeline) {
    Nanoseconds sum = 0;
    for (const TimeRange part :
         covered(timeline, [](const Track&track, const Span&span) { return track.device && span.isKernel(); }))
        sum += part.end - part.start;
    return sum;
}

} // namespace layerscope
