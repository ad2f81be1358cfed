#include "core/formats/checkpoint/pipeline.h"

#include "core/base/error.h"
#include "core/base/json_form.h"
#include "core/base/text.h"
#include "core/formats/io/settings_file.h"

#include <algorithm>
#include <filesystem>

namespace layerscope {

std::string pipelineFolderOf(const std::string& path) {
    std::error_code ignored;
    std::filesystem::path index = std::filesystem::absolute(path, ignored).lexically_normal();
    if (index.filename() != pipelineIndexName)
        index /= pipelineIndexName;
    return std::filesystem::is_regular_file(index, ignored) ? index.parent_path().string() : "";
}

std::vector<std::string> modelsInPipeline(const std::string& folder) {
    const nlohmann::json index = settingsIn(std::filesystem::path(folder) / pipelineIndexName);
    std::vector<std::string> names;
    for (const auto& [name, entry] : index.items()) {
        std::error_code ignored;
        if (entry.is_array() && name.find_first_of("./") == std::string::npos &&
            std::filesystem::is_regular_file(std::filesystem::path(folder) / name / "config.json", ignored))
            names.push_back(name);
    }
    if (names.empty())
        throw Error("Its model_index.json names no model whose folder is beside it with a config.json. Download the "
                    "whole folder of the pipeline.");
    std::stable_partition(names.begin(), names.end(),
                          [](const std::string& name) { return isOneOf(name, "unet transformer prior decoder"); });
    return names;
}

} // namespace layerscope
