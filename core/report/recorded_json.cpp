#include "core/report/recorded_json.h"

#include "core/analysis/memory/snapshot_analysis.h"
#include "core/report/trace_report.h"

namespace layerscope {
namespace {

Json sharesJson(const TimeShares& shares) {
    Json object;
    for (const TimePart& part : timeParts)
        object[std::string(part.key)] = shares.*part.milliseconds;
    object["idle_causes"] = Json::array();
    for (const auto& [what, milliseconds] : shares.idleCauses)
        object["idle_causes"].push_back({{"what", what}, {"ms", milliseconds}});
    return object;
}

Json frameJson(const Snapshot& snapshot, FrameIndex index) {
    if (!index)
        return {{"file", nullptr}, {"line", nullptr}, {"function", nullptr}};
    const StackFrame& frame = snapshot.frames[index];
    return {{"file", frame.file}, {"line", frame.line}, {"function", frame.function}};
}

Json fragmentationJson(const Fragmentation& free) {
    return {{"segments", free.segments},
            {"empty_bytes", free.emptyBytes},
            {"stranded_bytes", free.strandedBytes},
            {"largest_free_bytes", free.largestFreeBytes}};
}

} // namespace

void addTrace(Json& report, const Run& run, const TraceSummary& trace) {
    report["device"] = trace.device.id;
    report["device_name"] = trace.device.name;
    report["device_kind"] = nameOf(trace.device.kind);
    report["dtype"] = trace.precision ? Json(dtypeName(*trace.precision)) : Json();
    report["rank"] = orNull(trace.rank);
    report["steps"] = trace.steps;
    report["passes"] = trace.passes;
    report["time_kind"] = timeKind(run);
    report["time_ms"] = run.passTime().value_or(Duration()).milliseconds;
    report["wall_ms"] = trace.wallMilliseconds;
    report["kernels"] = trace.kernels;
    report["kernel_ms"] = trace.kernelMilliseconds;
    report["kernel_busy_ms"] = trace.busyMilliseconds;
    report["attributed_kernels"] = trace.attributedKernels;
    for (const char* key : {"macs", "flops", "uncounted"})
        report[key] = cellJson(column(key).cell(run.layers.at(topRow)));
    report["peak_bytes"] = orNull(run.peakBytes());
    report["shares"] = trace.shares ? sharesJson(*trace.shares) : Json();
    report["matched_to"] = trace.match ? Json(trace.match->model) : Json();
    report["ranks"] = Json::array();
    for (const RankSummary& rank : trace.ranks)
        report["ranks"].push_back({{"rank", orNull(rank.rank)},
                                   {"file", rank.file},
                                   {"kernels", rank.kernels},
                                   {"kernel_ms", rank.kernelMilliseconds},
                                   {"shares", sharesJson(rank.shares)}});
}

void addSnapshot(Json& report, const SnapshotSection& section) {
    report["peak_requested_bytes"] = section.peakRequestedBytes;
    report["peak_reserved_bytes"] = section.peakReservedBytes;
    if (!section.contents)
        return;
    const Snapshot& snapshot = *section.contents;
    const DeviceMemory& memory = snapshot.devices.at(0);
    const MemoryLevels levels = levelsOf(memory);
    const MemoryState peak = stateAt(snapshot, memory, levels.peakMoment());
    report["device"] = "cuda:" + std::to_string(memory.device);
    report["events"] = memory.events.size();
    report["segments"] = memory.segments.size();
    report["peak_requested_at_event"] = levels.peakMoment() > 0 ? Json(levels.peakMoment() - 1) : Json();
    report["start_requested_bytes"] = levels.requested.front();
    report["end_requested_bytes"] = levels.requested.back();
    report["end_reserved_bytes"] = levels.reserved.back();
    report["fragmentation"] = fragmentationJson(peak.fragmentation);
    report["alive_at_peak"] = Json::array();
    for (const LiveLine& line : peak.lines) {
        report["alive_at_peak"].push_back(frameJson(snapshot, line.frame));
        report["alive_at_peak"].back().update(
            {{"note", orNull(line.note)}, {"requested_bytes", line.bytes}, {"blocks", line.blocks}});
    }
    report["out_of_memory"] = Json::array();
    for (const OutOfMemory& event : outOfMemoryEvents(snapshot, memory)) {
        report["out_of_memory"].push_back(frameJson(snapshot, ownFrameOf(snapshot, event.stack)));
        report["out_of_memory"].back().update({{"asked_bytes", event.askedBytes},
                                               {"device_free_bytes", event.deviceFreeBytes},
                                               {"cached_free_bytes", event.cachedFreeBytes()},
                                               {"largest_free_bytes", event.state.fragmentation.largestFreeBytes},
                                               {"is_fragmentation", event.isFragmentation()}});
    }
}

} // namespace layerscope
