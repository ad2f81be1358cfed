#include "core/jobs/images/image_file.h"

#include "core/base/error.h"
#include "core/formats/io/byte_source.h"

#include <png.h>
#include <turbojpeg.h>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

constexpr std::int64_t colours = 3;

Image blankImage(std::int64_t height, std::int64_t width) {
    constexpr std::int64_t mostPixels = 100'000'000;
    if (height < 1 || width < 1 || height > mostPixels / width)
        throw Error("It has no pixels, or more than the limit of 100 million.");
    return {height, width, std::vector<unsigned char>(height * width * colours)};
}

Image decodePng(const std::string& bytes) {
    png_image png{.version = PNG_IMAGE_VERSION};
    const std::unique_ptr<png_image, decltype(&png_image_free)> guard(&png, png_image_free);
    if (png_image_begin_read_from_memory(&png, bytes.data(), bytes.size()) != 0) {
        Image image = blankImage(png.height, png.width);
        png.format = PNG_FORMAT_RGB;
        if (png_image_finish_read(&png, nullptr, image.pixels.data(), 0, nullptr) != 0)
            return image;
    }
    throw Error(std::string("It is a PNG file that cannot be decoded: ") + png.message + ".");
}

Image decodeJpeg(const std::string& bytes) {
    const std::unique_ptr<void, decltype(&tjDestroy)> decoder(tjInitDecompress(), tjDestroy);
    const auto* data = reinterpret_cast<const unsigned char*>(bytes.data());
    int width = 0;
    int height = 0;
    int subsampling = 0;
    int colourSpace = 0;
    if (tjDecompressHeader3(decoder.get(), data, bytes.size(), &width, &height, &subsampling, &colourSpace) == 0) {
        Image image = blankImage(height, width);
        if (tjDecompress2(decoder.get(), data, bytes.size(), image.pixels.data(), width, 0, height, TJPF_RGB, 0) == 0)
            return image;
    }
    throw Error(std::string("It is a JPEG file that cannot be decoded: ") + tjGetErrorStr2(decoder.get()) + ".");
}

/// The two pixels that a sample lies between, along one side.
struct Between {
    std::int64_t first;
    std::int64_t second;
    float towardsSecond;

    Between(std::int64_t sample, std::int64_t samples, std::int64_t pixels) {
        const double place = std::max(
            0.0,
            (static_cast<double>(sample) + 0.5) * static_cast<double>(pixels) / static_cast<double>(samples) - 0.5);
        first = std::min(static_cast<std::int64_t>(place), pixels - 1);
        second = std::min(first + 1, pixels - 1);
        towardsSecond = static_cast<float>(place - static_cast<double>(first));
    }
};

} // namespace

Image readImage(const std::string& path) {
    constexpr std::int64_t mostBytes = 1 << 30;
    const std::string bytes = openFile(path)->readUpTo(0, mostBytes);
    if (bytes.starts_with("\x89PNG"))
        return decodePng(bytes);
    if (bytes.starts_with("\xff\xd8\xff"))
        return decodeJpeg(bytes);
    throw Error("It is neither a JPEG nor a PNG file. Save it as one of those.");
}

std::vector<float> planesOf(const Image& image, std::int64_t channels, std::int64_t height, std::int64_t width) {
    std::vector<float> planes;
    planes.reserve(channels * height * width);
    for (std::int64_t channel = 0; channel < channels; ++channel) {
        const auto at = [&](std::int64_t row, std::int64_t column) {
            const unsigned char* pixel = &image.pixels[(row * image.width + column) * colours];
            const auto level = [pixel](std::int64_t colour) { return static_cast<float>(pixel[colour]) / 255; };
            return channels == 1 ? 0.299F * level(0) + 0.587F * level(1) + 0.114F * level(2) : level(channel);
        };
        for (std::int64_t y = 0; y < height; ++y) {
            const Between rows(y, height, image.height);
            for (std::int64_t x = 0; x < width; ++x) {
                const Between columns(x, width, image.width);
                const auto along = [&](std::int64_t row) {
                    return std::lerp(at(row, columns.first), at(row, columns.second), columns.towardsSecond);
                };
                planes.push_back(std::lerp(along(rows.first), along(rows.second), rows.towardsSecond));
            }
        }
    }
    return planes;
}

} // namespace layerscope
