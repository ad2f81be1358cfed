#include "core/model/settings/run_settings.h"

namespace layerscope {

std::optional<TrainSettings> RunSettings::training() const {
    if (const auto* train = as<TrainTask>())
        return train->training;
    return as<ForecastTask>() ? as<ForecastTask>()->training : std::nullopt;
}

MixedPrecision RunSettings::mixedPrecision() const {
    const auto trained = training();
    return trained ? trained->mixedPrecision : autocast;
}

void RunSettings::moveAutocastToTraining() {
    auto* train = std::get_if<TrainTask>(&task);
    auto* forecast = std::get_if<ForecastTask>(&task);
    TrainSettings* trained = train ? &train->training : forecast && forecast->training ? &*forecast->training : nullptr;
    if (trained && trained->mixedPrecision == MixedPrecision::Off)
        trained->mixedPrecision = autocast;
    if (trained)
        autocast = MixedPrecision::Off;
}

bool RunSettings::cardLacksBFloat16() const {
    return as<ForecastTask>() && as<ForecastTask>()->card.value_or(Card()).lacksBFloat16();
}

bool RunSettings::resizesBatch() const {
    return batch || microbatch || as<ForecastTask>() || (as<ProfileTask>() && !as<ProfileTask>()->sweep.empty());
}

bool differOnlyInCard(RunSettings one, RunSettings other) {
    for (RunSettings* settings : {&one, &other}) {
        if (!settings->as<ForecastTask>())
            return false;
        const auto serving = settings->serving() ? std::optional(ServeSettings()) : std::nullopt;
        if (serving) { // its trace is of one sequence, with plain weights
            settings->batch.reset();
            settings->quantization = Quantization::None;
            settings->nestedScales = false;
            settings->quantizationLayout = {};
        }
        settings->task = ForecastTask{.training = settings->training(), .serving = serving};
        settings->tf32 = false; // the same operators run
    }
    return one == other;
}

} // namespace layerscope
