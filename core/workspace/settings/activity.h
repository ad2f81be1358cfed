// What settings are given for. Each activity takes its own selection of them.
#pragma once

#include "core/model/settings/run_settings.h"

#include <string>

namespace layerscope {

enum Activity : unsigned {
    // These make a run.
    ForTiming = 1U << 0,
    ForDryRun = 1U << 1,
    ForTraining = 1U << 2,
    ForTrainingForecast = 1U << 3,
    ForInferenceForecast = 1U << 4,
    ForServing = 1U << 5,

    ForGraph = 1U << 6,
    ForShowing = 1U << 7,
    ForInspecting = 1U << 8,
    ForLog = 1U << 9,
    ForRecording = 1U << 10,
    ForDevices = 1U << 11,
    /// The self-check, and calibration.
    ForDeviceTests = 1U << 12,
    // These make a run too.
    ForVerifying = 1U << 13,
    ForTuning = 1U << 14,
};

/// Any number of them, joined with |.
using Activities = unsigned;

constexpr Activities forForecasts = ForTrainingForecast | ForInferenceForecast | ForServing;
/// The runs that the user can send to a device or a host.
constexpr Activities forDeviceRuns = ForTiming | ForDryRun | ForTraining;
constexpr Activities forRuns = forDeviceRuns | forForecasts;

/// With its defaults.
Task taskFor(Activity activity);
/// One of those that make a run.
Activity activityOf(const RunSettings& settings);

/// "training or a dry run". It names only those that make a run.
std::string activitiesText(Activities activities);

} // namespace layerscope
