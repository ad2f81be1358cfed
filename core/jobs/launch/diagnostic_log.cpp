#include "core/jobs/launch/diagnostic_log.h"

#include "core/base/terminal_text.h"
#include "core/base/text.h"
#include "core/imports/scripts/secrets.h"
#include "core/store/own_folders.h"

#include <QCoreApplication>
#include <QDateTime>
#include <QFile>

#include <mutex>

namespace layerscope {
namespace {

/// Past this size the log is set aside, in place of the one before it.
constexpr qint64 largestLog = 1 << 20;

QString earlierLogPath() {
    return diagnosticLogPath() + ".1";
}

} // namespace

QString diagnosticLogPath() {
    return dataFolder() + "/diagnostics.log";
}

void logDiagnostic(std::string_view who, std::string_view text) {
    const std::string start = QStringLiteral("%1 [%2] ")
                                  .arg(QDateTime::currentDateTime().toString(Qt::ISODateWithMs))
                                  .arg(QCoreApplication::applicationPid())
                                  .toStdString() +
                              std::string(who) + ": ";
    std::string lines;
    const std::string plain = withoutEscapes(text);
    for (const std::string_view line : split(plain, '\n')) {
        constexpr std::size_t longestLine = 2000;
        if (!trimmed(line).empty())
            lines.append(start).append(maskedText(std::string(line.substr(0, longestLine)))).append("\n");
    }
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    QFile file(diagnosticLogPath());
    makePrivateFolder(dataFolder());
    if (file.size() > largestLog) {
        QFile::remove(earlierLogPath());
        QFile::rename(diagnosticLogPath(), earlierLogPath());
    }
    // Private, because a model's code may print anything.
    if (file.open(QIODevice::Append | QIODevice::Unbuffered, QFile::ReadOwner | QFile::WriteOwner))
        file.write(lines.data(), std::ssize(lines));
}

QString diagnosticLogText() {
    QByteArray text;
    for (const QString& path : {earlierLogPath(), diagnosticLogPath()}) {
        if (QFile file(path); file.open(QIODevice::ReadOnly))
            text += file.read(2 * largestLog);
    }
    return QString::fromUtf8(text);
}

} // namespace layerscope
