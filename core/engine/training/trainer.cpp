#include "core/engine/training/trainer.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/engine/measure/recorder.h"
#include "core/engine/program/autocast.h"
#include "core/engine/runtime/devices.h"
#include "core/engine/runtime/tensors.h"
#include "core/model/layers/input_binding.h"
#include "core/model/layers/training_plan.h"

#include <c10/core/GradMode.h>

namespace layerscope {
namespace {

/// Lists a tied parameter once, and treats it as frozen if any of its names is.
std::vector<at::Tensor> trainableParameters(const LoadedModel& loaded, const std::vector<std::string>& frozenPaths) {
    const auto named = loaded.program().parameters();
    const std::string file = fileName(loaded.model().file);
    const auto frozen = frozenWeights(loaded.model(), frozenPaths);
    std::set<const void*> taken;
    for (const auto& [name, tensor] : named) {
        if (frozen.contains(name))
            taken.insert(tensor.unsafeGetTensorImpl());
    }

    std::vector<at::Tensor> trainable;
    for (const auto& [name, tensor] : named)
        tensor.set_requires_grad(false);
    for (const auto& [name, tensor] : named) {
        if (tensor.is_floating_point() && taken.insert(tensor.unsafeGetTensorImpl()).second)
            trainable.push_back(tensor.set_requires_grad(true));
    }
    if (trainable.empty()) {
        throw Error(file + " has no parameters to train" +
                    (named.empty() ? ". A frozen or quantized module has only constants; save it before that step."
                                   : " once those layers are frozen. Freeze fewer."));
    }
    return trainable;
}

std::vector<at::Tensor> frozenBeside(const Adaptation& adaptation, const Program& program) {
    for (const auto& [name, tensor] : program.parameters())
        tensor.set_requires_grad(false);
    return adaptation.adapters();
}

/// For each of `parameters`, whether it is the table of an embedding layer under any of its names.
std::vector<bool> areEmbeddings(const LoadedModel& loaded, const std::vector<at::Tensor>& parameters) {
    const LayerTree& tree = loaded.model().tree;
    std::set<const void*> tables;
    for (const auto& [name, tensor] : loaded.program().parameters()) {
        const LayerIndex layer = tree.find(parentPath(name));
        if (layer && lastName(name) == "weight" && tree.layers()[layer].type.ends_with("Embedding"))
            tables.insert(tensor.unsafeGetTensorImpl());
    }
    std::vector<bool> found(parameters.size());
    std::transform(parameters.begin(), parameters.end(), found.begin(),
                   [&](const at::Tensor& it) { return tables.contains(it.unsafeGetTensorImpl()); });
    return found;
}

/// Detaches state that a model keeps between calls, or the next backward pass would reach into a freed autograd graph.
void detachState(const Program& program) {
    for (const at::Tensor& tensor : program.weights()) {
        if (!tensor.is_leaf())
            tensor.unsafeGetTensorImpl()->set_autograd_meta(nullptr); // detach_() refuses views
    }
}

} // namespace

Trainer::Trainer(LoadedModel& loaded, const TrainSettings& settings, Use use, Quantization quantization)
    : m_loaded(loaded), m_use(use), m_adaptation(loaded, quantization, settings),
      m_trainable(settings.lora ? frozenBeside(m_adaptation, loaded.program())
                                : trainableParameters(loaded, settings.frozen)),
      m_shards(settings.gpus > 1 ? std::make_unique<Shards>(loaded, m_adaptation.held(), settings) : nullptr),
      m_optimizer(settings.optimizer, m_shards ? m_shards->optimized() : m_trainable,
                  areEmbeddings(loaded, m_trainable)),
      m_loss(loaded.model(), loaded.operatorLog), m_conditions(loaded.operatorLog.conditions),
      m_lowerPrecision(autocastType(settings.mixedPrecision)), m_lossSum(parameters()[0].new_zeros({}, at::kFloat)) {
    TrainingSetup& setup = m_conditions.training.emplace(TrainingSetup{
        .settings = settings,
        .mode = loaded.model().capturedInTraining ? TrainingMode::Faithful : loaded.program().trainingMode(),
        .data = loaded.batches->description(),
        .loss = m_loss.description(loaded.operatorLog.outputs, loaded.batches->target())});
    for (const auto& parameter : parameters())
        setup.trainableParams += parameter.numel();
    loaded.interventions().recomputesBlocks = settings.recompute;
    loaded.interventions().recomputed = false;
}

void Trainer::loadBatch() {
    m_optimizer.dropGradients();
    if (m_shards)
        m_shards->dropGradients();
    m_loaded.inputs.clear();
    m_target.reset();
    m_loaded.inputs = m_loaded.batches->next();
    m_target = m_loaded.batches->target();
}

std::vector<Chunk> Trainer::chunks() const {
    const std::vector<Chunk> ofBatch = chunksOf(batchSizeOf(m_conditions.inputs), m_conditions.microbatch);
    if (m_use == Use::Training)
        return ofBatch;
    // From the second on, microbatches of one size allocate alike. Analysis counts those that are left out here.
    constexpr std::size_t simulated = 3;
    const std::size_t count = ofBatch.size() * m_conditions.training.value().settings.accumulation;
    std::vector<Chunk> first;
    for (std::size_t place = 0; place < std::min(simulated, count); ++place)
        first.push_back(ofBatch[place % ofBatch.size()]);
    if (ofBatch.size() > simulated) // it may be shorter
        first.back() = ofBatch.back();
    return first;
}

void Trainer::step(LayerStack& layers) {
    const c10::AutoGradMode withGradients(true);
    Program& program = m_loaded.program();
    const std::int64_t batch = batchSizeOf(m_conditions.inputs);
    if (m_shards)
        layers.watch(std::bind_front(&Shards::moveTo, m_shards.get()));
    c10::IValue output;
    for (const Chunk& chunk : chunks()) {
        layers.beginLoss();
        auto arguments = program.arguments(inputsOf(chunk, m_loaded.inputs));
        at::Tensor loss;
        {
            const AutocastScope autocast(m_loaded.device().type(), m_lowerPrecision.has_value(), m_lowerPrecision);
            layers.beginForward();
            output = program.run(std::move(arguments), &layers);
            layers.beginLoss();
            // Weighted by the chunk's share of the batch, so that every sample counts equally even if the last chunk is
            // short.
            loss = m_loss.compute(output, chunk, m_target, m_lowerPrecision.has_value())
                       .mul(static_cast<double>(chunk.size) / static_cast<double>(batch));
        }
        if (m_use == Use::Training)
            output = {};
        m_lossSum.add_(loss.detach());
        layers.beginBackward();
        loss.backward();
        if (m_shards)
            m_shards->finishBackward();
        detachState(program);
    }
    layers.beginOptimizer();
    m_optimizer.step();
    ++m_summedSteps;
}

double Trainer::takeMeanLoss() {
    const double mean = copyToHost(m_lossSum).item<double>() / m_summedSteps;
    forgetLoss();
    return mean;
}

void Trainer::forgetLoss() {
    m_lossSum.zero_();
    m_summedSteps = 0;
}

OperatorLog Trainer::recordStep() {
    using Role = Lifetime::Role;
    LifetimeTracker tracker(m_loaded.device());
    const auto track = [&](const std::vector<at::Tensor>& tensors, Role role) {
        for (const auto& tensor : tensors)
            tracker.track(tensor, role);
    };
    OperatorLog operatorLog = m_loaded.startStepTrace(tracker);
    operatorLog.conditions = m_conditions;
    track(m_optimizer.state(), Role::OptimizerState);
    if (m_shards)
        track(m_shards->buckets(), Role::Gradient);
    tracker.track(m_target, Role::Input);
    Recorder(m_loaded.program(), m_loaded.device())
        .recordStep([this](LayerStack& layers) { step(layers); }, tracker, operatorLog);
    track(m_optimizer.state(), Role::OptimizerState);
    for (const auto& parameter : m_optimizer.parameters())
        tracker.track(parameter.grad(), Role::Gradient);
    operatorLog.conditions.training.value().recomputed = m_loaded.interventions().recomputed;
    operatorLog.lifetimes = tracker.lifetimes();
    return operatorLog;
}

} // namespace layerscope
