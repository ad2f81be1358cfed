#include "core/model/layers/size_limits.h"

#include "core/base/error.h"
#include "core/base/units.h"
#include "core/model/layers/input_binding.h"

#include <fmt/format.h>

namespace layerscope {

void checkStepSize(const RunSettings& settings, const Model& model) {
    if (const int batches = settings.training().value_or(TrainSettings()).accumulation;
        batches > mostAccumulatedBatches)
        throw Error(fmt::format("A step cannot accumulate {} batches. The limit is {}.", groupedText(batches),
                                groupedText(mostAccumulatedBatches)));
    if (settings.microbatch.value_or(0) < 1)
        return;
    std::int64_t batch = batchSizeOf(settings.inputs.empty() ? model.signature.inputs : settings.inputs);
    batch = settings.batch ? *settings.batch : batch;
    const auto* profile = settings.as<ProfileTask>();
    const auto* forecast = settings.as<ForecastTask>();
    for (const int swept : profile ? profile->sweep : forecast ? forecast->sweep : std::vector<int>())
        batch = std::max<std::int64_t>(batch, swept);
    if (const std::int64_t count = (batch - 1) / settings.microbatch.value_or(1) + 1; count > mostMicrobatches)
        throw Error(fmt::format("A batch of {} would be {} microbatches. The limit is {}, so make them larger.",
                                groupedText(batch), groupedText(count), groupedText(mostMicrobatches)));
}

void checkTextLength(std::int64_t tokens, std::int64_t positions) {
    if (positions > 0 && tokens > positions)
        throw Error(fmt::format("It has only {} positions, so it cannot take {} tokens. Give fewer, or open a model "
                                "or a config that has more.",
                                groupedText(positions), groupedText(tokens)));
}

} // namespace layerscope
