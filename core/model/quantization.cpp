#include "core/model/quantization.h"

#include "core/base/text.h"
#include "core/model/fine_tuning.h"

namespace layerscope {

int bitsOf(Quantization kind) {
    return kind == Quantization::Nf4 || kind == Quantization::Int4 ? 4 : 8;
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

std::int64_t quantizedBytes(const TensorSpec& weight, Quantization kind, bool nestedScales) {
    const std::int64_t count = weight.elements();
    switch (kind) {
    case Quantization::Nf4: // a float for each 64; or if nested a byte, and a float for each 256 of those
        return (count + 1) / 2 + (nestedScales ? count / 64 + count / (64 * 256) * 4 : count / 64 * 4);
    case Quantization::Int4: // a 16-bit scale and a 4-bit zero for each 128
        return (count + 1) / 2 + count * 5 / 256;
    default: // a float for each row
        return count + 4 * (count / std::max<std::int64_t>(1, weight.shape.back()));
    }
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
