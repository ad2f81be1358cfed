#include "core/workspace/library/script_recording.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/imports/scripts/secrets.h"
#include "core/jobs/hosts/host_path.h"
#include "core/jobs/launch/launcher.h"
#include "core/jobs/run_spec.h"
#include "core/platform/command.h"
#include "core/store/own_folders.h"
#include "core/store/packed_recording.h"
#include "core/workspace/library/store_bound.h"

#include <QCoreApplication>
#include <QDateTime>
#include <QDir>
#include <QRegularExpression>
#include <QSysInfo>

#include <limits>

namespace layerscope {
namespace {

constexpr std::size_t linesPackedTogether = 1 << 18;
/// Some millions of steps. The window holds every kept run in memory.
constexpr std::size_t mostPackedLineBytes = 1 << 26;

std::size_t stepRowsFor(bool everyStep) {
    return everyStep ? std::numeric_limits<std::size_t>::max() : ScriptAssembler::usualStepRows;
}

std::optional<bool> isAlive(const std::string& recording, const std::string& host, std::int64_t pid) {
    if (originalOf(recording))
        return runsOnItsHost(recording);
    return host == QSysInfo::machineHostName().toStdString() ? std::optional(isProcessAlive(pid)) : std::nullopt;
}

} // namespace

ScriptRecording::ScriptRecording(const std::string& path, RecordingOptions options)
    : m_path(path), m_options(std::move(options)), m_reader(path),
      m_assembler(path, {unpackRecording, std::bind_front(isAlive, path)}, stepRowsFor(m_options.everyStep)),
      m_label(newRunLabel()) {}

void ScriptRecording::keepLine(const ScriptLine& line) {
    if (const auto* launch = std::get_if<collected::Launch>(&line.event)) // the file's own may have a secret
        m_lines += encodeScriptLine(*launch);
    else
        m_lines.append(line.text).push_back('\n');
    if (m_lines.size() < linesPackedTogether)
        return;
    m_packedBytes += m_packedLines.emplace_back(packMessage(std::exchange(m_lines, {})))->zlib.size();
    if (m_packedBytes > mostPackedLineBytes) {
        m_options.keepsLines = false;
        m_packedLines.clear();
    }
}

bool ScriptRecording::hasEnded() const {
    return std::count(m_states.begin(), m_states.end(), ScriptState::Ended) == std::ssize(m_states) &&
           !m_assembler.isWrittenTo();
}

bool ScriptRecording::update() {
    if (m_reader.wasReplaced())
        *this = ScriptRecording(m_path, m_options);
    try {
        const auto read = [this] {
            return m_reader.update([this](ScriptLine line) {
                if (m_options.keepsLines)
                    keepLine(line);
                m_assembler.accept(line.process, std::move(line.event));
            });
        };
        bool changed = read();
        if (m_assembler.states() != m_states) // it may have written its last lines in between
            changed |= read();
        const std::vector<ScriptState> states = m_assembler.states();
        return std::exchange(m_states, states) != states || changed;
    } catch (const Error& error) {
        throw error.withPrefix("Cannot open " + fileName(m_path) + ": ");
    }
}

std::shared_ptr<const Run> ScriptRecording::run() {
    try {
        Run run = m_assembler.run(m_options.choice);
        run.scriptLines = m_packedLines;
        if (!m_lines.empty())
            run.scriptLines.push_back(packMessage(m_lines));
        run.label = {m_label.id, "", run.label.date.empty() ? m_label.date : run.label.date};
        if (const std::int64_t damaged = m_reader.damagedLines(); damaged > 0)
            run.notices.push_back(
                {NoticeCode::CutOff, std::to_string(damaged) + (damaged == 1 ? " line" : " lines") +
                                         " of the recording cannot be read, so steps may be missing."});
        return std::make_shared<const Run>(std::move(run));
    } catch (const Error& error) {
        throw error.withPrefix("Cannot open " + fileName(m_path) + ": ");
    }
}

std::shared_ptr<const Run> partOfSavedScript(const std::shared_ptr<const Run>& saved,
                                             const std::optional<std::string>& part, bool everyStep) {
    const Script script = saved->script.value_or(Script());
    if (saved->scriptLines.empty()) {
        if (part && chooseRank(script, part) != script.shownRank)
            throw Error("It was saved with the steps of " + script.rankName(script.shownRank) +
                        " alone. Open its recording for the others.");
        return saved;
    }
    const std::optional<bool> wasAlive = script.state == ScriptState::Ended ? std::optional(false) : std::nullopt;
    ScriptAssembler assembler(saved->file, {unpackRecording, [=](const auto&...) { return wasAlive; }},
                              stepRowsFor(everyStep));
    for (const auto& packed : saved->scriptLines) {
        const std::string lines = unpacked(*packed);
        for (const std::string_view text : split(lines, '\n')) {
            if (auto line = text.empty() ? std::nullopt : decodeScriptLine(text))
                assembler.accept(line->process, std::move(line->event));
        }
    }
    const std::string shownRun = "run " + std::to_string(script.shownRun);
    const std::string shown = script.shown() ? shownRun + ", " + script.rankName(script.shownRank) : shownRun;
    Run run = assembler.run({script.partName(part.value_or(shown)), saved->label.date});
    if (run.label.date == saved->label.date)
        run.label = saved->label;
    else
        run.label.id = newRunLabel().id;
    run.scriptLines = saved->scriptLines;
    return std::make_shared<const Run>(std::move(run));
}

QString newRecordingName(const std::vector<std::string>& command) {
    QString stem =
        QString::fromStdString(Script{.command = maskedCommand(command)}.title()).section('.', 0, 0).left(40);
    stem.replace(QRegularExpression("[^\\w-]"), "_");
    return stem + QDateTime::currentDateTime().toString("-yyyyMMdd-HHmmss-") +
           QString::fromStdString(newRunLabel().id).left(6) + ".lsrec";
}

std::string newRecordingPath(const std::vector<std::string>& command) {
    QStringList places{QDir::currentPath(), QDir::tempPath()}; // a server's home folder may be read-only
    if (makePrivateFolder(recordingsFolder()) && !fullStoreNotice())
        places.prepend(recordingsFolder());
    const QString name = newRecordingName(command);
    const auto place = std::find_if(places.cbegin(), places.cend() - 1,
                                    [&](const QString& it) { return makePrivateFile(QDir(it).filePath(name)); });
    makePrivateFile(QDir(*place).filePath(name));
    return QDir(*place).filePath(name).toStdString();
}

std::string outputPathOf(const std::string& recording) {
    return recording + ".log";
}

void checkAppendable(const std::string& path) {
    try {
        if (const QFileInfo file(QString::fromStdString(path)); file.isFile() && file.size() > 0)
            ScriptReader(path).update([](const ScriptLine& /*line*/) {});
    } catch (const Error& error) {
        throw error.withPrefix("Cannot append to " + path + ": ");
    }
}

void appendLines(const std::string& path, const std::string& lines) {
    QFile file(QString::fromStdString(path));
    QFile end(file.fileName());
    const bool endsLine =
        file.size() == 0 || (end.open(QIODevice::ReadOnly) && end.seek(end.size() - 1) && end.read(1) == "\n");
    const std::string text = (endsLine ? "" : "\n") + lines;
    if (!file.open(QIODevice::WriteOnly | QIODevice::Append | QIODevice::Unbuffered) ||
        file.write(text.data(), std::ssize(text)) != std::ssize(text))
        throw Error("Cannot write " + path + ": " + file.errorString().toStdString() + ".");
}

std::string beginRecording(const std::string& path, const std::vector<std::string>& command) {
    const collected::Launch launch{command, QDir::currentPath().toStdString(),
                                   QSysInfo::machineHostName().toStdString(), QCoreApplication::applicationPid(),
                                   newRunLabel().date};
    appendLines(path, encodeScriptLine(launch));
    // As resources/python/layerscope/collector/startup.py does.
    const QByteArray earlier = qgetenv("PYTHONPATH");
    qputenv("PYTHONPATH",
            QFile::encodeName(resourcePath("python/layerscope/inject")) + (earlier.isEmpty() ? "" : ":") + earlier);
    qputenv("LAYERSCOPE_RECORDING", QByteArray::fromStdString(path));
    return launch.date;
}

void endRecording(const std::string& path, const collected::Exit& exit) {
    try {
        if (QFile::exists(QString::fromStdString(path)))
            appendLines(path, encodeScriptLine(exit, QCoreApplication::applicationPid()));
    } catch (const Error&) { // the collector has said so
    }
}

} // namespace layerscope
