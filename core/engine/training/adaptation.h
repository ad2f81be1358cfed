// LoRA and quantized weights, for a simulation on shapes alone.
#pragma once

#include "core/engine/measure/loaded_model.h"
#include "core/engine/training/freed_storages.h"

namespace layerscope {

/// While it exists, the model's linear layers compute as peft's and bitsandbytes' do.
class Adaptation {
public:
    /// Throws Error if the model has no layers for them, or needs real values.
    Adaptation(LoadedModel& loaded, Quantization quantization, const std::optional<TrainSettings>& training);
    ~Adaptation();
    Adaptation(const Adaptation&) = delete;
    Adaptation& operator=(const Adaptation&) = delete;

    /// Each parameter once, in the form that it is held in, and then the adapters.
    const NamedTensors& held() const { return m_held; }
    /// Empty without LoRA.
    const std::vector<at::Tensor>& adapters() const { return m_adapters; }

private:
    struct Linear {
        bool quantized = false;
        /// Its matrix is inputs × outputs.
        bool turned = false;
        at::Tensor down;
        at::Tensor up;
    };

    void addAdapters(const Lora& lora, const std::map<std::string, at::Tensor>& parameters);
    at::Tensor compute(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias) const;

    LoadedModel& m_loaded;
    FreedStorages m_freed;
    NamedTensors m_held;
    std::vector<at::Tensor> m_adapters;
    /// By their weights.
    std::unordered_map<const void*, Linear> m_layers;
    double m_dropout = 0;
};

} // namespace layerscope
