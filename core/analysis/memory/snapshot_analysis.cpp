#include "core/analysis/memory/snapshot_analysis.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>

namespace layerscope {
namespace {

using Action = MemoryEvent::Action;

std::int64_t sumOf(const std::vector<MemoryRange>& ranges) {
    std::int64_t sum = 0;
    for (const MemoryRange& range : ranges)
        sum += range.bytes;
    return sum;
}

/// By address, where each ends.
using Segments = std::map<std::int64_t, std::int64_t>;

void takeAway(Segments& segments, std::int64_t start, std::int64_t end) {
    auto segment = segments.upper_bound(start);
    if (segment != segments.begin() && std::prev(segment)->second > start)
        --segment;
    while (segment != segments.end() && segment->first < end) {
        const auto [from, to] = *segment;
        segment = segments.erase(segment);
        if (from < start)
            segments[from] = start;
        if (to > end)
            segments[end] = to;
    }
}

/// The parts of an expandable segment that touch are one.
void giveBack(Segments& segments, std::int64_t start, std::int64_t end, bool expandable) {
    if (const auto next = segments.find(end); expandable && next != segments.end() && end > start)
        end = segments.extract(next).mapped();
    if (const auto next = segments.lower_bound(start);
        expandable && next != segments.begin() && std::prev(next)->second == start)
        start = std::prev(next)->first;
    segments[start] = end;
}

struct Layout {
    std::map<std::int64_t, MemoryRange> blocks;
    Segments segments;
};

Layout layoutAt(const DeviceMemory& memory, std::size_t moment) {
    Layout layout;
    for (const MemoryRange& block : memory.blocks)
        layout.blocks[block.address] = block;
    for (const MemoryRange& segment : memory.segments)
        layout.segments[segment.address] = segment.address + segment.bytes;
    for (std::size_t place = memory.events.size(); place-- > moment;) {
        const MemoryEvent& event = memory.events[place];
        if (event.action == Action::Allocate)
            layout.blocks.erase(event.address);
        else if (event.action == Action::Free)
            layout.blocks[event.address] = {event.address, event.bytes};
        else if (event.action == Action::Reserve)
            takeAway(layout.segments, event.address, event.address + event.bytes);
        else if (event.action == Action::Release)
            giveBack(layout.segments, event.address, event.address + event.bytes, event.expandable);
    }
    // A free has the stack that freed the block. The one that made it is with the last allocation at its address.
    for (std::size_t place = 0; place < moment; ++place) {
        const MemoryEvent& event = memory.events[place];
        if (const auto block =
                event.action == Action::Allocate ? layout.blocks.find(event.address) : layout.blocks.end();
            block != layout.blocks.end())
            block->second.stack = event.stack;
    }
    return layout;
}

Fragmentation fragmentationOf(const Layout& layout) {
    constexpr std::int64_t grain = 512;
    Fragmentation found{.segments = std::ssize(layout.segments)};
    for (const auto& [start, end] : layout.segments) {
        std::int64_t free = 0;
        std::int64_t cursor = start;
        const auto addGap = [&](std::int64_t until) {
            free += std::max<std::int64_t>(0, until - cursor);
            found.largestFreeBytes = std::max(found.largestFreeBytes, until - cursor);
        };
        for (auto block = layout.blocks.lower_bound(start); block != layout.blocks.end() && block->first < end;
             ++block) {
            addGap(block->first);
            cursor = block->first + (block->second.bytes + grain - 1) / grain * grain;
        }
        addGap(end);
        (cursor == start ? found.emptyBytes : found.strandedBytes) += free;
    }
    return found;
}

bool isPython(const StackFrame& frame) {
    return frame.file.ends_with(".py") || frame.file.starts_with("<");
}

bool isInLibrary(const StackFrame& frame) {
    std::string path = lowercase(frame.file);
    std::replace(path.begin(), path.end(), '\\', '/');
    return contains(path, "/site-packages/") || contains(path, "/dist-packages/") || contains(path, "/lib/python") ||
           path.starts_with("<frozen");
}

std::string whyNoLine(const Snapshot& snapshot, StackIndex stack) {
    if (!stack)
        return "(no stack: the backward pass, or before recording began)";
    const auto& frames = snapshot.stacks[stack];
    const auto isAutograd = [&](FrameIndex frame) {
        return contains(snapshot.frames[frame].function, "autograd::Engine");
    };
    return std::any_of(frames.begin(), frames.end(), isAutograd) ? "(the backward pass)" : "(no Python frame)";
}

Notice outOfMemoryNotice(const Snapshot& snapshot, const OutOfMemory& event) {
    const FrameIndex frame = ownFrameOf(snapshot, event.stack);
    std::string text =
        fmt::format("It ran out of memory{}, asking for {}. The driver had {} free, and PyTorch's cache {}, whose "
                    "largest piece was {}. ",
                    frame ? " in " + frameText(snapshot.frames[frame]) : "", bytesText(event.askedBytes),
                    bytesText(event.deviceFreeBytes), bytesText(event.cachedFreeBytes()),
                    bytesText(event.state.fragmentation.largestFreeBytes));
    if (event.isFragmentation())
        text += "The cause is fragmentation: enough was free, but not in one piece. Try "
                "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.";
    else if (event.askedBytes <= event.deviceFreeBytes)
        text += "The driver had enough, so the cause is a limit on this process, or the rounding of the request.";
    else
        text += fmt::format("The cause is real use: tensors held {}, and {} more was needed.",
                            bytesText(event.state.requestedBytes),
                            bytesText(event.askedBytes - event.deviceFreeBytes - event.cachedFreeBytes()));
    return {NoticeCode::OutOfMemory, text};
}

} // namespace

std::size_t MemoryLevels::peakMoment() const {
    return std::max_element(requested.begin(), requested.end()) - requested.begin();
}

std::int64_t MemoryLevels::peakReserved() const {
    return *std::max_element(reserved.begin(), reserved.end());
}

MemoryLevels levelsOf(const DeviceMemory& memory) {
    const std::size_t count = memory.events.size();
    MemoryLevels levels{std::vector(count + 1, sumOf(memory.blocks)), std::vector(count + 1, sumOf(memory.segments))};
    for (std::size_t place = count; place-- > 0;) {
        const MemoryEvent& event = memory.events[place];
        const auto change = [&](Action up, Action down) {
            return event.action == up ? event.bytes : event.action == down ? -event.bytes : 0;
        };
        levels.requested[place] = levels.requested[place + 1] - change(Action::Allocate, Action::Free);
        levels.reserved[place] = levels.reserved[place + 1] - change(Action::Reserve, Action::Release);
    }
    return levels;
}

FrameIndex ownFrameOf(const Snapshot& snapshot, StackIndex stack) {
    FrameIndex innermost;
    for (std::size_t place = 0; stack && place < snapshot.stacks[stack].size(); ++place) {
        const FrameIndex frame = snapshot.stacks[stack][place];
        if (isPython(snapshot.frames[frame]) && !isInLibrary(snapshot.frames[frame]))
            return frame;
        if (!innermost && isPython(snapshot.frames[frame]))
            innermost = frame;
    }
    return innermost;
}

MemoryState stateAt(const Snapshot& snapshot, const DeviceMemory& memory, std::size_t moment) {
    const Layout layout = layoutAt(memory, std::min(moment, memory.events.size()));
    MemoryState state{.fragmentation = fragmentationOf(layout)};
    for (const auto& [start, end] : layout.segments)
        state.reservedBytes += end - start;
    std::map<StackIndex, LiveLine> byStack;
    for (const auto& [address, block] : layout.blocks) {
        state.requestedBytes += block.bytes;
        byStack[block.stack].bytes += block.bytes;
        ++byStack[block.stack].blocks;
    }
    std::map<std::pair<FrameIndex, std::string>, std::pair<LiveLine, std::int64_t>> byLine;
    for (const auto& [stack, sums] : byStack) {
        const FrameIndex frame = ownFrameOf(snapshot, stack);
        const std::string note = frame ? "" : whyNoLine(snapshot, stack);
        auto& [line, largest] = byLine[{frame, note}];
        line = {frame, note, line.bytes + sums.bytes, line.blocks + sums.blocks,
                sums.bytes >= largest ? stack : line.stack};
        largest = std::max(largest, sums.bytes);
    }
    for (const auto& entry : byLine)
        state.lines.push_back(entry.second.first);
    std::stable_sort(state.lines.begin(), state.lines.end(),
                     [](const auto& a, const auto& b) { return a.bytes > b.bytes; });
    return state;
}

std::vector<OutOfMemory> outOfMemoryEvents(const Snapshot& snapshot, const DeviceMemory& memory) {
    constexpr std::size_t most = 5;
    std::vector<OutOfMemory> found;
    for (std::size_t place = memory.events.size(); place-- > 0 && found.size() < most;) {
        if (const MemoryEvent& event = memory.events[place]; event.action == Action::OutOfMemory)
            found.insert(found.begin(),
                         {place, event.bytes, event.address, stateAt(snapshot, memory, place), event.stack});
    }
    return found;
}

Run snapshotRun(const std::string& file, Snapshot snapshot, std::optional<std::int64_t> device) {
    auto& devices = snapshot.devices;
    std::vector<std::int64_t> ranks;
    std::vector<std::string> numbers;
    for (const DeviceMemory& memory : devices) {
        ranks.push_back(device ? (memory.device == device ? 1 : 0) : levelsOf(memory).peakRequested());
        numbers.push_back(std::to_string(memory.device));
    }
    const auto shown = devices.begin() + (std::max_element(ranks.begin(), ranks.end()) - ranks.begin());
    if (device && shown->device != device)
        throw Error("It has no such GPU. Its GPUs are: " + join(numbers, ", ") + ".");
    std::rotate(devices.begin(), shown, shown + 1);

    Run run{.file = file, .origin = Origin::Snapshot};
    if (const auto events = outOfMemoryEvents(snapshot, devices[0]); !events.empty())
        run.notices.push_back(outOfMemoryNotice(snapshot, events.back()));
    if (devices[0].events.empty())
        run.notices.push_back({NoticeCode::NotRecorded,
                               "This snapshot has no history, so it shows only the moment of the dump. Call "
                               "torch.cuda.memory._record_memory_history() before the work."});
    if (devices.size() > 1)
        run.notices.push_back(
            {NoticeCode::OtherRanks,
             fmt::format("This snapshot is of the GPUs {}. GPU {} is shown.", join(numbers, ", "), devices[0].device),
             Remedy::ChooseRank});
    const MemoryLevels levels = levelsOf(devices[0]);
    run.snapshot = {std::make_shared<const Snapshot>(std::move(snapshot)), levels.peakRequested(),
                    levels.peakReserved()};
    return run;
}

std::string frameText(const StackFrame& frame) {
    const std::string name = frame.file.substr(frame.file.find_last_of("/\\") + 1);
    return frame.line > 0 ? fmt::format("{}:{} ({})", name, frame.line, frame.function) : frame.function;
}

} // namespace layerscope
