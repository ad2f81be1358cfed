// What the first steps of a script show of its whole run, for a forecast.
#pragma once

#include "core/model/recording/operator_log.h"
#include "core/model/recording/script.h"

namespace layerscope {

/// When a script lets go of the tensors that a line keeps.
enum class Emptied { Never, EachEpoch, Sometimes };

constexpr auto namesOf(Emptied /*emptied*/) {
    return std::to_array<EnumName>({{"never"}, {"each epoch"}, {"sometimes"}});
}

struct Keeper {
    CodeLine line;
    Emptied emptied = Emptied::Never;
};

/// What is the same on every card. Whatever is unset is unknown.
struct ScriptLoop {
    std::vector<std::string> command;
    std::string folder;
    std::optional<std::int64_t> epochs;
    std::optional<std::int64_t> stepsPerEpoch;
    /// Where it stops after so many steps, in whichever epoch.
    std::optional<std::int64_t> mostSteps;
    int accumulation = 1;
    int ranks = 1;
    bool compiled = false;
    bool tf32 = false;
    /// Of inference. Training has its own.
    MixedPrecision mixedPrecision = MixedPrecision::Off;
    /// For one batch, with all its workers.
    std::optional<double> loaderSeconds;
    int loaderWorkers = 0;
    /// The host waits for the GPU in each step, so it cannot load a batch meanwhile.
    bool readsValues = true;
    /// For generate(): the passes of one call.
    int passes = 1;

    /// The steps that the allocations cover, and what each further one adds on the GPU.
    std::int64_t stepsRun = 0;
    double keptBytesPerStep = 0;
    /// Its file is "" if no line was seen to keep those.
    Keeper keeper;
    /// What to know of how it was made.
    Notices notices;

    double leakBytesPerStep() const { return keeper.emptied == Emptied::Never ? keptBytesPerStep : 0; }
};

struct AllocationEvent {
    /// The index of the event that allocated the block: its own for an allocation.
    std::size_t block = 0;
    /// 0 for a free, and `workspace` for a block whose size depends on the card.
    std::int64_t bytes = 0;

    /// What cuBLAS takes at the first matrix product on a thread.
    static constexpr std::int64_t workspace = -1;
};

using Allocations = std::vector<AllocationEvent>;

struct ScriptSteps {
    ScriptLoop loop;
    /// In the allocations: those whose size is in proportion to the batch.
    std::vector<std::size_t> followBatch;
    /// For generate(): the last pass. The recording's own operator log is of the first.
    std::optional<OperatorLog> laterPass;

    // The simulated GPU reports these. scriptBasis() makes a simulation and the rest of the loop of them.
    Allocations events;
    /// For each step: the bytes at its end, and at its peak.
    std::vector<std::int64_t> heldBytes;
    std::vector<std::int64_t> peakBytes;
    /// What containers of limited length hold at the end.
    std::int64_t boundedBytes = 0;
    std::vector<Keeper> keepers;
    /// Where a shape or a branch has rested on made-up values.
    std::vector<CodeLine> madeUp;
    bool validated = false;
    bool cutShort = false;
};

} // namespace layerscope
