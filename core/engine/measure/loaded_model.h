// A model on its device, with inputs that it is known to run on: where both profiling and training start.
#pragma once

#include "core/engine/measure/lifetime_tracker.h"
#include "core/engine/program/microbatches.h"
#include "core/protocol/messages.h"

namespace layerscope {

class LoadedModel {
public:
    /// Loads the file and records one pass without gradients, going through the guesses if the inputs are guessed.
    /// Throws Error, or TaskFailure with the layer that failed.
    LoadedModel(const std::string& file, const RunSettings& settings, const Send& send);

    const Model& model() const { return m_model; }
    const RunSettings& settings() const { return m_settings; }
    c10::Device device() const { return m_placement.device(); }
    /// The program that runs one microbatch at a time.
    Program& program() const { return *m_program; }
    /// The program that takes whole batches, and splits them into microbatches if the settings say so.
    Program& batchProgram() const { return m_microbatched ? *m_microbatched : *m_program; }

    Interventions& interventions() const { return m_placement.interventions(); }

    /// Switches to these sizes, and replaces `inputs` with such a batch. Without `tokens`, the length is the first one.
    void resize(std::optional<std::int64_t> batch, std::optional<std::int64_t> microbatch,
                std::optional<std::int64_t> tokens = std::nullopt);

    /// Registers the weights and `inputs` with `tracker`, and returns an operator log for a training step to fill in.
    OperatorLog startStepTrace(LifetimeTracker& tracker) const;

    double weightMoveMilliseconds() const { return m_weightMoveMilliseconds; }
    /// Makes one more batch, and returns how long its copy to the device took.
    double timeInputMove() const;

    /// The inputs of the recorded pass. Training clears them, so that they are not counted as memory in use.
    std::vector<Input> inputs;
    /// Weights that the program does not know of: adapters, and quantized or sharded forms of its own.
    std::vector<at::Tensor> otherWeights;
    std::unique_ptr<Batches> batches;
    OperatorLog operatorLog;
    /// How long the recorded pass took.
    double passMilliseconds = 0;

private:
    /// Inputs as the user gave them or as guessed, and what their made-up integers are filled with.
    struct Choice {
        Inputs given;
        IntegerFill fill = IntegerFill::Ones;
    };

    /// Unset if there is no need to try the inputs on the CPU first, or if the CPU cannot tell.
    static std::optional<Choice> settleOnCpu(const std::string& file, const Model& model, const RunSettings& settings);
    void recordWithValidIndices(const Inputs& given);
    void record(const Inputs& given, IntegerFill fill);
    void splitInto(std::optional<std::int64_t> microbatch);
    Conditions conditions() const;

    const RunSettings m_settings;
    const Model m_model;
    const Device m_device;
    const std::optional<Choice> m_settled;
    const Placement m_placement;
    const std::unique_ptr<Program> m_program;
    const double m_weightMoveMilliseconds = m_placement.moveMilliseconds();
    std::unique_ptr<MicrobatchedProgram> m_microbatched;
    /// What the recorded pass ran with.
    Inputs m_given;
    IntegerFill m_fill = IntegerFill::Ones;
};

} // namespace layerscope
