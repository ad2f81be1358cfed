// One training step after another: forward, loss and backward for each chunk of a batch, then the optimizer.
#pragma once

#include "core/engine/measure/loaded_model.h"
#include "core/engine/training/adaptation.h"
#include "core/engine/training/loss.h"
#include "core/engine/training/optimizer.h"
#include "core/engine/training/shards.h"

namespace layerscope {

class Trainer {
public:
    /// A simulation keeps the output through the step, as `output = model(x)` does in most loops.
    enum class Use { Training, Simulation };

    /// Throws Error if a path to freeze is not in the model, or if nothing is left to train.
    Trainer(LoadedModel& loaded, const TrainSettings& settings, Use use = Use::Training,
            Quantization quantization = Quantization::None);

    /// Frees the last step's gradients and batch, and puts the next batch on the device.
    void loadBatch();
    /// Trains on the batch from loadBatch(), without waiting for the device.
    void step(LayerStack& layers);
    /// The mean loss over the steps since the last call. This is training's only copy to the host.
    double takeMeanLoss();
    void forgetLoss();

    /// Like step(), but records the operators and the lifetimes of the tensors.
    OperatorLog recordStep();

    const Conditions& conditions() const { return m_conditions; }
    const std::vector<at::Tensor>& parameters() const { return m_trainable; }

private:
    /// The passes of one step.
    std::vector<Chunk> chunks() const;
    LoadedModel& m_loaded;
    Use m_use;
    const Adaptation m_adaptation;
    const std::vector<at::Tensor> m_trainable;
    /// Null on one GPU.
    const std::unique_ptr<Shards> m_shards;
    ParameterOptimizer m_optimizer;
    Loss m_loss;
    Conditions m_conditions;
    std::optional<c10::ScalarType> m_lowerPrecision;
    at::Tensor m_target;
    at::Tensor m_lossSum;
    int m_summedSteps = 0;
};

} // namespace layerscope
