#include "core/imports/snapshots/snapshot_reader.h"

#include "core/base/text.h"
#include "core/formats/io/byte_source.h"
#include "core/formats/io/limits.h"
#include "core/formats/pickle/pickle.h"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace layerscope {
namespace {

using Action = MemoryEvent::Action;

/// A block that is waiting for another stream cannot be used again yet, so it counts until its free has completed.
constexpr auto actions = std::to_array<std::pair<std::string_view, Action>>({
    {"alloc", Action::Allocate},
    {"free_completed", Action::Free},
    {"free", Action::Free},
    {"segment_alloc", Action::Reserve},
    {"segment_map", Action::Reserve},
    {"segment_free", Action::Release},
    {"segment_unmap", Action::Release},
    {"oom", Action::OutOfMemory},
});

std::optional<std::int64_t> numberUnder(const PickleValue& record, std::string_view key) {
    const PickleValue* value = record.find(key);
    return value && value->kind == PickleValue::Kind::Int ? std::optional(value->integer) : std::nullopt;
}

/// An address or a size. The bound keeps their sums from overflowing.
std::int64_t amountUnder(const PickleValue& record, std::string_view key, int bits) {
    const auto number = numberUnder(record, key);
    if (!number || *number < 0 || *number >= std::int64_t{1} << bits)
        throw Error("It is a memory snapshot, but damaged: a record has no valid '" + std::string(key) +
                    "'. Dump it again.");
    return *number;
}

std::string_view textUnder(const PickleValue& record, std::string_view key) {
    const PickleValue* value = record.find(key);
    return value ? value->text : std::string_view();
}

const std::vector<const PickleValue*>& listUnder(const PickleValue& record, std::string_view key) {
    static const std::vector<const PickleValue*> none;
    const PickleValue* value = record.find(key);
    return value ? value->items : none;
}

constexpr int addressBits = 62;
constexpr int sizeBits = 40;
/// A request that fails may be absurd.
constexpr int requestBits = 62;

class SnapshotBuilder {
public:
    Snapshot build(const PickleValue& root) {
        for (const PickleValue* segment : listUnder(root, "segments"))
            addSegment(*segment);
        int number = 0;
        for (const PickleValue* history : listUnder(root, "device_traces")) {
            if (!history->items.empty())
                addHistory(*history, m_devices[number]);
            ++number;
        }
        for (auto& [device, memory] : m_devices) {
            memory.device = device;
            m_snapshot.devices.push_back(std::move(memory));
        }
        if (m_snapshot.devices.empty())
            throw Error("It is a memory snapshot with nothing in it: no memory had been allocated on a GPU.");
        return std::move(m_snapshot);
    }

private:
    void countRecord() {
        // Lists can refer to one record many times, so the pickle's own limit does not bound this.
        if (++m_records > 50 * limits::pickledValues)
            throw Error("It has far more records than any real memory snapshot.");
    }

    StackIndex stackOf(const PickleValue& record) {
        std::vector<FrameIndex> stack;
        for (const PickleValue* frame : listUnder(record, "frames")) {
            countRecord();
            FrameIndex& index = m_frameByValue[frame];
            if (!index) {
                constexpr std::size_t longest = 500;
                const StackFrame read{std::string(textUnder(*frame, "filename").substr(0, longest)),
                                      numberUnder(*frame, "line").value_or(0),
                                      std::string(textUnder(*frame, "name").substr(0, longest))};
                FrameIndex& same = m_frameByText[read];
                index = same = same ? same : m_snapshot.frames.add(read);
            }
            stack.push_back(index);
        }
        if (stack.empty())
            return {};
        StackIndex& index = m_stackByFrames[stack];
        return index = index ? index : m_snapshot.stacks.add(stack);
    }

