#include "core/analysis/sampled_layers.h"

#include "core/analysis/model_run.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {
namespace {

/// The name that the collector gives to what torch.compile has generated.
constexpr const char* compiledRegion = "compiled region";

Conditions conditionsOfScript(const RecordedProcess& process, const Model& model, const OperatorLog* operatorLog) {
    TrainingSetup training{.settings = {.mixedPrecision = process.mixedPrecision},
                           .data = "the script's batches",
                           .loss = "the script's loss",
                           .ownOptimizer = lowercase(join(process.about.optimizers, " + "))};
    if (training.ownOptimizer.empty())
        training.ownOptimizer = "no optimizer";
    for (const Layer& layer : model.tree.layers()) {
        for (const Weight& weight : layer.weights)
            training.trainableParams +=
                weight.buffer || weight.frozen || !weight.sharedWith.empty() ? 0 : weight.spec.elements();
    }
    return {.device = process.about.devices.empty() ? Device() : process.about.devices[0],
            .precision = model.savedPrecision(),
            .threads = process.about.threads,
            .inputs = operatorLog ? operatorLog->conditions.inputs : Inputs(),
            .inputSource = InputSource::User,
            .libTorchVersion = process.about.torchVersion,
            .training = process.infers ? std::nullopt : std::optional(training)};
}

/// Puts a notice of compiled regions in place of the one that would name them as operators without a rule.
void explainCompiledRegions(Run& run) {
    const auto& costs = run.layers.at(topRow).costs;
    if (!costs || !costs->uncounted.contains(compiledRegion))
        return;
    if (costs->uncounted.size() == 1)
        std::erase_if(run.notices, [](const Notice& notice) { return notice.code == NoticeCode::Uncounted; });
    run.notices.push_back(
        {NoticeCode::Uncounted,
         "A compiled region is one row, since torch.compile fuses its layers. Its MACs and FLOPs are "
         "those of the library operators that it calls, and leave out the kernels that it generated."});
}

std::string layerTimesText(const RecordedProcess& process, const Device& device) {
    const std::string steps = process.timedSamples == 0 ? "one sampled step, which tracing slowed"
                                                        : fmt::format("{} sampled step{}", process.timedSamples,
                                                                      process.timedSamples == 1 ? "" : "s");
    const char* kind = process.kernelTimes ? "sums of GPU kernels, without the gaps between them"
                       : device.kind == DeviceKind::Cpu
                           ? "those of operators, without Python's time between them"
                           : "the host's, since the profiler has no kernel times for this device";
    return fmt::format("Layers show one batch, from {}. Their times are {}.{}", steps, kind,
                       device.kind == DeviceKind::Cpu ? " Their memory is that of tensors alone." : "");
}

} // namespace

Run sampledLayers(const std::string& file, const RecordedProcess& process, const Recording& recording) {
    const auto model =
        std::make_shared<const Model>(Model{.file = file, .kind = FileKind::Live, .tree = process.model->tree()});
    const Conditions conditions = conditionsOfScript(process, *model, recording.operatorLog.get());
    if (!recording.operatorLog)
        return startedRun(model, conditions);
    OperatorLog operatorLog = *recording.operatorLog;
    operatorLog.conditions = conditions;
    Run run = profileRun(model, operatorLog, recording.timings.get());
    run.recording = process.sample;
    explainCompiledRegions(run);
    std::erase_if(run.notices, [](const Notice& it) { return it.code == NoticeCode::NoisyTimes; }); // of the samples
    run.notices.push_back({NoticeCode::HowSampled, layerTimesText(process, conditions.device)});
    return run;
}

} // namespace layerscope
