// The Python engine's inputs, and all else that follows from the model's index. It gets them when it says Ready.
#pragma once

#include "core/model/layers/file_contents.h"
#include "core/model/layers/model.h"
#include "core/model/settings/run_settings.h"

#include <nlohmann/json_fwd.hpp>

#include <functional>

namespace layerscope {

/// For a path of this machine, where the engine finds that file.
using PathMapping = std::function<std::string(const std::string& path)>;

/// With its line feed. With `shapesOnly`, an export's examples stay here. Throws Error for what the worker would refuse
/// too: inputs that do not fit, and layers to freeze that are not there.
std::string enginePlan(const Model& model, const RunSettings& settings, bool shapesOnly, bool takesTurns,
                       const PathMapping& find);

/// Where the engine finds a tensor's values.
nlohmann::json placeJson(const StoredTensor& tensor, const std::string& file);

} // namespace layerscope
