#include "core/jobs/images/image_file.h"

#include "core/base/error.h"

#include <QImageReader>

namespace layerscope {

QImage readImage(const std::string& path) {
    QImageReader reader(QString::fromStdString(path));
    QImage image = reader.read();
    if (image.isNull())
        throw Error("It cannot be read as a JPEG or PNG file: " + reader.errorString().toStdString() + ".");
    return image;
}

std::vector<float> planesOf(const QImage& image, int channels, int height, int width) {
    const QImage scaled = image.convertToFormat(QImage::Format_RGB32)
                              .scaled(width, height, Qt::IgnoreAspectRatio, Qt::SmoothTransformation)
                              .convertToFormat(channels == 1 ? QImage::Format_Grayscale8 : QImage::Format_RGB888);
    if (scaled.isNull())
        throw Error("There is not enough memory to scale it to the model's input.");
    std::vector<float> planes;
    for (int channel = 0; channel < channels; ++channel) {
        for (int y = 0; y < height; ++y) {
            for (int x = 0; x < width; ++x)
                planes.push_back(static_cast<float>(scaled.constScanLine(y)[x * channels + channel]) / 255);
        }
    }
    return planes;
}

} // namespace layerscope
