#include "core/report/snapshot_report.h"

#include "core/base/error.h"
#include "core/base/units.h"
#include "core/report/csv.h"
#include "core/report/text_table.h"

#include <fmt/format.h>

namespace layerscope {

std::vector<Headline> snapshotHeadlines(const SnapshotSection& section) {
    std::vector<Headline> figures{{"peak requested", section.peakRequestedBytes, Unit::Bytes,
                                   "The most that tensors asked for, before the allocator rounds it up"},
                                  {"peak reserved", section.peakReservedBytes, Unit::Bytes,
                                   "The most that the allocator had from the driver. The CUDA context is not in it"}};
    if (section.contents)
        figures.push_back({"events", std::ssize(section.contents->devices.at(0).events), Unit::Count,
                           "In the history that was recorded"});
    return figures;
}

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

std::string snapshotText(const Snapshot& snapshot) {
    const DeviceMemory& memory = snapshot.devices.at(0);
    const MemoryState peak = stateAt(snapshot, memory, levelsOf(memory).peakMoment());
    std::vector<TextLine> lines{{"Alive at the peak, by source line", "Requested", "Blocks"}};
    for (const LiveLine& line : peak.lines)
        lines.push_back({lineName(snapshot, line), bytesText(line.bytes), groupedText(line.blocks)});
    return alignedAfterNames(lines, 1) + "\n" + fragmentationText(peak) + "\n";
}

std::string liveLinesCsv(const Snapshot& snapshot, const MemoryState& state) {
    std::string csv = csvLine({"file", "line", "function", "note", "requested_bytes", "blocks", "origin"});
    for (const LiveLine& line : state.lines) {
        const StackFrame frame = line.frame ? snapshot.frames[line.frame] : StackFrame();
        csv += csvLine({frame.file, line.frame ? Cell(frame.line) : Cell(), frame.function, line.note, line.bytes,
                        line.blocks, "snapshot"});
    }
    return csv;
}

std::string levelsCsv(const DeviceMemory& memory) {
    const MemoryLevels levels = levelsOf(memory);
    std::string csv = csvLine({"event", "action", "time_s", "requested_bytes", "reserved_bytes", "origin"});
    for (std::size_t moment = 0; moment < levels.requested.size(); ++moment) {
        const MemoryEvent* event = moment > 0 ? &memory.events[moment - 1] : nullptr;
        csv += csvLine({static_cast<std::int64_t>(moment), std::string(event ? nameOf(event->action) : "start"),
                        event && memory.hasTimes ? Cell(static_cast<double>(event->microseconds) / 1e6) : Cell(),
                        levels.requested[moment], levels.reserved[moment], "snapshot"});
    }
    return csv;
}

} // namespace layerscope
