// The first line that the Python engine reads. It needs no Qt, so that tests/gpu/check can ask the engine too.
#pragma once

#include "core/model/layers/model.h"
#include "core/model/settings/run_settings.h"

#include <nlohmann/json_fwd.hpp>

namespace layerscope {

/// With no model and no libraries yet.
nlohmann::json requestJson(const RunSettings& settings);

/// What a model with a graph adds to that, but for where its file is. It reads the file, and throws Error.
nlohmann::json graphFields(const Model& model, bool shapesOnly);

/// Says where the engine finds that model's file.
void setGraphFile(nlohmann::json& request, const std::string& file);

} // namespace layerscope
