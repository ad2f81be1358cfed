#include "tests/support/logs.h"

#include "core/base/text.h"
#include "core/imports/logs/log_reader.h"

#include <QTemporaryFile>

namespace layerscope::test {

Log parse(const QByteArray& bytes, const LogOptions& options, qsizetype chunk) {
    QTemporaryFile file;
    file.open();
    LogReader reader(file.fileName().toStdString(), options);
    for (qsizetype at = 0; at < bytes.size(); at += chunk) {
        file.write(bytes.mid(at, chunk));
        file.flush();
        reader.update();
    }
    return reader.log();
}

QString summary(const QByteArray& bytes, const LogOptions& options, qsizetype chunk) {
    try {
        QStringList all;
        for (const auto& series : parse(bytes, options, chunk).history.series) {
            QString text =
                QString::fromStdString(std::string(nameOf(series.measures)) + "/" +
                                       std::string(series.reset == Reset::NotAPeak ? "" : nameOf(series.reset)) + "/" +
                                       std::string(nameOf(series.xUnit)) + ":");
            for (const auto& [x, value] : series.points)
                text += QString(" %1=%2").arg(x).arg(value);
            all << text;
        }
        return all.join(" | ");
    } catch (const LogQuestion& question) {
        return QString::fromStdString("asks: " + join(question.choices, ","));
    } catch (const Error& error) {
        return "error: " + QString(error.what()).section(": ", 1); // without the file's name
    }
}

QString series(const char* kind, double x1, qint64 bytes1, double x2, qint64 bytes2) {
    return QString("%1: %2=%3 %4=%5").arg(kind).arg(x1).arg(bytes1).arg(x2).arg(bytes2);
}

} // namespace layerscope::test
