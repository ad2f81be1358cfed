#include "core/formats/checkpoint/packing.h"

#include "core/base/json_form.h"
#include "core/base/text.h"
#include "core/formats/io/settings_file.h"

#include <algorithm>
#include <array>
#include <filesystem>

namespace layerscope {
namespace {

struct QuantizerSettings {
    std::string_view file;
    /// A JSON pointer.
    std::string_view place;
    /// For settings that name none.
    std::string_view method;
};

/// The first that exists holds.
constexpr auto quantizerSettings = std::to_array<QuantizerSettings>({
    {"", "/quantization_config"},
    {"", "/text_config/quantization_config"},
    {"", "/llm_config/quantization_config"},
    {"", "/language_config/quantization_config"},
    {"", "/thinker_config/quantization_config"},
    {"", "/compression_config", "compressed-tensors"},
    {"hf_quant_config.json", "/quantization", "modelopt"},
    {"quantize_config.json", "", "gptq"},
    {"quant_config.json", "", "awq"},
    {"quantization_config.json", ""},
});

struct QuantizerMethod {
    /// A part of its name. The first row that has one holds.
    std::string_view word;
    Quantization kind;
};

/// Those whose name says all. The later ones are algorithms of NVIDIA's Model Optimizer.
constexpr auto quantizerMethods = std::to_array<QuantizerMethod>({
    {"mxfp4", Quantization::Mxfp4},
    {"nvfp4", Quantization::Nvfp4},
    {"fp8", Quantization::Fp8},
    {"eetq", Quantization::Int8},
    {"w4a", Quantization::Int4},
    {"int4", Quantization::Int4},
    {"w8a", Quantization::Int8},
    {"int8", Quantization::Int8},
});

/// Under the first of those keys that is set; else null.
nlohmann::json firstSetting(const nlohmann::json& settings, std::string_view keys) {
    for (const std::string_view key : split(keys, ' ')) {
        if (const auto found = settings.find(key); found != settings.end() && !found->is_null())
            return *found;
    }
    return {};
}

std::string wordIn(const nlohmann::json& settings, std::string_view keys) {
    const nlohmann::json value = firstSetting(settings, keys);
    return value.is_string() ? lowercase(value.get<std::string>()) : "";
}

std::optional<std::int64_t> numberIn(const nlohmann::json& settings, std::string_view keys) {
    const nlohmann::json value = firstSetting(settings, keys);
    constexpr double largest = 1 << 20;
    if (!value.is_number() || value.get<double>() < 1 || value.get<double>() > largest)
        return std::nullopt;
    return value.get<std::int64_t>();
}

/// compressed-tensors and Quark have them further in.
nlohmann::json weightSettingsIn(const nlohmann::json& settings) {
    const nlohmann::json groups = firstSetting(settings, "config_groups");
    const nlohmann::json outer = groups.empty() ? firstSetting(settings, "global_quant_config") : groups.front();
    const nlohmann::json weights = firstSetting(outer, "weights weight");
    return weights.is_object() ? weights : settings;
}

std::optional<std::int64_t> groupSizeIn(const nlohmann::json& weights, const std::string& algorithm) {
    if (const auto block = firstSetting(weights, "weight_block_size block_structure");
        block.is_array() && block.size() == 2) {
        const nlohmann::json sides{{"rows", block[0]}, {"columns", block[1]}};
        return numberIn(sides, "rows").value_or(1) * numberIn(sides, "columns").value_or(1);
    }
    if (algorithm == "fp8" || isOneOf(wordIn(weights, "strategy qscheme"), "tensor per_tensor"))
        return 0;
    return numberIn(weights, "group_size q_group_size");
}

QuantizationLayout layoutIn(const nlohmann::json& settings) {
    QuantizationLayout layout{groupSizeIn(weightSettingsIn(settings), wordIn(settings, "quant_algo"))};
    for (const nlohmann::json& name : firstSetting(
             settings, "modules_to_not_convert ignore ignored_layers exclude_modules exclude llm_int8_skip_modules")) {
        constexpr std::size_t longest = 300;
        if (name.is_string() && name.get<std::string>().size() <= longest)
            layout.skipped.push_back(name.get<std::string>());
    }
    if (wordIn(settings, "kv_cache_quant_algo kv_cache_scheme") == "fp8" ||
        numberIn(firstSetting(settings, "kv_cache_scheme"), "num_bits") == 8)
        layout.cacheType = DType::Float8E4M3FN;
    return layout;
}

Packing packingNamedBy(const nlohmann::json& settings, std::string_view usualMethod) {
    if (firstSetting(settings, "load_in_4bit _load_in_4bit") == true)
        return {Quantization::Nf4, 4, firstSetting(settings, "bnb_4bit_use_double_quant") == true};
    if (firstSetting(settings, "load_in_8bit _load_in_8bit") == true)
        return {Quantization::Int8, 8};
    const nlohmann::json weights = weightSettingsIn(settings);
    std::string method = wordIn(settings, "quant_algo quant_method");
    if (method == "quark")
        method = wordIn(weights, "dtype") == "fp4" ? "mxfp4" : wordIn(weights, "dtype");
    for (const auto& [word, kind] : quantizerMethods) {
        if (contains(method, word))
            return {kind, bitsOf(kind)};
    }
    if (!isOneOf(method.empty() ? usualMethod : method, "gptq awq auto-round compressed-tensors"))
        return {};
    const auto bits = numberIn(weights, "num_bits bits w_bit");
    if (!bits && settings.contains("config_groups")) // it is only sparse, or only its cache is quantized
        return {};
    const bool isFloat = wordIn(weights, "type") == "float";
    if (bits.value_or(4) > 4)
        return {isFloat ? Quantization::Fp8 : Quantization::Int8, std::min<std::int64_t>(bits.value_or(8), 8)};
    const Quantization floats = numberIn(weights, "group_size") == 32 ? Quantization::Mxfp4 : Quantization::Nvfp4;
    return {isFloat ? floats : Quantization::Int4, bits.value_or(4)};
}

} // namespace

Packing packingOf(const std::string& config) {
    const nlohmann::json own = settingsIn(config);
    for (const auto& [name, place, method] : quantizerSettings) {
        const std::string file = name.empty() ? config : (std::filesystem::path(config).parent_path() / name).string();
        const nlohmann::json all = name.empty() ? own : settingsIn(file);
        const nlohmann::json::json_pointer pointer{std::string(place)};
        if (!all.contains(pointer) || !all.at(pointer).is_object() || all.at(pointer).empty())
            continue;
        Packing packing = packingNamedBy(all.at(pointer), method);
        packing.layout = layoutIn(all.at(pointer));
        packing.file = file;
        return packing;
    }
    return {};
}

} // namespace layerscope
