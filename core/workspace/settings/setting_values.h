// All that the settings can set.
#pragma once

#include "core/imports/logs/series/log.h"
#include "core/jobs/launch/job_options.h"
#include "core/model/settings/run_settings.h"
#include "core/report/sections/cards.h"

#include <map>
#include <string>

namespace layerscope {

/// What the user has typed, by the name of each setting. A list has an entry for each time that it was given.
using GivenSettings = std::multimap<std::string, std::string, std::less<>>;

/// The initial value of each member is its setting's default.
struct SettingValues {
    RunSettings settings;
    JobOptions job;
    LogOptions log;
    Prices prices;
    /// What the members above were made from. A front end may add its own options, to refuse them in the same way.
    GivenSettings given;
};

} // namespace layerscope
