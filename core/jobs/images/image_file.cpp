#include "core/jobs/images/image_file.h"

#include "core/base/error.h"

#include <QCoreApplication>
#include <QProcess>

#include <array>

namespace layerscope {

Image readImage(const std::string& path, const Shape& size) {
    QStringList arguments{QString::fromStdString(path)};
    if (!size.empty())
        arguments << QString::number(size.at(1)) << QString::number(size.at(0));
    QProcess decoder;
    decoder.start(QCoreApplication::applicationDirPath() + "/layerscope-image", arguments, QIODevice::ReadOnly);
    if (!decoder.waitForFinished() || decoder.exitStatus() != QProcess::NormalExit)
        throw Error("layerscope-image could not decode it: " + decoder.errorString().toStdString() + ".");
    if (decoder.exitCode() != 0)
        throw Error("It cannot be read as a JPEG or PNG file: " + decoder.readAllStandardError().toStdString() + ".");
    // A PPM has three lines before its pixels: "P6", the width and the height, and the highest level.
    const std::array header{decoder.readLine(), decoder.readLine(), decoder.readLine()};
    const QByteArrayList sides = header[1].trimmed().split(' ');
    return {sides.value(1).toLongLong(), sides.value(0).toLongLong(), decoder.readAll().toStdString()};
}

std::vector<float> planesOf(const Image& image, std::int64_t channels) {
    std::vector<float> planes;
    for (std::int64_t channel = 0; channel < channels; ++channel) {
        for (std::int64_t pixel = 0; pixel < image.height * image.width; ++pixel) {
            const auto level = [&](std::int64_t colour) {
                return static_cast<float>(static_cast<unsigned char>(image.pixels.at(3 * pixel + colour))) / 255;
            };
            planes.push_back(channels == 1 ? 0.299F * level(0) + 0.587F * level(1) + 0.114F * level(2)
                                           : level(channel));
        }
    }
    return planes;
}

} // namespace layerscope
