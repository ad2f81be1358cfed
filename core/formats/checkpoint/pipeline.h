// The folder of a diffusers pipeline, which has a folder for each of its models.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace layerscope {

constexpr std::string_view pipelineIndexName = "model_index.json";

/// For a pipeline's folder or its index, that folder; else "".
std::string pipelineFolderOf(const std::string& path);

/// The names of its models' folders, with the denoiser first. Throws Error if it has none.
std::vector<std::string> modelsInPipeline(const std::string& folder);

} // namespace layerscope
