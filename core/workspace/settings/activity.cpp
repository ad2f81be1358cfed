#include "core/workspace/settings/activity.h"

#include "core/base/text.h"

#include <array>
#include <vector>

namespace layerscope {

Task taskFor(Activity activity) {
    switch (activity) {
    case ForDryRun:
    case ForGraph:
        return CountTask();
    case ForTraining:
        return TrainTask();
    case ForTrainingForecast:
        return ForecastTask{.training = TrainSettings()};
    case ForInferenceForecast:
        return ForecastTask();
    case ForServing:
        return ForecastTask{.serving = ServeSettings()};
    case ForVerifying:
        return VerifyTask();
    case ForTuning:
        return TuneTask();
    default:
        return ProfileTask();
    }
}

Activity activityOf(const RunSettings& settings) {
    if (const auto* forecast = settings.as<ForecastTask>())
        return forecast->training ? ForTrainingForecast : forecast->serving ? ForServing : ForInferenceForecast;
    if (settings.judgesValues())
        return settings.as<TuneTask>() ? ForTuning : ForVerifying;
    return settings.as<TrainTask>() ? ForTraining : settings.as<CountTask>() ? ForDryRun : ForTiming;
}

std::string activitiesText(Activities activities) {
    constexpr std::array titles{
        "a timed run",      "a dry run", "training", "a forecast of training", "a forecast of inference",
        "serving (--serve)"};
    std::vector<std::string> named;
    for (std::size_t bit = 0; bit < titles.size(); ++bit) {
        if (activities & (1U << bit))
            named.emplace_back(titles[bit]);
    }
    if (activities & ForVerifying)
        named.emplace_back("a check of values");
    if (activities & ForTuning)
        named.emplace_back("a tuning");
    return join(named, " or ");
}

} // namespace layerscope
