// Something that the user can save: a table, a chart or a run.
#pragma once

#include "core/report/kinds/kind.h"

#include <QStringList>

#include <functional>
#include <string>

namespace layerscope {

struct Export {
    QString title;
    /// As QFileDialog takes them, each with one extension: "CSV (*.csv)".
    QStringList filters;
    /// The file that the figures come from, which suggests a name.
    QString source;
    /// Put after the source's name: "layers" gives "resnet50-layers.csv".
    QString subject;
    /// The bytes for the chosen extension. It may throw Error.
    std::function<std::string(const QString& extension)> render;
};

Export csvOf(const QString& source, const QString& subject, std::function<Table()> table);
/// The same table as the command line writes.
Export csvOf(const std::shared_ptr<const Run>& run, const QString& subject, const ReportOptions& options);

} // namespace layerscope
