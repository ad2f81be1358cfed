#include "core/engine/training/adaptation.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/engine/runtime/tensors.h"
#include "core/model/layers/fine_tuning.h"
#include "core/model/layers/weight_storage.h"

#include <ATen/ops/dropout.h>
#include <ATen/ops/linear.h>
#include <torch/csrc/autograd/custom_function.h>

namespace layerscope {
namespace {

/// The whole matrix exists only during each product, forward and backward.
struct QuantizedProduct : torch::autograd::Function<QuantizedProduct> {
    static at::Tensor unpacked(const at::Tensor& weight, const at::Tensor& like) {
        return weight.to(like.scalar_type(), /*non_blocking=*/false, /*copy=*/true);
    }

    static at::Tensor forward(torch::autograd::AutogradContext* context, const at::Tensor& input,
                              const at::Tensor& weight) {
        context->saved_data["weight"] = weight;
        return at::linear(input, unpacked(weight, input)).tensor_data();
    }

    static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                   const torch::autograd::variable_list& gradients) {
        return {gradients[0].matmul(unpacked(context->saved_data["weight"].toTensor(), gradients[0])), at::Tensor()};
    }
};

} // namespace

Adaptation::Adaptation(LoadedModel& loaded, Quantization quantization, const std::optional<TrainSettings>& training)
    : m_loaded(loaded) {
    const std::optional<Lora> lora = training ? training->lora : std::nullopt;
    const bool quantizes = quantization != Quantization::None;
    if ((quantizes || lora) && (!loaded.device().is_meta() || loaded.model().kind != FileKind::ExportedProgram))
        throw Error("LoRA and quantization need a model that can be exported and runs on shapes alone.");
    const WeightStorage storage(loaded.model(), {.task = ForecastTask{training},
                                                 .quantization = quantization,
                                                 .nestedScales = loaded.settings().nestedScales,
                                                 .quantizationLayout = loaded.settings().quantizationLayout});
    if (quantizes && !storage.quantizesAny())
        throw Error("It has no inner linear layer whose weights could be quantized.");
    const NamedTensors named = loaded.program().parameters();
    std::set<const void*> seen;
    for (const auto& [name, weight] : named) {
        if (!seen.insert(weight.unsafeGetTensorImpl()).second)
            continue;
        m_held.emplace_back(name, weight);
        const auto bytes = storage.bytesOf(name, specOf(weight));
        if (!bytes)
            continue;
        m_freed.add(weight.set_requires_grad(false));
        m_held.back().second = weight.new_empty({*bytes}, at::kByte);
        if (!storage.quantizes(name))
            continue;
        m_layers[weight.unsafeGetTensorImpl()] = {
            true, loaded.model().tree.layers()[loaded.model().tree.find(parentPath(name))].type == "Conv1D"};
    }
    if (lora)
        addAdapters(*lora, {named.begin(), named.end()});
    for (const auto& [name, tensor] : m_held)
        loaded.otherWeights.push_back(tensor);
    if (!m_layers.empty())
        loaded.interventions().linear = std::bind_front(&Adaptation::compute, this);
}

Adaptation::~Adaptation() {
    m_loaded.interventions().linear = nullptr;
    m_loaded.otherWeights.clear();
}

void Adaptation::addAdapters(const Lora& lora, const std::map<std::string, at::Tensor>& parameters) {
    m_dropout = lora.dropout;
    for (const Layer* layer : adaptedLayers(m_loaded.model(), lora)) {
        const at::Tensor& weight = parameters.at(childPath(layer->path, "weight"));
        Linear& linear = m_layers[weight.unsafeGetTensorImpl()];
        linear.turned = layer->type == "Conv1D";
        const auto add = [&](const char* name, at::IntArrayRef sizes) {
            m_held.emplace_back(childPath(layer->path, name), weight.new_empty(sizes, toScalarType(lora.dtype)));
            return m_adapters.emplace_back(m_held.back().second.requires_grad_());
        };
        linear.down = add("lora_A", {lora.rank, weight.size(linear.turned ? 0 : 1)});
        linear.up = add("lora_B", {weight.size(linear.turned ? 1 : 0), lora.rank});
    }
}

at::Tensor Adaptation::compute(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias) const {
    const auto found = m_layers.find(weight.unsafeGetTensorImpl());
    if (found == m_layers.end())
        return {};
    const Linear& linear = found->second;
    const at::Tensor matrix = linear.turned ? weight.t() : weight;
    at::Tensor result = linear.quantized ? QuantizedProduct::apply(input, matrix) : at::linear(input, matrix, bias);
    if (linear.quantized && bias.defined())
        result.add_(bias);
    if (!linear.down.defined())
        return result;
    const at::Tensor wide = input.to(linear.down.scalar_type());
    const at::Tensor change = at::linear(at::linear(at::dropout(wide, m_dropout, true), linear.down), linear.up).mul(2);
    const c10::ScalarType type = result.scalar_type();
    result = result.add(change);
    return result.to(type);
}

} // namespace layerscope
