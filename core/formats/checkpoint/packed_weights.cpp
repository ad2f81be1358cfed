#include "core/formats/checkpoint/packed_weights.h"

#include "core/base/json_form.h"
#include "core/base/text.h"
#include "core/formats/io/settings_file.h"

#include <filesystem>

namespace layerscope {
namespace {

struct Packing {
    Quantization kind = Quantization::None;
    std::int64_t bits = 4;
    bool nestedScales = false;
};

/// A model of text and images may have them with its text's settings only.
nlohmann::json quantizationSettingsIn(const std::string& config) {
    const nlohmann::json all = settingsIn(config);
    for (const nlohmann::json& part : {all, all.value("text_config", nlohmann::json())}) {
        if (part.contains("quantization_config") && !part.at("quantization_config").empty())
            return part.at("quantization_config");
    }
    return nlohmann::json::object();
}

Packing packingIn(const std::string& config) try {
    const auto settings = quantizationSettingsIn(config);
    const std::string method = lowercase(settings.value("quant_method", ""));
    if (settings.value("load_in_4bit", false))
        return {Quantization::Nf4, 4, settings.value("bnb_4bit_use_double_quant", false)};
    if (settings.value("load_in_8bit", false))
        return {Quantization::Int8, 8};
    if (contains(method, "fp8"))
        return {Quantization::Fp8, 8};
    if (!isOneOf(method, "gptq awq compressed-tensors mxfp4"))
        return {};
    const auto groups = settings.value("config_groups", nlohmann::json::object());
    const auto& weights = groups.empty() ? settings : groups.front().at("weights");
    const auto bits =
        std::clamp<std::int64_t>(weights.value("num_bits", weights.value("bits", weights.value("w_bit", 4))), 1, 8);
    return {bits <= 4                              ? Quantization::Int4
            : weights.value("type", "") == "float" ? Quantization::Fp8
                                                   : Quantization::Int8,
            bits};
} catch (const nlohmann::json::exception&) {
    return {};
}

bool isScale(const Layer& layer, const std::string& name) {
    // bitsandbytes names them as if the weight were a layer.
    return lastName(layer.path) == "weight" || layer.path.ends_with("weight.quant_state") ||
           isOneOf(name, "scales qzeros g_idx SCB weight_format weight_shape weight_g_idx weight_zero_point") ||
           name.ends_with("_scale") || name.ends_with("_scale_inv") || name.ends_with("_scales");
}

/// How many values each of its elements holds; 0 if it is not quantized.
double valuesInElement(const Weight& weight, const Packing& packing) {
    const double ratio = 8.0 * static_cast<double>(elementBytes(weight.spec.dtype)) / static_cast<double>(packing.bits);
    if (isOneOf(weight.name, "qweight weight_packed") || weight.name.ends_with("_blocks"))
        return ratio;
    if (weight.spec.shape.size() < 2)
        return 0;
    if (packing.kind == Quantization::Nf4) // a column of any type
        return weight.name == "weight" && weight.spec.shape.size() == 2 && weight.spec.shape[1] == 1 ? ratio : 0;
    return elementBytes(weight.spec.dtype) == 1 && weight.spec.dtype != DType::Bool ? 1 : 0;
}

bool looksPacked(const Layer& layer) {
    return std::any_of(layer.weights.begin(), layer.weights.end(), [](const Weight& it) {
        return isOneOf(it.name, "qweight weight_packed absmax SCB weight_scale_inv");
    });
}

} // namespace

void readQuantization(Model& model, const std::string& config) {
    const Packing packing = packingIn(config);
    model.quantization = packing.kind;
    model.nestedScales = packing.nestedScales;
    if (model.quantization == Quantization::None && !quantizationSettingsIn(config).empty())
        model.notes.push_back({NoticeCode::PartOfModel,
                               "Its config names a method of quantization that Layerscope does not know. So its "
                               "weights count at full size, unless a forecast is given another quantization."});
}

void unpackWeights(Model& model, const std::string& config) {
    const Packing packing = packingIn(config);
    if (packing.kind == Quantization::None &&
        std::any_of(model.tree.layers().begin(), model.tree.layers().end(), looksPacked))
        model.notes.push_back(
            {NoticeCode::PartOfModel,
             "Its weights look quantized, but no readable config.json beside them names a known method. "
             "So its count of parameters may leave the packed ones out."});
    for (std::size_t place = 0; packing.kind != Quantization::None && place < model.tree.layers().size(); ++place) {
        for (Weight& weight : model.tree.weightsOf(LayerIndex(place))) {
            if (isScale(model.tree.layers()[place], weight.name)) {
                weight.buffer = weight.packed = true;
            } else if (const double values = valuesInElement(weight, packing); values > 0) {
                weight.storedBytes = weight.spec.bytes();
                weight.buffer = false;
                weight.packed = true;
                if (values != 1) // which of its sides is packed depends on the method
                    weight.spec.shape = {std::llround(values * static_cast<double>(weight.spec.elements()))};
                model.quantization = packing.kind;
                model.nestedScales = packing.nestedScales;
            }
        }
    }
}

std::string_view pathInBase(std::string_view adapterPath) {
    constexpr std::string_view wrapper = "base_model.model.";
    return adapterPath.substr(adapterPath.starts_with(wrapper) ? wrapper.size() : 0);
}

void readAdapter(Model& model, const std::string& weightsFile) {
    if (!fileName(weightsFile).starts_with("adapter_model"))
        return;
    const auto settings = settingsIn(std::filesystem::absolute(weightsFile).parent_path() / "adapter_config.json");
    const auto base = settings.value("base_model_name_or_path", nlohmann::json());
    const auto dropout = settings.value("lora_dropout", nlohmann::json());
    Adapter adapter{base.is_string() ? base.get<std::string>() : "",
                    {.rank = 0, .dropout = dropout.is_number() ? std::clamp(dropout.get<double>(), 0.0, 1.0) : 0}};
    std::set<std::string> targets; // the settings may give them as a pattern
    for (const Layer& layer : model.tree.layers()) {
        if (lastName(layer.path) != "lora_A" || layer.weights.empty() || layer.weights[0].spec.shape.size() != 2)
            continue;
        adapter.lora.rank = std::max(adapter.lora.rank, static_cast<int>(layer.weights[0].spec.shape[0]));
        const std::string_view path = pathInBase(parentPath(layer.path));
        const auto number = path.find_last_of("0123456789", path.rfind('.'));
        const bool isInBlock = number != std::string_view::npos && path.substr(number + 1).starts_with('.');
        targets.emplace(isInBlock ? path.substr(number + 2) : path);
    }
    adapter.lora.targets.assign(targets.begin(), targets.end());
    if (const auto alpha = settings.value("lora_alpha", nlohmann::json()); alpha.is_number() && adapter.lora.rank > 0)
        adapter.scale = alpha.get<double>() / adapter.lora.rank;
    if (adapter.lora.rank > 0)
        model.adapter = std::move(adapter);
}

} // namespace layerscope
