#include "core/engine/measure/loaded_model.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/engine/measure/recorder.h"
#include "core/engine/program/autocast.h"
#include "core/engine/program/autocast_program.h"
#include "core/engine/program/recurrent_weights.h"
#include "core/engine/runtime/devices.h"
#include "core/engine/runtime/task_failure.h"
#include "core/engine/runtime/tensors.h"
#include "core/formats/read_model.h"
#include "core/model/layers/input_binding.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <c10/core/GradMode.h>
#include <torch/version.h>

#include <span>

namespace layerscope {
namespace {

Model prepare(const std::string& file, const RunSettings& settings, const Send& send) {
    send(Progress{"Loading"});
    Model model = readModel(file);
    if (!model.hasGraph())
        throw Error("Cannot run " + fileName(file) +
                    ": it has no graph that can be read. Export it with a current PyTorch.");
    if (settings.threads)
        at::set_num_threads(*settings.threads);
    if (settings.tf32)
        at::globalContext().setAllowTF32CuBLAS(true);
    if (settings.eagerAttention) {
        at::globalContext().setSDPUseFlash(false);
        at::globalContext().setSDPUseMemEfficient(false);
        at::globalContext().setSDPUseCuDNN(false);
    }
    if (settings.device != "meta")
        countCpuMemory();
    return model;
}

Device deviceFor(const Model& model, const RunSettings& settings) {
    if (settings.onShapesAlone() && settings.device == "meta")
        return {"meta", "shapes alone", DeviceKind::Meta};
    const auto lower = autocastType(settings.mixedPrecision());
    return preparedFor(selectDevice(settings.device),
                       lower ? toDType(*lower) : settings.precision.value_or(model.savedPrecision()));
}

} // namespace

LoadedModel::LoadedModel(const std::string& file, const RunSettings& settings, const Send& send)
    : m_settings(settings), m_model(prepare(file, settings, send)), m_device(deviceFor(m_model, settings)),
      m_settled(m_device.kind == DeviceKind::Cpu || m_device.kind == DeviceKind::Meta
                    ? std::nullopt
                    : settleOnCpu(file, m_model, settings)),
      m_placement(m_model, c10::Device(m_device.id), settings.precision, settings.mixedPrecision()),
      m_program(settings.training() ? loadProgram(m_model, m_placement, Purpose::Training)
                                    : underAutocast(loadProgram(m_model, m_placement, Purpose::Inference), device(),
                                                    settings.autocast)) {
    const c10::NoGradGuard noGrad;
    send(Progress{settings.training() ? "Trying the input" : "Counting"});
    seedGenerators(device()); // for dropout
    if (m_settled) {
        record(m_settled->given, m_settled->fill);
        return;
    }
    const std::vector<Inputs> choices = inputsToTry(m_model, settings);
    try {
        recordWithValidIndices(choices[0]);
    } catch (const TaskFailure& first) {
        if (!first.failure.isInModel())
            throw;
        for (const auto& guess : std::span(choices).subspan(1)) {
            try {
                recordWithValidIndices(guess);
                return;
            } catch (const TaskFailure&) {
                send(Progress{"Trying another input size"});
            }
        }
        throw; // report the failure of the first, likeliest guess
    }
}

std::optional<LoadedModel::Choice> LoadedModel::settleOnCpu(const std::string& file, const Model& model,
                                                            const RunSettings& settings) {
    const InputPlan plan = planInputs(model, inputsToTry(model, settings)[0], settings.batch);
    if (!shouldSettleOnCpu(model, settings.inputs, plan))
        return std::nullopt;
    const RunSettings trial{.task = settings.training() ? Task(TrainTask()) : Task(),
                            .inputs = settings.inputs,
                            .batch = static_cast<int>(smallestBatch(model, plan))};
    try {
        const LoadedModel onCpu(file, trial, [](const Message& /*progress*/) {});
        return Choice{onCpu.m_given, onCpu.m_fill};
    } catch (const std::exception&) {
        if (currentFailure().kind == FailureKind::BadIndex)
            throw;
        return std::nullopt; // the CPU may lack a kernel, or the memory
    }
}

void LoadedModel::recordWithValidIndices(const Inputs& given) {
    try {
        record(given, IntegerFill::Ones);
    } catch (const TaskFailure& failed) {
        if (failed.failure.kind != FailureKind::BadIndex)
            throw;
        record(given, IntegerFill::Zeros);
    }
}

void LoadedModel::record(const Inputs& given, IntegerFill fill) {
    inputs.clear();
    batches = std::make_unique<Batches>(planInputs(m_model, given, m_settings.batch), m_placement, fill);
    inputs = batches->next();
    m_program->arguments(inputs); // a mismatch here is no fault of a layer
    splitInto(m_settings.microbatch);
    m_given = given;
    m_fill = fill;
    operatorLog = {.conditions = conditions()};

    const auto located = [this](const Place& place, const std::optional<Operation>& operation) {
        Failure failure = currentFailure();
        failure.place = place;
        failure.operation = operation;
        failure.inputs = operatorLog.conditions.inputs;
        return TaskFailure(std::move(failure));
    };
    if (LayerStack layers; m_microbatched) {
        try {
            m_microbatched->findSampleDimensions(inputs, layers);
        } catch (const std::exception&) {
            throw located(layers.place(), std::nullopt);
        }
    }
    flattenRecurrentWeights(*m_program, inputs, device());
    Recorder recorder(batchProgram(), device());

    try {
        passMilliseconds = timeOnDevice(device(), [&] { recorder.record(inputs, operatorLog); });
    } catch (const std::exception&) {
        throw located(recorder.place(), recorder.failedOperation());
    }
}

void LoadedModel::splitInto(std::optional<std::int64_t> microbatch) {
    const bool splits = microbatch && *microbatch < batchSizeOf(specsOf(inputs));
    m_microbatched = splits ? std::make_unique<MicrobatchedProgram>(*m_program, m_model, inputs, *microbatch) : nullptr;
}

void LoadedModel::resize(std::optional<std::int64_t> batch, std::optional<std::int64_t> microbatch,
                         std::optional<std::int64_t> tokens) {
    inputs.clear();
    const Inputs given = tokens ? withTokens(m_model, m_given, *tokens) : m_given;
    batches = std::make_unique<Batches>(planInputs(m_model, given, batch), m_placement, m_fill);
    inputs = batches->next();
    splitInto(microbatch);
    operatorLog.conditions.inputs = specsOf(inputs);
    operatorLog.conditions.microbatch = m_microbatched ? microbatch : std::nullopt;
    const c10::NoGradGuard noGrad;
    if (LayerStack layers; m_microbatched)
        m_microbatched->findSampleDimensions(inputs, layers);
}

OperatorLog LoadedModel::startStepTrace(LifetimeTracker& tracker) const {
    for (const auto& weight : m_program->weights())
        tracker.track(weight, Lifetime::Role::Weight);
    for (const auto& weight : otherWeights)
        tracker.track(weight, Lifetime::Role::Weight);
    for (const auto& input : inputs) {
        for (const auto& tensor : tensorsIn(input.value))
            tracker.track(tensor, Lifetime::Role::Input);
    }
    OperatorLog step{
        .conditions = operatorLog.conditions, .inputs = operatorLog.inputs, .outputs = operatorLog.outputs};
    for (auto* uses : {&step.inputs, &step.outputs}) {
        for (auto& use : *uses)
            use.id = 0; // the ids belong to another pass
    }
    return step;
}

double LoadedModel::timeInputMove() const {
    const double before = m_placement.moveMilliseconds();
    batches->next();
    return m_placement.moveMilliseconds() - before;
}

Conditions LoadedModel::conditions() const {
    return {.device = m_device,
            .precision = m_settings.precision.value_or(m_model.savedPrecision()),
            .converted = m_placement.converts(),
            .threads = at::get_num_threads(),
            .inputs = specsOf(inputs),
            .inputSource = m_settings.inputs.empty() ? m_model.signature.source : InputSource::User,
            .libTorchVersion = TORCH_VERSION,
            .microbatch = m_microbatched ? m_settings.microbatch : std::nullopt};
}

} // namespace layerscope
