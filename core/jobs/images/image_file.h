// Decodes an image into the floats that a model takes.
#pragma once

#include "core/model/tensors/tensor_spec.h"

namespace layerscope {

struct Image {
    std::int64_t height = 0;
    std::int64_t width = 0;
    /// Row by row, with the red, green and blue of each pixel.
    std::string pixels;
};

/// `size` is the height and the width to scale it to, or empty for its own. Throws Error, without the file's name.
Image readImage(const std::string& path, const Shape& size);

/// Channels × height × width, from 0 to 1. With one channel it is grey.
std::vector<float> planesOf(const Image& image, std::int64_t channels);

} // namespace layerscope
