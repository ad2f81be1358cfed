#include "core/analysis/tuning/prospects.h"

#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {
namespace {

using enum Speeding;

bool callsAnyOf(const TuneFacts& facts, std::string_view names) {
    return std::ranges::any_of(facts.operators,
                               [&](const auto& it) { return isOneOf(shortOperatorName(it.first), names); });
}

std::string whyNo16Bits(std::string_view type, const std::optional<double>& milliseconds, const TuneFacts& facts,
                        bool isOnCpu) {
    if (!milliseconds)
        return fmt::format("This device has no matrix products in {}.", type);
    const double ratio = *milliseconds / std::max(facts.float32Milliseconds.value_or(*milliseconds), 1e-6);
    return ratio <= (isOnCpu ? 0.9 : 1.5) ? ""
                                          : fmt::format("A matrix product takes {} as long in {} on this {}.",
                                                        ratioText(ratio), type, isOnCpu ? "CPU" : "device");
}

} // namespace

std::vector<Prospect> prospectsOf(const Model& model, const Conditions& conditions, const TuneFacts& facts) {
    const bool isOnCpu = conditions.device.kind == DeviceKind::Cpu;
    const bool isCuda = conditions.device.id.starts_with("cuda");
    const bool isFloat32 = conditions.precision == DType::Float32;
    const bool convolves = callsAnyOf(facts, "conv2d convolution _convolution conv_transpose2d");
    const bool isScript = model.kind == FileKind::TorchScript;
    std::vector<Prospect> all;
    const auto add = [&](bool suits, Speeding change, const std::string& whySkipped = "") {
        if (suits)
            all.push_back({{{change}}, whySkipped});
    };
    const auto add16Bits = [&] {
        const std::string half = whyNo16Bits("float16", facts.float16Milliseconds, facts, isOnCpu);
        const std::string brain = whyNo16Bits("bfloat16", facts.bfloat16Milliseconds, facts, isOnCpu);
        add(isFloat32, Float16, half);
        add(isFloat32, BFloat16, brain);
        add(isFloat32 && half.empty(), AutocastFloat16);
        add(isFloat32 && brain.empty(), AutocastBFloat16);
    };

    if (!isOnCpu)
        add16Bits();
    add(isCuda && isFloat32, Tf32, conditions.device.computeCapability >= 8 ? "" : "This GPU is older than TF32.");
    const bool hasLinear = model.hasGraph() ? callsAnyOf(facts, "linear") : facts.linearLayers > 0;
    add(isOnCpu && isFloat32 && hasLinear, Int8, facts.hasInt8 ? "" : "This PyTorch has no kernels for int8.");
    add(convolves, ChannelsLast);
    add(convolves && callsAnyOf(facts, "batch_norm _native_batch_norm_legit_no_training"), FoldBatchNorm);
    const bool attends = callsAnyOf(facts, "matmul bmm") && callsAnyOf(facts, "softmax _softmax");
    const bool canFuse = model.kind == FileKind::ExportedProgram || facts.choosesAttention;
    add(attends || callsAnyOf(facts, "scaled_dot_product_attention"), FusedAttention,
        !attends  ? "Its attention is fused already."
        : canFuse ? ""
                  : "Its attention is written out in its own code. Call scaled_dot_product_attention there, or tune an "
                    "export.");
    if (isOnCpu)
        add16Bits();
    add(isCuda, CudaGraphs);
    for (int threads = conditions.threads / 2, tried = 0; isOnCpu && threads > 0;
         threads = ++tried < 2 || threads == 1 ? threads / 2 : 1)
        all.push_back({{{Threads}, threads}});
    add(true, Compile, isScript ? "It does not take TorchScript." : facts.whyNoCompiler);
    return all;
}

bool lowersPrecision(Speeding change) {
    return change == Tf32 || (change >= Int8 && change <= BFloat16);
}

std::optional<Recipe> combined(Recipe one, const Recipe& other) {
    for (const Speeding change : other.changes) {
        if (one.has(change) || (lowersPrecision(change) && std::ranges::any_of(one.changes, lowersPrecision)))
            return std::nullopt;
        one.changes.push_back(change);
    }
    std::ranges::sort(one.changes);
    one.threads = std::max(one.threads, other.threads);
    one.keep.insert(one.keep.end(), other.keep.begin(), other.keep.end());
    return one;
}

} // namespace layerscope
