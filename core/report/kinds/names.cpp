#include "core/report/kinds/names.h"

#include "core/base/text.h"
#include "core/report/kinds/kind.h"
#include "core/report/sections/conditions.h"

namespace layerscope {
namespace {

Words unusualSettings(const RunSettings& settings) {
    const TrainSettings training = settings.training().value_or(TrainSettings());
    const int gpus = std::max(training.gpus, settings.serving().value_or(ServeSettings()).gpus);
    Words words;
    const auto addIf = [&](bool condition, std::string_view word) {
        if (condition)
            words.emplace_back(word);
    };
    addIf(settings.precision && !settings.tf32, dtypeName(settings.precision.value_or(DType::Float32)));
    addIf(settings.tf32, "TF32");
    addIf(settings.mixedPrecision() != MixedPrecision::Off,
          std::string(nameOf(settings.mixedPrecision())) + " autocast");
    addIf(settings.quantization != Quantization::None, nameOf(settings.quantization));
    addIf(settings.threads.has_value(), threadsText(settings.threads.value_or(0)));
    addIf(settings.batch.has_value(), "batch " + std::to_string(settings.batch.value_or(0)));
    if (!settings.batch && !settings.inputs.empty())
        addIf(!settings.inputs[0].shape.empty(), shapeText(settings.inputs[0].shape));
    addIf(settings.tokens.has_value(), pluralText(settings.tokens.value_or(0), "token"));
    addIf(settings.microbatch.has_value(), "microbatch " + std::to_string(settings.microbatch.value_or(0)));
    addIf(training.optimizer != TrainSettings().optimizer, titleOf(training.optimizer));
    addIf(training.lora.has_value(), "LoRA");
    addIf(training.recompute, "checkpointing");
    addIf(!training.frozen.empty(), "frozen");
    addIf(gpus > 1, pluralText(gpus, "GPU"));
    addIf(settings.eagerAttention, "eager");
    addIf(settings.engine == Engine::Python && settings.host.empty(), "Python");
    return words;
}

} // namespace

std::string nameFromSettings(const Run& run) {
    const auto kind = kindOf(run);
    Words words = kind->isRunOfModel() && !run.scriptForecast() ? unusualSettings(run.settings) : Words();
    words.insert(words.begin(), kind->shortName());
    return join(words, ", ");
}

std::string runName(const Run& run) {
    if (!run.label.name.empty())
        return run.label.name;
    return nameFromSettings(run) + (run.label.number > 1 ? " #" + std::to_string(run.label.number) : "");
}

std::string fullName(const Run& run) {
    const std::string name = runName(run);
    return !run.origin || name.starts_with(run.subject()) ? (run.origin ? name : run.subject())
                                                          : dotted({run.subject(), name});
}

std::string_view taskWord(const Run& run) {
    switch (run.kind()) {
    case RunKind::Index:
        return "";
    case RunKind::Serving:
        return "serving";
    case RunKind::Log:
        return "training";
    case RunKind::Script:
        return run.script.value().inference ? "inference" : "training";
    case RunKind::Values:
        return "values";
    case RunKind::Tuning:
        return "tuning";
    case RunKind::Snapshot:
        return "snapshot";
    default:
        return run.hasBackward() || run.settings.training() ? "training" : "inference";
    }
}

} // namespace layerscope
