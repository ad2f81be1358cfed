// The libFuzzer target for the readers of traces, snapshots and recorded scripts, and for the analysis of what they
// read.
#include "core/analysis/memory/snapshot_analysis.h"
#include "core/analysis/script_assembler.h"
#include "core/analysis/timeline/span_tallies.h"
#include "core/analysis/timeline/trace_run.h"
#include "core/base/error.h"
#include "core/imports/scripts/script_reader.h"
#include "core/imports/snapshots/snapshot_reader.h"
#include "core/imports/traces/trace_reader.h"

#include <sys/mman.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-identifier-naming): the name is libFuzzer's
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace layerscope;
    static const int input = memfd_create("recording", 0);
    if (ftruncate(input, 0) != 0 || pwrite(input, data, size, 0) < 0)
        std::abort();
    const std::string path = "/proc/self/fd/" + std::to_string(input);
    try {
        if (isScriptRecording(path)) {
            ScriptAssembler assembler(path,
                                      {[](const PackedRecording& /*packed*/) { return Recording(); },
                                       [](const std::string& /*host*/, std::int64_t /*pid*/) { return false; }},
                                      8);
            ScriptReader(path).update([&](ScriptLine line) { assembler.accept(line.process, std::move(line.event)); });
            assembler.run();
        } else if (isSnapshotFile(path)) {
            const Snapshot snapshot = readSnapshot(path);
            stateAt(snapshot, snapshot.devices[0], levelsOf(snapshot.devices[0]).peakMoment());
            snapshotRun(path, snapshot, std::nullopt);
        } else {
            const Run run = traceRun(path, readTrace(path));
            excerptOf(run, *run.timeline, {run.timeline->duration / 4, run.timeline->duration / 2});
        }
    } catch (const Error&) { // any other exception is a finding
    }
    return 0;
}
