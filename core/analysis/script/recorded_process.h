// All that one process of a recorded script has said so far.
#pragma once

#include "core/analysis/script/step_tally.h"

#include <set>

namespace layerscope {

struct RecordedProcess {
    explicit RecordedProcess(std::size_t mostRows) : tally(mostRows) {}

    void accept(collected::Event event);
    bool hasTrained() const { return model != nullptr; }
    /// Of one step, the costliest first.
    std::vector<HostWait> hostWaits() const;

    collected::About about;
    StepTally tally;
    /// Null until its first backward pass.
    std::shared_ptr<const collected::LiveModel> model;
    /// The operator log of the detailed sample, and the latest timings; empty until there is one.
    PackedRecording sample;
    MixedPrecision mixedPrecision = MixedPrecision::Off;
    int sampledBatch = 0;
    bool kernelTimes = false;
    int timedSamples = 0;
    /// Of all timed samples.
    std::vector<HostWait> waits;
    std::vector<collected::Probe> probes;
    std::set<CodeLine> released;
    /// The latest.
    std::optional<MemoryFailure> outOfMemory;
    std::vector<std::string> notes;
    std::optional<std::string> fault;
    std::optional<collected::End> end;
};

} // namespace layerscope
