// layerscope-image FILE [WIDTH HEIGHT] prints the image as a PPM, scaled to that size.
//
// It is a program of its own so that the command line does not load Qt's graphics, which would slow every start.
#include "app/start/own_qt_plugins.h"

#include <QCoreApplication>
#include <QFile>
#include <QImage>
#include <QImageReader>

#include <iostream>

int main(int argc, char** argv) {
    const layerscope::OwnQtPlugins plugins;
    const QCoreApplication application(argc, argv);
    const QStringList given = QCoreApplication::arguments();
    QImageReader reader(given.value(1));
    QImage image = reader.read().convertToFormat(QImage::Format_RGB32);
    if (given.size() == 4 && !image.isNull())
        image = image.scaled(given[2].toInt(), given[3].toInt(), Qt::IgnoreAspectRatio, Qt::SmoothTransformation);
    if (QFile output; output.open(stdout, QIODevice::WriteOnly) && image.save(&output, "PPM"))
        return 0;
    std::cerr << reader.errorString().toStdString();
    return 1;
}