    void addSegment(const PickleValue& segment) {
        DeviceMemory& memory =
            m_devices[static_cast<int>(std::clamp<std::int64_t>(numberUnder(segment, "device").value_or(0), 0, 1024))];
        std::int64_t address = amountUnder(segment, "address", addressBits);
        memory.segments.push_back({address, amountUnder(segment, "total_size", sizeBits)});
        for (const PickleValue* block : listUnder(segment, "blocks")) {
            countRecord();
            if (m_blocks++ > limits::pickledValues)
                throw Error("It has far more blocks than any real memory snapshot.");
            const std::int64_t size = amountUnder(*block, "size", sizeBits);
            // PyTorch 2.0 kept the frames of a block in a history of its own.
            const auto& history = listUnder(*block, "history");
            if (textUnder(*block, "state") != "inactive")
                memory.blocks.push_back(
                    {address, block->find("requested_size") ? amountUnder(*block, "requested_size", sizeBits) : size,
                     stackOf(history.empty() ? *block : *history[0])});
            address += size;
        }
    }

    void addHistory(const PickleValue& history, DeviceMemory& memory) {
        std::optional<std::int64_t> firstTime;
        memory.hasTimes = true;
        for (const PickleValue* record : history.items) {
            if (m_blocks++ > limits::pickledValues)
                throw Error("It has far more events than any real memory snapshot.");
            const std::string_view name = textUnder(*record, "action");
            const auto* known =
                std::find_if(actions.begin(), actions.end(), [&](const auto& it) { return it.first == name; });
            MemoryEvent event{.action = known == actions.end() ? Action::Other : known->second,
                              .expandable = name.ends_with("map")};
            if (event.action == Action::OutOfMemory) {
                event.address = record->find("device_free") ? amountUnder(*record, "device_free", requestBits) : 0;
                event.bytes = amountUnder(*record, "size", requestBits);
            } else if (event.action != Action::Other) {
                event.address = amountUnder(*record, "addr", addressBits);
                event.bytes = amountUnder(*record, "size", sizeBits);
            }
            if (event.action == Action::Allocate || event.action == Action::OutOfMemory)
                event.stack = stackOf(*record);
            const std::int64_t time = std::max<std::int64_t>(numberUnder(*record, "time_us").value_or(0), 0);
            memory.hasTimes &= time > 0;
            firstTime = firstTime.value_or(time);
            // The clocks of two threads can disagree a little.
            event.microseconds =
                std::max(time - *firstTime, memory.events.empty() ? 0 : memory.events.back().microseconds);
            memory.events.push_back(event);
        }
    }

    Snapshot m_snapshot;
    std::map<int, DeviceMemory> m_devices;
    std::unordered_map<const PickleValue*, FrameIndex> m_frameByValue;
    std::map<StackFrame, FrameIndex> m_frameByText;
    std::map<std::vector<FrameIndex>, StackIndex> m_stackByFrames;
    std::size_t m_records = 0;
    std::size_t m_blocks = 0;
};

} // namespace

bool isSnapshotFile(const std::string& path) {
    try {
        const std::string start = openFile(path)->readUpTo(0, 1 << 12);
        return start.starts_with('\x80') &&
               (contains(start.substr(0, 64), "segments") || contains(start.substr(0, 64), "device_traces")) &&
               (contains(start, "total_size") || contains(start, "device_traces"));
    } catch (const Error&) {
        return false;
    }
}

Snapshot readSnapshot(const std::string& path) {
    const auto file = openFile(path);
    if (file->size() > limits::indexBytes)
        throw Error("It is a memory snapshot of over 1 GiB. Record fewer events, with max_entries.");
    return parseSnapshot(file->readUpTo(0, file->size()));
}

Snapshot parseSnapshot(std::string bytes) {
    std::optional<Pickle> pickle;
    try {
        pickle.emplace(std::move(bytes), limits::snapshotFactor);
    } catch (const PickleCutOff&) {
        throw Error("It is a memory snapshot, but cut off. Dump or copy it again.");
    }
    return SnapshotBuilder().build(pickle->root());
}

} // namespace layerscope
