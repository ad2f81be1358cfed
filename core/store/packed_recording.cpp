#include "core/store/packed_recording.h"

#include "core/base/error.h"
#include "core/protocol/messages.h"

#include <zlib.h>

namespace layerscope {
namespace {

constexpr std::int64_t mostUnpackedBytes = std::int64_t{1} << 30;
/// A pebibyte: far more than any card has, and little enough that sums do not overflow.
constexpr std::int64_t largestBlock = std::int64_t{1} << 50;

void expect(bool holds, const char* otherwise) {
    if (!holds)
        throw Error(otherwise);
}

void checkOperatorLog(const OperatorLog& operatorLog) {
    expect(!operatorLog.calls.empty(), "its trace has no calls");
    for (std::size_t call = 0; call < operatorLog.calls.size(); ++call) {
        const CallIndex caller = operatorLog.calls[call].caller;
        expect(call == 0 ? !caller : caller && caller < CallIndex(call), "its calls form no tree");
    }
    for (const Operation& operation : operatorLog.operations)
        expect(!operation.call || operatorLog.calls.has(operation.call), "an operator names no call");
    for (const Lifetime& lifetime : operatorLog.lifetimes)
        expect(lifetime.born >= 0 && (!lifetime.freedIn || operatorLog.calls.has(lifetime.freedIn)),
               "a tensor names no call");
}

void checkSimulation(const Simulation& simulation) {
    const Plan& plan = simulation.plan;
    expect(plan.batch >= 0 && plan.batch < largestBlock && plan.microbatch.value_or(1) > 0 &&
               plan.microbatch < largestBlock,
           "a batch is impossible");
    if (simulation.operatorLog)
        checkOperatorLog(*simulation.operatorLog);
    std::vector<bool> alive(simulation.events.size());
    for (std::size_t place = 0; place < alive.size(); ++place) {
        const auto [block, bytes] = simulation.events[place];
        expect(bytes == 0 ? block < place && alive[block]
                          : block == place && bytes >= AllocationEvent::workspace && bytes < largestBlock,
               "an allocation is impossible");
        alive[block] = bytes != 0;
    }
}

} // namespace

std::shared_ptr<const PackedPart> packMessage(std::string_view line) {
    uLongf size = compressBound(line.size());
    std::string zlib(size, '\0');
    if (compress2(reinterpret_cast<Bytef*>(zlib.data()), &size, reinterpret_cast<const Bytef*>(line.data()),
                  line.size(), 4) != Z_OK)
        throw std::bad_alloc();
    return std::make_shared<const PackedPart>(PackedPart{std::ssize(line), zlib.substr(0, size)});
}

std::string unpacked(const PackedPart& part) {
    expect(part.bytes > 0 && part.bytes <= mostUnpackedBytes, "a part has an impossible size");
    std::string line(part.bytes, '\0');
    uLongf size = line.size();
    expect(uncompress(reinterpret_cast<Bytef*>(line.data()), &size, reinterpret_cast<const Bytef*>(part.zlib.data()),
                      part.zlib.size()) == Z_OK &&
               size == line.size(),
           "a part does not decompress");
    return line;
}

Recording unpackRecording(const PackedRecording& packed) {
    try {
        Recording recording;
        for (const auto& part : packed) {
            if (auto message = decodeMessage(unpacked(*part)))
                addTo(recording, std::move(*message));
        }
        if (recording.operatorLog)
            checkOperatorLog(*recording.operatorLog);
        for (const auto& simulation : recording.simulations)
            checkSimulation(*simulation);
        if (recording.script && recording.script->laterPass)
            checkOperatorLog(*recording.script->laterPass);
        return recording;
    } catch (const Error& error) {
        throw Error(std::string("Its recording is damaged: ") + error.what() + ". Make the run again.");
    }
}

} // namespace layerscope
