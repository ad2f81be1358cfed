// Makes the options of a command from the table of settings.
#pragma once

#include "core/workspace/settings/activity.h"
#include "core/workspace/settings/setting_values.h"

#include <CLI/App.hpp>

namespace layerscope::cli {

/// A heading in the help.
constexpr const char* hostGroup = "On another machine";

/// Parsing only collects their texts in `given`.
void addSettingOptions(CLI::App& command, Activity activity, GivenSettings& given);

/// Puts a list back together that the shell has parted at its spaces, as in `--lora-targets q_proj, v_proj`.
std::vector<std::string> withListsJoined(const std::vector<std::string>& arguments);

} // namespace layerscope::cli
