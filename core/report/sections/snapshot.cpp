#include "core/report/sections/snapshot.h"

#include "core/base/error.h"
#include "core/base/units.h"
#include "core/report/formats/json_format.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {
namespace {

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

const Snapshot& snapshotOf(const Run& run) {
    if (!run.snapshot || !run.snapshot->contents)
        throw Error("This snapshot was too large to keep in a saved run, which has only its peaks. Open " + run.file +
                    " again.");
    return *run.snapshot->contents;
}

std::string lineName(const Snapshot& snapshot, const LiveLine& line) {
    return line.frame ? frameText(snapshot.frames[line.frame]) : line.note;
}

std::string stackText(const Snapshot& snapshot, StackIndex stack) {
    std::string text;
    for (std::size_t place = 0; stack && place < snapshot.stacks[stack].size(); ++place) {
        const StackFrame& frame = snapshot.frames[snapshot.stacks[stack][place]];
        text += frame.line > 0 ? fmt::format("{}:{} in {}\n", frame.file, frame.line, frame.function)
                               : frame.function + "\n";
    }
    return text;
}

std::string fragmentationText(const MemoryState& state) {
    const Fragmentation& free = state.fragmentation;
    return fmt::format("Of {} reserved, tensors have asked for {}. {} is stranded between them, and {} is in empty "
                       "segments. The largest free piece is {}.",
                       bytesText(state.reservedBytes), bytesText(state.requestedBytes), bytesText(free.strandedBytes),
                       bytesText(free.emptyBytes), bytesText(free.largestFreeBytes));
}

Table liveLinesTable(const Snapshot& snapshot, const MemoryState& state) {
    const auto frameOf = [&snapshot](const LiveLine& line) {
        return line.frame ? snapshot.frames[line.frame] : StackFrame();
    };
    ListTable table(state.lines);
    table.add(
        "", "Allocated by", Unit::Text, [=](auto& it) { return frameOf(it).file; },
        [&snapshot](auto& it) { return lineName(snapshot, it); });
    table.add("file", [=](auto& it) { return it.frame ? Cell(frameOf(it).file) : Cell(); });
    table.add("line", [=](auto& it) { return it.frame ? Cell(frameOf(it).line) : Cell(); });
    table.add("function", [=](auto& it) { return it.frame ? Cell(frameOf(it).function) : Cell(); });
    table.add("note", [](auto& it) { return textCell(it.note); });
    table.add("requested_bytes", "Requested", Unit::Bytes, &LiveLine::bytes);
    table.add("", "Share", Unit::Percent, [whole = std::max(1.0, static_cast<double>(state.requestedBytes))](auto& it) {
        return 100 * static_cast<double>(it.bytes) / whole;
    });
    table.add("blocks", "Blocks", Unit::Count, &LiveLine::blocks, [](auto& it) { return groupedText(it.blocks); });
    return table;
}

Table levelsTable(const DeviceMemory& memory) {
    const auto levels = std::make_shared<const MemoryLevels>(levelsOf(memory));
    Table table{levels->requested.size()};
    const auto add = [&](const char* key, auto cell) { table.columns.push_back({.key = key, .cell = cell}); };
    add("event", [](std::size_t moment) { return static_cast<std::int64_t>(moment); });
    add("action", [&memory](std::size_t moment) {
        return textCell(moment > 0 ? nameOf(memory.events[moment - 1].action) : "start");
    });
    add("time_s", [&memory](std::size_t moment) {
        return moment > 0 && memory.hasTimes ? Cell(static_cast<double>(memory.events[moment - 1].microseconds) / 1e6)
                                             : Cell();
    });
    add("requested_bytes", [levels](std::size_t moment) { return levels->requested[moment]; });
    add("reserved_bytes", [levels](std::size_t moment) { return levels->reserved[moment]; });
    return table;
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
    report["alive_at_peak"] = tableJson(liveLinesTable(snapshot, peak));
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
