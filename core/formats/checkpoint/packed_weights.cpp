#include "core/formats/checkpoint/packed_weights.h"

#include "core/base/json_form.h"
#include "core/base/text.h"
#include "core/formats/checkpoint/packing.h"
#include "core/formats/io/settings_file.h"

#include <filesystem>

namespace layerscope {
namespace {

bool isScale(const Layer& layer, const std::string& name) {
    // bitsandbytes names them as if the weight were a layer.
    return lastName(layer.path) == "weight" || layer.path.ends_with("weight.quant_state") ||
           isOneOf(name, "scales qzeros g_idx SCB weight_format weight_shape weight_g_idx weight_zero_point") ||
           name.ends_with("_scale") || name.ends_with("_scale_inv") || name.ends_with("_scales") ||
           name.ends_with("_scale_2");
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
    if (packing.bits == 4 && weight.spec.dtype == DType::UInt8) // Model Optimizer keeps the name of the weight
        return ratio;
    return elementBytes(weight.spec.dtype) == 1 && weight.spec.dtype != DType::Bool ? 1 : 0;
}

bool looksPacked(const Layer& layer) {
    return std::any_of(layer.weights.begin(), layer.weights.end(), [](const Weight& it) {
        return isOneOf(it.name, "qweight weight_packed absmax SCB weight_scale_inv");
    });
}

void takeLayout(Model& model, const Packing& packing, const std::string& config) {
    model.quantizationLayout = packing.layout;
    if (!packing.file.empty() && packing.file != config)
        model.sources.push_back(sourceAt(packing.file));
}

} // namespace

void readQuantization(Model& model, const std::string& config) {
    const Packing packing = packingOf(config);
    model.quantization = packing.kind;
    model.nestedScales = packing.nestedScales;
    takeLayout(model, packing, config);
    if (model.quantization == Quantization::None && !packing.file.empty())
        model.notes.push_back({NoticeCode::PartOfModel,
                               "Its " + fileName(packing.file) +
                                   " names no quantization of weights that Layerscope knows. So its "
                                   "weights count at full size, unless a forecast is given another quantization."});
}

void unpackWeights(Model& model, const std::string& config) {
    const Packing packing = packingOf(config);
    takeLayout(model, packing, config);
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
            } else if (weight.name == "weight" && weight.spec.shape.size() == 2) { // its settings need not list it
                model.quantizationLayout.skipped.push_back(model.tree.layers()[place].path);
            }
        }
    }
    if (model.quantization == Quantization::None) // none of its weights is packed
        model.quantizationLayout.skipped.clear();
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
