// What the settings that were given mean for one file: which would have no effect, and which ask for another card.
#pragma once

#include "core/workspace/opening/open_anything.h"
#include "core/workspace/settings/given_settings.h"

namespace layerscope {

/// Whether it is a forecast for one card whose speed is known.
bool forecastsTime(const RunSettings& settings);

/// The settings of a saved forecast, with the card or the context that was given. Unset for any other run, and if
/// neither was given.
std::optional<RunSettings> withAnotherCard(const Run& saved, const SettingValues& values);

/// For the forecast of a script: the cards, and training only if epochs were given. Throws UsageError for a setting
/// that the script decides itself.
ForecastTask askedOfScript(const SettingValues& values);

/// Throws UsageError for a setting that cannot apply to this file. A saved run takes the values that it was saved with.
/// `runsAnotherModel` says that some other file is to be built or run as well.
void refuseUnusedSettings(const SettingValues& values, const std::string& file, const Opened& opened,
                          bool runsAnotherModel);

} // namespace layerscope
