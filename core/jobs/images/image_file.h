// Decodes an image into the floats that a model takes.
#pragma once

#include <QImage>

#include <string>
#include <vector>

namespace layerscope {

/// Throws Error, without the file's name.
QImage readImage(const std::string& path);

/// Channels × height × width, from 0 to 1, scaled smoothly. With one channel it is grey.
std::vector<float> planesOf(const QImage& image, int channels, int height, int width);

} // namespace layerscope
