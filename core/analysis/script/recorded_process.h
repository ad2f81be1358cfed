// All that one process of a recorded script has said so far.
#pragma once

#include "core/analysis/script/step_tally.h"
#include "core/analysis/script/value_tally.h"

namespace layerscope {

struct RecordedProcess {
    explicit RecordedProcess(std::size_t mostRows) : tally(mostRows), calls(mostRows) {}

    void accept(collected::Event event);
    /// Of training, or of inference. A few calls of a model that lead nowhere are only a trial before training.
    bool hasSteps() const {
        return model && (!infers || callCount >= 3 || scriptSteps || (end && end->error.empty() && callCount > 0));
    }
    bool hasTrained() const { return model && !infers; }
    Tallies tallies() const { return (infers ? calls : tally).finished(); }
    /// Of one step, the costliest first.
    std::vector<HostWait> hostWaits() const;
    /// Null if the script does not have it.
    const collected::Habit* habit(std::string_view kind) const;

    collected::About about;
    StepTally tally;
    ValueTally values;
    /// Until it trains, its calls of a model are its steps.
    bool infers = false;
    StepTally calls;
    std::int64_t callCount = 0;
    /// Null until its first backward pass, or its first such call.
    std::shared_ptr<const collected::LiveModel> model;
    /// The operator log of the detailed sample, and the latest timings; empty until there is one.
    PackedRecording sample;
    MixedPrecision mixedPrecision = MixedPrecision::Off;
    int sampledBatch = 0;
    /// Under DataParallel, that of the sampled replica.
    int replicaBatch = 0;
    int loaderWorkers = 0;
    /// Set once a forecast has all its steps.
    std::shared_ptr<const PackedPart> scriptSteps;
    std::optional<collected::Reached> reached;
    bool kernelTimes = false;
    int timedSamples = 0;
    /// Of all timed samples.
    std::vector<HostWait> waits;
    std::vector<collected::Probe> probes;
    std::vector<collected::Released> released;
    collected::Stacks stacks;
    std::vector<collected::HostMemory> hostMemory;
    /// The latest.
    collected::Loader loader;
    std::vector<collected::Habit> habits;
    std::vector<collected::Compile> compiles;
    /// The latest.
    std::optional<MemoryFailure> outOfMemory;
    std::vector<std::string> notes;
    std::optional<std::string> fault;
    std::optional<collected::End> end;
};

} // namespace layerscope
