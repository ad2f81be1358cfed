#include "core/formats/checkpoint/buffer_names.h"

#include "core/base/text.h"

#include <array>

namespace layerscope {
namespace {

/// A name with this ending is a buffer if the same name with the other ending is there too.
struct Companion {
    std::string_view ending;
    std::string_view otherEnding;
};

constexpr auto companions = std::to_array<Companion>({
    {"_mask", "_orig"}, // torch.nn.utils.prune
    {"_u", "_orig"},    // spectral norm's vectors
    {"_v", "_orig"},
    {"scale", "zero_point"}, // a quantized layer, and an observer
    {"zero_point", "scale"},
    {"min_val", "max_val"},
    {"max_val", "min_val"},
    {"eps", "min_val"},
    {"histogram", "min_val"},
});

/// The scale of a tensor in a graph that FX has quantized, such as "conv1_input_scale_0".
bool isNumberedScale(std::string_view name, const std::unordered_set<std::string_view>& names) {
    const auto place = name.rfind("_scale_");
    return place != std::string_view::npos && names.contains(std::string(name).replace(place, 7, "_zero_point_"));
}

} // namespace

bool looksLikeBuffer(std::string_view name, const TensorSpec& spec, const std::unordered_set<std::string_view>& names) {
    const std::string_view last = lastName(name);
    if (isIntegral(spec.dtype))
        return true;
    if (last == "weight" || last == "bias") // GPT-2's causal mask has a bias's name
        return spec.shape.size() == 4 && name.ends_with("attn.bias") && spec.shape[0] * spec.shape[1] == 1;
    if (isOneOf(last, "running_mean running_var num_batches_tracked inv_freq masked_bias attn_mask"))
        return true;
    // A parametrization's own state: spectral norm's vectors, a sparsifier's mask, and the base of an orthogonal one.
    if (contains(name, "parametrizations.") && isOneOf(last, "_u _v mask base"))
        return true;
    for (const auto& [ending, otherEnding] : companions) {
        if (name.ends_with(ending) &&
            names.contains(std::string(name.substr(0, name.size() - ending.size())).append(otherEnding)))
            return true;
    }
    return isNumberedScale(name, names);
}

} // namespace layerscope
