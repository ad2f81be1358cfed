#include "ui/shell/run_lines.h"

#include "ui/style/qt_text.h"

#include <QDateTime>

namespace layerscope {

QString runDateText(const Run& run, const QString& format) {
    return QDateTime::fromString(qtText(run.label.date), Qt::ISODateWithMs).toLocalTime().toString(format);
}

QStringList runLines(const Run& run) {
    const bool isOfToday = runDateText(run, "yyyyMMdd") == QDate::currentDate().toString("yyyyMMdd");
    QStringList lines;
    if (!run.label.name.empty())
        lines << qtText(run.label.name);
    for (const Words& words : kindOf(run)->listLines(runDateText(run, isOfToday ? "HH:mm" : "d MMM").toStdString()))
        lines << qtText(dotted(words));
    return lines;
}

} // namespace layerscope
