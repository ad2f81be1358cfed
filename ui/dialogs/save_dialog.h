// Asks where to save an export, and writes it there atomically.
#pragma once

#include <QWidget>

#include <functional>

namespace layerscope {

struct Export {
    QString title;
    /// As QFileDialog takes them, each with one extension: "CSV (*.csv)".
    QStringList filters;
    /// The file that the figures come from, which suggests a name and must not be overwritten.
    QString source;
    /// Put after the source's name: "layers" gives "resnet50-layers.csv".
    QString subject;
    /// The bytes for the chosen extension. It may throw Error.
    std::function<std::string(const QString& extension)> render;
};

Export csvOf(const QString& source, const QString& subject, std::function<std::string()> render);

/// Returns at once. `report` later gets the path written, or else why it was not.
void askAndSave(QWidget* parent, Export what, std::function<void(const QString& path, const QString& error)> report);

} // namespace layerscope
