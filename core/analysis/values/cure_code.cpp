#include "core/analysis/values/cure_code.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {
namespace {

constexpr const char* castImports = R"(import torch
from torch.utils._pytree import tree_map_only

)";

constexpr const char* castFunction = R"(

def cast(values, dtype):
    return tree_map_only(torch.Tensor, lambda t: t.to(dtype) if t.is_floating_point() else t, values)

)";

constexpr const char* conversionLines = R"(
def convert(model):
    """Call it in place of model.to(torch.{0}), on the model in float32."""
    layers = {{path: model.get_submodule(path) for path in KEEP}}
    saved = [
        (module, name, tensor.detach().float())
        for layer in layers.values()
        for module in layer.modules()
        for name, tensor in [*module.named_parameters(recurse=False), *module.named_buffers(recurse=False)]
        if tensor.is_floating_point()
    ]
    model.to(torch.{0})
    for module, name, tensor in saved:
        setattr(module, name, torch.nn.Parameter(tensor) if name in module._parameters else tensor)
    for path, layer in layers.items():
        layer.register_forward_pre_hook(lambda _, *inputs: cast(inputs, torch.float32), with_kwargs=True)
{1}    return model
)";

/// A wide result makes those after it wide too, until some layer with 16-bit weights needs 16 bits.
constexpr const char* narrowingLines =
    R"(    kept = {{module for layer in layers.values() for module in layer.modules()}}
    for module in model.modules():
        if isinstance(module, (torch.nn.Linear, torch.nn.modules.conv._ConvNd)) and module not in kept:
            module.register_forward_pre_hook(lambda _, inputs: cast(inputs, torch.{}))
)";

constexpr const char* autocastLines = R"(
def convert(model):
    """Call it once, and then run the model under torch.autocast as before."""
    for path in KEEP:
        layer = model.get_submodule(path)
        layer.forward = torch.autocast({}, enabled=False)(layer.forward)
        layer.register_forward_pre_hook(lambda _, *inputs: cast(inputs, torch.float32), with_kwargs=True)
    return model
)";

constexpr const char* int8Imports = R"(import torch
from torch.ao.quantization import per_channel_dynamic_qconfig, quantize_dynamic

)";

constexpr const char* int8Lines = R"(

def convert(model):
    """Quantizes the other linear layers of a model in float32."""
    linear = [path for path, layer in model.named_modules() if type(layer) is torch.nn.Linear]
    chosen = {path: per_channel_dynamic_qconfig for path in linear if path not in KEEP}
    return quantize_dynamic(model, chosen, inplace=True)
)";

} // namespace

std::string pythonString(const std::string& text) {
    std::string quoted = "\"";
    for (const char letter : text) {
        const bool isSpecial = (letter >= 0 && letter < ' ') || letter == '"' || letter == '\\' || letter == '\x7f';
        quoted += isSpecial ? fmt::format("\\x{:02x}", static_cast<int>(letter)) : std::string(1, letter);
    }
    return quoted + '"';
}

std::string pythonList(std::string_view name, const std::vector<std::string>& items) {
    std::string list = std::string(name) + " = [\n";
    for (const std::string& item : items)
        list += "    " + pythonString(item) + ",\n";
    return list + "]\n";
}

std::string cureCode(const Candidate& candidate, const KeptLayers& kept) {
    const auto& [keep, nearLimit, wide] = kept;
    if (candidate.arithmetic == Arithmetic::Int8)
        return int8Imports + pythonList("KEEP", keep) + int8Lines;
    std::string head = castImports + pythonList("KEEP", keep);
    if (!nearLimit.empty())
        head += "# These reach half the range of float16 or more, so another input may overflow in them.\n" +
                pythonList("NEAR_LIMIT", nearLimit) + "KEEP += NEAR_LIMIT\n";
    if (candidate.usesAutocast)
        return head + castFunction +
               fmt::format(autocastLines, pythonString(candidate.device.id.substr(0, candidate.device.id.find(':'))));
    const std::string_view type = candidate.typeName();
    const std::string castBack =
        fmt::format("        layer.register_forward_hook(lambda _, inputs, result: cast(result, torch.{}))\n", type);
    const bool areSomeWide = !wide.empty() && wide.size() < keep.size() + nearLimit.size();
    const std::string wideList =
        areSomeWide ? fmt::format("# Their results do not fit in {}.\n", type) + pythonList("WIDE", wide) : "";
    const std::string ending =
        wide.empty()
            ? castBack
            : (areSomeWide ? "        if path not in WIDE:\n    " + castBack : "") +
                  fmt::format("    # A result that does not fit in {} stays in float32, until weights meet it.\n",
                              type) +
                  fmt::format(narrowingLines, type);
    return head + wideList + castFunction + fmt::format(conversionLines, type, ending);
}

} // namespace layerscope
