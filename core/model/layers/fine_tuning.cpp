#include "core/model/layers/fine_tuning.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/model/layers/size_limits.h"

#include <algorithm>

namespace layerscope {
namespace {

/// transformers' Conv1D is a linear layer with its matrix turned.
bool isLinear(const Layer& layer) {
    return (layer.type.ends_with("Linear") || layer.type == "Conv1D") &&
           std::any_of(layer.weights.begin(), layer.weights.end(),
                       [](const Weight& it) { return it.name == "weight" && it.spec.shape.size() == 2; });
}

bool isOutputLayer(const Layer& layer) {
    return isOneOf(lastName(layer.path), "lm_head embed_out proj_out classifier score qa_outputs") ||
           isOneOf(layer.path, "head fc output head.fc cls.predictions.decoder") ||
           !layer.weights[0].sharedWith.empty();
}

bool isNamedBy(const Layer& layer, const std::string& target) {
    return layer.path == target || layer.path.ends_with("." + target) || layer.path.ends_with("." + target + "_proj");
}

[[noreturn]] void rejectTarget(const Model& model, const std::string& target) {
    std::set<std::string> names;
    for (const Layer* layer : innerLinearLayers(model))
        names.emplace(lastName(layer->path));
    throw Error(names.empty() ? "It has no inner linear layer for LoRA to adapt."
                              : "It has no linear layer '" + target +
                                    "' for LoRA. It has: " + shortList({names.begin(), names.end()}, 12) + ".");
}

} // namespace

std::vector<const Layer*> innerLinearLayers(const Model& model) {
    std::vector<const Layer*> layers;
    for (const Layer& layer : model.tree.layers()) {
        if (isLinear(layer) && !isOutputLayer(layer))
            layers.push_back(&layer);
    }
    return layers;
}

std::vector<const Layer*> adaptedLayers(const Model& model, const Lora& lora) {
    const std::vector<const Layer*> inner = innerLinearLayers(model);
    std::set<const Layer*> chosen;
    for (const std::string& target : lora.targets) {
        bool found = target == "all-linear" && !inner.empty();
        if (found)
            chosen.insert(inner.begin(), inner.end());
        for (const Layer& layer : model.tree.layers()) {
            if (isLinear(layer) && isNamedBy(layer, target)) {
                chosen.insert(&layer);
                found = true;
            }
        }
        if (!found)
            rejectTarget(model, target);
    }
    for (const Layer* layer : lora.targets.empty() ? inner : std::vector<const Layer*>()) {
        if (isOneOf(lastName(layer->path),
                    "q_proj v_proj query value q v q_lin v_lin wq wv c_attn query_key_value qkv_proj qkv Wqkv"))
            chosen.insert(layer);
    }
    if (chosen.empty() && inner.empty())
        rejectTarget(model, "");
    return chosen.empty() ? inner : std::vector(chosen.begin(), chosen.end());
}

RunSettings withOwnOptions(RunSettings settings, const Model& model) {
    auto* forecast = std::get_if<ForecastTask>(&settings.task);
    if (forecast && settings.quantization == Quantization::None)
        settings.quantization = model.quantization;
    settings.nestedScales |= settings.quantization == Quantization::Nf4 && model.nestedScales;
    const bool isOwn = forecast && settings.quantization == model.quantization;
    settings.quantizationLayout = isOwn ? model.quantizationLayout : QuantizationLayout();
    if (forecast && forecast->serving && !forecast->serving->cacheType)
        forecast->serving->cacheType = model.quantizationLayout.cacheType;
    if (forecast && forecast->training && !forecast->training->lora && model.adapter)
        forecast->training->lora = model.adapter->lora;
    return settings;
}

void checkOptions(const RunSettings& settings, const Model& model) {
    const TrainSettings training = settings.training().value_or(TrainSettings());
    const bool quantizes = settings.quantization != Quantization::None;
    checkStepSize(settings, model);
    if (settings.as<VerifyTask>())
        return;
    if (!settings.as<ForecastTask>() && (training.optimizer > Optimizer::AdamW || training.lora || quantizes))
        throw Error("LoRA, quantized weights, and fused and 8-bit AdamW can be forecast, but not run.");
    if (settings.training() && quantizes && !training.lora)
        throw Error("Quantized weights cannot be trained. Add LoRA, or forecast inference or serving.");
    if (settings.nestedScales && settings.quantization != Quantization::Nf4)
        throw Error("Only nf4 has scales that can be quantized too.");
    if (training.lora && !training.frozen.empty())
        throw Error("LoRA freezes every layer already, so none can be named as frozen.");
    if (model.kind == FileKind::TorchScript && (training.lora || quantizes))
        throw Error("LoRA and quantization need an exported program or a checkpoint, and this is TorchScript.");
    if (training.gpus == 1 && training.sharding != Sharding::Ddp)
        throw Error(std::string(titleOf(training.sharding)) + " shares the work among GPUs, so it needs two or more.");
    if (settings.serving() && (settings.microbatch || settings.autocast != MixedPrecision::Off))
        throw Error("A server uses neither microbatches nor autocast. Choose the precision of its weights instead.");
}

} // namespace layerscope
