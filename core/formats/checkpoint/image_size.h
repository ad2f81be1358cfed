// Finds the size of image that a checkpoint was made for.
#pragma once

#include "core/model/layers/model.h"

namespace layerscope {

struct ImageSize {
    /// Height and width.
    Shape sides;
    /// The file or the key that says so.
    std::string source;
};

/// From the preprocessor_config.json or timm's config.json in `folder`, or else from the training settings that the
/// checkpoint has saved. Unset if none names one.
std::optional<ImageSize> imageSizeOf(const Model& checkpoint, const std::string& folder);

} // namespace layerscope
