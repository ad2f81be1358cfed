// Rewrites the JSON of a run that an earlier release saved as that of the present version.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>

namespace layerscope {

/// `run` is the value of a file's key "run". Throws nlohmann's exception if it is not what that version wrote.
void migrateRun(nlohmann::json& run, std::int64_t version);

} // namespace layerscope
