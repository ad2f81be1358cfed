// How a forecast with quantized weights holds each weight. The worker and the analysis both go by it.
#pragma once

#include "core/model/model.h"
#include "core/model/run_settings.h"

namespace layerscope {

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
    std::set<std::string> m_experts;
    std::set<std::string> m_quantized;
    bool m_widensTheRest = false;
};

/// The same model, whose weights have the bytes that these settings give them.
Model withStoredWeights(Model model, const RunSettings& settings);

} // namespace layerscope
