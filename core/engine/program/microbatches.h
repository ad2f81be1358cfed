// Splits a batch into chunks, and puts their outputs together again on the device.
#pragma once

#include "core/engine/program/program.h"

namespace layerscope {

struct Chunk {
    std::int64_t start = 0;
    std::int64_t size = 0;
};

/// The last may be shorter. One chunk if `microbatch` is unset or no smaller than the batch.
std::vector<Chunk> chunksOf(std::int64_t batch, std::optional<std::int64_t> microbatch);

/// Views of the chunk's rows in each input that has a row for every sample, and the other inputs as they are.
std::vector<Input> inputsOf(const Chunk& chunk, const std::vector<Input>& inputs);

/// Runs another program chunk by chunk. In any nesting of outputs, tensors with a batch dimension are concatenated, and
/// the others are averaged, weighted by chunk size.
class MicrobatchedProgram : public Program {
public:
    /// Throws Error if the model cannot take the chunks' sizes. `inputs` must be larger than `microbatch`.
    MicrobatchedProgram(Program& whole, const Model& model, const std::vector<Input>& inputs, std::int64_t microbatch);

    /// Finds each output's batch dimension by running a chunk with one more sample and seeing which size changes. A
    /// single shape is ambiguous: [2, 2, 8] may be layers × samples, and at size 1 a squeezed result looks like a
    /// scalar.
    void findSampleDimensions(const std::vector<Input>& inputs, LayerStack& layers);

    std::vector<c10::IValue> arguments(const std::vector<Input>& inputs) const override;
    c10::IValue run(std::vector<c10::IValue> arguments, LayerStack* layers) override;
    std::vector<at::Tensor> weights() const override { return m_whole.weights(); }
    std::vector<std::pair<std::string, at::Tensor>> parameters() const override { return m_whole.parameters(); }
    TrainingMode trainingMode() const override { return m_whole.trainingMode(); }

private:
    Program& m_whole;
    std::vector<Chunk> m_chunks;
    /// The shape of each output tensor for the larger chunk that findSampleDimensions() runs.
    std::vector<Shape> m_largerShapes;
};

} // namespace layerscope
