#include "core/model/layers/weight_storage.h"

#include "core/base/text.h"
#include "core/model/layers/fine_tuning.h"
#include "core/model/layers/skipped_layers.h"

namespace layerscope {

WeightStorage::WeightStorage(const Model& model, const RunSettings& settings)
    : m_kind(settings.quantization), m_nestedScales(settings.nestedScales),
      m_groupSize(settings.quantizationLayout.groupSize) {
    if (m_kind == Quantization::None)
        return;
    m_experts = stackedExperts(model);
    if (m_kind != Quantization::Mxfp4 || m_experts.empty()) // transformers and vLLM have mxfp4 only for experts
        m_quantized = quantizableMatrices(model);
    // In transformers, bitsandbytes takes the place of linear layers only.
    const bool isBitsAndBytes = (m_kind == Quantization::Nf4 || m_kind == Quantization::Int8) && !settings.serving();
    if (!isBitsAndBytes)
        m_quantized.insert(m_experts.begin(), m_experts.end());
    const SkippedLayers skipped(settings.quantizationLayout);
    std::erase_if(m_quantized, [&](const std::string& name) { return skipped.has(name); });
    // As peft's prepare_model_for_kbit_training does. FSDP needs one dtype, so its recipes leave that call out.
    const auto training = settings.training();
    m_widensTheRest = isBitsAndBytes && training && training->sharding != Sharding::Fsdp;
}

std::optional<std::int64_t> WeightStorage::bytesOf(const std::string& name, const TensorSpec& parameter) const {
    if (quantizes(name))
        return quantizedBytes(parameter, m_kind, m_nestedScales, m_groupSize);
    if (m_widensTheRest && isPrecision(parameter.dtype) && elementBytes(parameter.dtype) == 2 &&
        !m_experts.contains(name))
        return parameter.elements() * elementBytes(DType::Float32);
    return std::nullopt;
}

Model withStoredWeights(Model model, const RunSettings& settings) {
    const WeightStorage storage(model, settings);
    for (std::size_t place = 0; place < model.tree.layers().size(); ++place) {
        for (Weight& weight : model.tree.weightsOf(LayerIndex(place))) {
            if (weight.packed || weight.buffer)
                continue;
            TensorSpec spec = weight.spec;
            spec.dtype = isPrecision(spec.dtype) ? settings.precision.value_or(spec.dtype) : spec.dtype;
            if (const auto bytes = storage.bytesOf(childPath(model.tree.layers()[place].path, weight.name), spec)) {
                weight.storedBytes = bytes;
                weight.packed = true;
            }
        }
    }
    return model;
}

Quantization torchQuantization(const Model& model) {
    for (const Layer& layer : model.tree.layers()) {
        for (const Weight& weight : layer.weights) {
            if (isQuantized(weight.spec.dtype))
                return weight.spec.dtype == DType::QUInt4x2 ? Quantization::Int4 : Quantization::Int8;
        }
    }
    return Quantization::None;
}

std::set<std::string> quantizableMatrices(const Model& model) {
    std::set<std::string> names;
    for (const Layer* layer : innerLinearLayers(model))
        names.insert(childPath(layer->path, "weight"));
    return names;
}

std::set<std::string> stackedExperts(const Model& model) {
    std::set<std::string> names;
    for (const Layer& layer : model.tree.layers()) {
        for (const Weight& weight : layer.weights) {
            if (layer.type.ends_with("Experts") && weight.spec.shape.size() == 3)
                names.insert(childPath(layer.path, weight.name));
        }
    }
    return names;
}

std::int64_t heldBytes(const Weight& weight, std::optional<DType> convertedTo) {
    return !weight.packed && convertedTo && isPrecision(weight.spec.dtype)
               ? weight.spec.elements() * elementBytes(*convertedTo)
               : weight.storedBytes.value_or(weight.spec.bytes());
}

} // namespace layerscope
