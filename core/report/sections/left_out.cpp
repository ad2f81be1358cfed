#include "core/report/sections/left_out.h"

#include "core/analysis/idle_parts.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/model/layers/input_binding.h"

#include <algorithm>

namespace layerscope {
namespace {

/// Only what applies to this model.
std::string ownRemarksOnServing(const Run& run, const Serving& serving) {
    std::string text;
    if (const auto idle = idlePartsOf(run); !idle.empty())
        text += " Its prompts are text alone, so it holds the weights of " + shortList(idle, 3) +
                ", but not their activations or time.";
    if (serving.hasUnevenGroups)
        text += " Its layers with a window and those without do not make equal groups, so vLLM adds unused layers to "
                "its cache, which then holds fewer tokens than this.";
    if (serving.stateBytes > 0)
        text += " Its recurrent state is as transformers keeps it. A server may pad that to whole pages, or keep it in "
                "another precision, and scans a prompt with quicker kernels.";
    if (serving.indexerBytes > 0)
        text += " Its indexers take " + bytesText(serving.indexerBytes) +
                " of the cache for a token; a server may keep that part in fp8 even where the rest is not. Its MACs "
                "and times are those of attention to every token, not only to the chosen ones.";
    if (run.settings.quantization == Quantization::Mxfp4 && run.activeParams)
        text += " Its experts are padded as for vLLM's Marlin kernel, and other kernels pad them differently.";
    if (const auto own = run.model->quantizationLayout.cacheType;
        own && own == run.settings.serving().value_or(ServeSettings()).cacheType)
        text += " Its cache is in fp8, as its own settings ask.";
    return text;
}

std::string leftOutOfServing(const Run& run, const Serving& serving) {
    std::string text = "Memory is as vLLM would plan it, without its CUDA graphs. "
                       "Times are not checked against a server, and leave out queueing and sampling";
    if (run.settings.serving().value().gpus > 1)
        text += ", and what the GPUs send each other";
    text += run.settings.quantization == Quantization::None ? "." : "; quantized weights only shorten reading.";
    if (const std::int64_t longest = run.model->build.value_or(BuildRecord()).longestText;
        longest > 0 && serving.contextTokens > longest)
        text += " Its configuration allows only " + groupedText(longest) + " tokens.";
    if (run.execution.value().conditions.precision == DType::Float32)
        text += " It is in float32, where a server would usually take 16 bits.";
    return text + ownRemarksOnServing(run, serving);
}

} // namespace

std::string leftOutText(const Run& run) {
    const Forecast& forecast = run.forecast.value();
    if (forecast.serving)
        return leftOutOfServing(run, *forecast.serving);
    const TrainSettings training = run.settings.training().value_or(TrainSettings());
    const bool isText = tokensOf(run.execution.value().conditions.inputs).has_value();
    std::vector<std::string> items{"compilation"};
    if (std::any_of(run.operators.begin(), run.operators.end(),
                    [](const Row& it) { return it.family == Family::Convolution; }))
        items.emplace_back("cuDNN's workspaces");
    if (isText && run.training())
        items.emplace_back("padding masks, batches of varying length, chunked losses, evaluation");
    if (run.settings.quantization != Quantization::None)
        items.emplace_back("the peak while weights are loaded and quantized");
    if (const Quantization kind = run.settings.quantization; run.training() && training.sharding != Sharding::Fsdp &&
                                                             (kind == Quantization::Nf4 || kind == Quantization::Int8))
        items.emplace_back(run.activeParams ? "the float32 activations and experts that peft's preparation can bring"
                                            : "the float32 activations that peft's preparation can bring");
    const bool offersFsdp = std::any_of(forecast.combinations.begin(), forecast.combinations.end(),
                                        [](const Alternative& it) { return it.gpus > 1; });
    if (training.gpus > 1 || offersFsdp)
        items.emplace_back("NCCL's buffers and the time that GPUs take to exchange data");
    if (training.sharding == Sharding::Zero1 || training.sharding == Sharding::Zero2)
        items.emplace_back("DeepSpeed's float32 copy of 16-bit weights");
    if (run.activeParams)
        items.emplace_back("uneven routing to experts");
    return (isText && !run.training() && !forecast.script
                ? "This is one pass, which holds no key-value cache; serving has a forecast of its own. "
                : "") +
           ("Left out: " + join(items, ", ") + ".");
}

} // namespace layerscope
