// Decodes a JPEG or PNG file into the floats that a model takes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace layerscope {

struct Image {
    std::int64_t height = 0;
    std::int64_t width = 0;
    /// Row by row, with the red, green and blue of each pixel.
    std::vector<unsigned char> pixels;
};

/// Throws Error, without the file's name.
Image readImage(const std::string& path);

/// Channels × height × width, from 0 to 1, resampled bilinearly. With one channel it is grey.
std::vector<float> planesOf(const Image& image, std::int64_t channels, std::int64_t height, std::int64_t width);

} // namespace layerscope
