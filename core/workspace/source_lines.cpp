#include "core/workspace/source_lines.h"

#include "core/base/text.h"
#include "core/imports/scripts/secrets.h"
#include "core/jobs/hosts/host_path.h"

#include <QDateTime>
#include <QDir>
#include <QProcess>
#include <QStandardPaths>
#include <QTextStream>

#include <algorithm>
#include <array>

namespace layerscope {
namespace {

struct Editor {
    /// With spaces between them.
    std::string_view programs;
    /// %1 is the path, and %2 the line.
    const char* arguments;
    bool needsTerminal = false;
};

/// The last is how editors in a terminal take a line, and stands for any other.
constexpr auto editors = std::to_array<Editor>({
    {"code codium cursor", "-g %1:%2"},
    {"subl zed", "%1:%2"},
    {"pycharm charm idea kate", "--line %2 %1"},
    {"gnome-text-editor gedit gvim geany xed pluma emacs emacsclient", "+%2 %1"},
    {"nvim vim nano", "+%2 %1", true},
});

QStringList firstEditorOnPath() {
    for (const Editor& editor : editors) {
        for (const std::string_view name : split(editor.programs, ' ')) {
            if (const QString path = QStandardPaths::findExecutable(QString::fromUtf8(name.data(), std::ssize(name)));
                !path.isEmpty())
                return {path};
        }
    }
    return {};
}

} // namespace

QString sourcePathOf(const Run& run, const CodeLine& line) {
    if (!(run.script || run.scriptForecast() || (run.values && run.settings.host.empty())) || originalOf(run.file) ||
        !line.file.ends_with(".py"))
        return {};
    const std::string folder = run.script             ? run.script->folder
                               : run.scriptForecast() ? run.scriptForecast()->loop.folder
                                                      : "/";
    const QFileInfo file(QDir(QString::fromStdString(folder)), QString::fromStdString(line.file));
    return file.isFile() ? file.absoluteFilePath() : QString();
}

std::string sourceLineOf(const Run& run, const CodeLine& line) {
    constexpr qint64 mostBytes = 1 << 22;
    constexpr qsizetype mostLetters = 200;
    QFile file(sourcePathOf(run, line));
    const QDateTime start = QDateTime::fromString(QString::fromStdString(run.label.date), Qt::ISODateWithMs);
    if (file.fileName().isEmpty() || QFileInfo(file).lastModified() > start || !file.open(QIODevice::ReadOnly))
        return {};
    const QString text = QTextStream(&file).read(mostBytes).split('\n').value(line.number - 1).trimmed();
    return QString::fromStdString(maskedText(text.toStdString())).left(mostLetters).toStdString();
}

QStringList editorCommand(const QString& path, int line) {
    QStringList command = QProcess::splitCommand(qEnvironmentVariable("VISUAL", qEnvironmentVariable("EDITOR")));
    if (command.isEmpty())
        command = firstEditorOnPath();
    if (command.isEmpty())
        return {};
    const std::string name = QFileInfo(command.first()).fileName().toStdString();
    const Editor& editor = *std::find_if(editors.begin(), editors.end() - 1,
                                         [&](const Editor& each) { return isOneOf(name, each.programs); });
    for (QString word : QString(editor.arguments).split(' '))
        command << word.replace("%2", QString::number(line)).replace("%1", path);
    return editor.needsTerminal ? QStringList{qEnvironmentVariable("TERMINAL", "x-terminal-emulator"), "-e"} + command
                                : command;
}

} // namespace layerscope
