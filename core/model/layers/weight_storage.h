// How each weight is held, in its file and in a forecast with quantized weights. The worker and the analysis both go by
// it.
#pragma once

#include "core/model/layers/model.h"
#include "core/model/settings/run_settings.h"

#include <set>

namespace layerscope {

/// How torch.ao.quantization has stored the model's weights: Int8 or Int4 if it has quantized any; else None.
Quantization torchQuantization(const Model& model);

/// The dotted names of the matrices of its linear layers, but for the one that gives its output.
std::set<std::string> quantizableMatrices(const Model& model);

/// The dotted names of the weights that each hold all the experts of a layer.
std::set<std::string> stackedExperts(const Model& model);

/// What a weight takes on a device. One that was quantized in its file stays as it is there.
std::int64_t heldBytes(const Weight& weight, std::optional<DType> convertedTo);

/// Follows the software that does each task: transformers with peft and bitsandbytes, or vLLM for serving.
class WeightStorage {
public:
    WeightStorage(const Model& model, const RunSettings& settings);

    bool quantizes(const std::string& name) const { return m_quantized.contains(name); }
    bool quantizesAny() const { return !m_quantized.empty(); }
    /// Of the parameter of that dotted name, in the precision of the run. Unset if it is held as it is.
    std::optional<std::int64_t> bytesOf(const std::string& name, const TensorSpec& parameter) const;

private:
    Quantization m_kind;
    bool m_nestedScales;
    std::optional<std::int64_t> m_groupSize;
    std::set<std::string> m_experts;
    std::set<std::string> m_quantized;
    bool m_widensTheRest = false;
};

/// The same model, whose weights have the bytes that these settings give them.
Model withStoredWeights(Model model, const RunSettings& settings);

} // namespace layerscope
