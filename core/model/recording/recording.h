// What happened in a run, raw. Every figure is made from it, so a new analysis or another card needs no new run.
#pragma once

#include "core/model/recording/script_steps.h"

#include <memory>

namespace layerscope {

/// What a simulation is to run.
struct Plan {
    std::int64_t batch = 1;
    std::optional<std::int64_t> microbatch;
    /// Unset for inference.
    std::optional<TrainSettings> training;
    /// Its operators are wanted too, to forecast its time.
    bool traced = false;
    /// Unset for the length that the run was asked for.
    std::optional<std::int64_t> tokens;
    Quantization quantization = Quantization::None;

    Plan atBatch(std::int64_t size) const {
        Plan other = *this;
        other.batch = size;
        return other;
    }
    bool operator==(const Plan&) const = default;
};

/// What a GPU would allocate and free in a few steps. It is the same on every card.
struct Simulation {
    Plan plan;
    Allocations events;
    /// Why the model does not run with this plan; "" if it does.
    std::string failure;
    /// Whether it was refused before it ran, in which case `failure` also says what to do.
    bool refused = false;
    /// Set if the plan asks for it.
    std::optional<OperatorLog> operatorLog;
};

/// What a forecast may vary, which only the loaded graph can tell.
struct PlanLimits {
    /// The largest batch that the graph takes.
    std::int64_t largestBatch = 1;
    /// Why it takes no other batch size than its own; "" if it does.
    std::string fixedBecause;
    /// The parameters' dotted names, in the graph's order.
    std::vector<std::string> parameters;
    /// The longest text that the graph takes; 0 if it takes only its own, or none.
    std::int64_t largestTokens = 0;
    /// Whether it can be given adapters and quantized weights.
    bool adaptable = false;
};

/// Each part is immutable, so the stages of a run share them. Training records one step however long it runs, and its
/// epochs are in the run's history.
struct Recording {
    /// Of one pass or training step; null until that has run.
    std::shared_ptr<const OperatorLog> operatorLog;
    /// Null until the timed passes have ended.
    std::shared_ptr<const Timings> timings;
    std::vector<BatchTimings> sweep;
    /// Only a forecast has simulations. The first is of the plan that was asked for.
    std::vector<std::shared_ptr<const Simulation>> simulations;
    std::optional<PlanLimits> limits;
    /// Null unless it is of a script's forecast.
    std::shared_ptr<const ScriptSteps> script;
};

/// One part of a Recording as runs keep it, in memory and on disk: a message of the protocol, compressed.
struct PackedPart {
    /// Before compression.
    std::int64_t bytes = 0;
    std::string zlib;
};

/// Empty for a run that has none.
using PackedRecording = std::vector<std::shared_ptr<const PackedPart>>;

} // namespace layerscope
