#include "core/workspace/following/followed_scripts.h"

#include "core/base/error.h"
#include "core/base/terminal_text.h"
#include "core/imports/scripts/secrets.h"
#include "core/jobs/run_job.h"
#include "core/store/own_folders.h"
#include "core/workspace/preferences/host_list.h"
#include "core/workspace/preferences/preferences.h"

#include <QCoreApplication>
#include <QDir>
#include <QProcess>
#include <QRegularExpression>

#include <algorithm>

namespace layerscope {
namespace {

constexpr std::chrono::milliseconds pollInterval(500);
/// The recording has every step, so the kept run may lag.
constexpr std::chrono::seconds keepInterval(10);

/// Runs its arguments with their output added to the file $0. On a full disk a script's own write would fail and end
/// it, while tee reads on. It must also outlast the signal that stops the script, for the script's last words.
constexpr const char* withOutputKept = R"("$@" 2>&1 | (trap '' HUP INT QUIT TERM XFSZ; exec tee -a "$0"))";

std::shared_ptr<ScriptRecording> recordingToFollow(const std::string& path, const std::string& date = {}) {
    return std::make_shared<ScriptRecording>(path, RecordingOptions{.choice = {.date = date}, .keepsLines = true});
}

/// A remembered command has lost its secrets, and the mask would be passed to the script in their place.
void checkNoMaskIn(const QString& command) {
    const QString filled = QString(command).replace(secretMask, "unmasked0123456789");
    const QString masked = QString::fromStdString(maskedText(filled.toStdString()));
    if (masked.count("unmasked0123456789") < command.count(secretMask))
        throw Error(std::string("Layerscope does not store secrets. Type yours again in place of ") + secretMask +
                    ", or name a variable of the environment, as in $HF_TOKEN.");
}

/// `train.py` alone is run with Python, and `python` means the chosen one even where that is called python3.
QString withPython(const ScriptOrder& order) {
    static const QRegularExpression script(R"(^(\S+\.py|'[^']*\.py'|"[^"]*\.py")(\s|$))");
    static const QRegularExpression python(R"(^python3?(?=\s|$))");
    const QString chosen = order.python.isEmpty() ? QStringLiteral("python3") : shellWord(order.python);
    QString command = order.command.trimmed();
    if (script.match(command).hasMatch())
        return chosen + ' ' + command;
    const auto word = python.match(command);
    const bool isBeside =
        order.host.empty() && QFileInfo(QFileInfo(order.python).dir(), word.captured()).canonicalFilePath() ==
                                  QFileInfo(order.python).canonicalFilePath();
    return word.hasMatch() && !order.python.isEmpty() && !isBeside ? chosen + command.mid(word.capturedLength())
                                                                   : command;
}

} // namespace

FollowedScripts::FollowedScripts(RunLibrary& library) : m_library(library) {
    connect(&library, &RunLibrary::removed, this, [this](EntryId id) {
        std::erase_if(m_followed, [id](const auto& followed) { return followed.second.entry == id; });
    });
    connect(&library, &RunLibrary::loaded, this, &FollowedScripts::followUnfinished);
    connect(&library, &RunLibrary::navigated, this, &FollowedScripts::followUnfinished); // as after Undo Remove
    connect(&m_timer, &QTimer::timeout, this, &FollowedScripts::poll);
    if (const QString stored = preferences::scriptCommand.get(); !stored.isEmpty())
        preferences::scriptCommand.set(QString::fromStdString(maskedText(stored.toStdString())));
    m_timer.setSingleShot(true);
    m_timer.start(pollInterval);
}

void FollowedScripts::startOnHost(const ScriptOrder& order) {
    checkHostName(order.host);
    HostOptions options = hostNamed(order.host).options;
    options.python = order.python.toStdString();
    const auto command = [order](const QString& python) {
        return QStringList{"sh", "-c", withPython({order.command, order.folder, python, order.host})};
    };
    const std::vector<std::string> typed = maskedCommand({"sh", "-c", order.command.toStdString()});
    m_hostScript = std::make_unique<HostScript>(
        HostScript::Order{order.host, options, order.folder, newRecordingName(typed), command, false, order.samples});
    const auto finish = [this] { m_hostScript.release()->deleteLater(); }; // we are inside one of its signals
    const QString title = QString::fromStdString(Script{.command = typed}.title());
    connect(m_hostScript.get(), &HostScript::progressed, this,
            [this, title](const Progress& step) { emit progressed(title, step); });
    connect(m_hostScript.get(), &HostScript::started, this, [this, finish](const HostPath& recording) {
        finish();
        emit startedOnHost(recording);
    });
    connect(m_hostScript.get(), &HostScript::failed, this, [this, finish](const Notice& why) {
        finish();
        emit failed(why);
        emit busyChanged();
    });
    emit busyChanged();
}

void FollowedScripts::stopConnecting() {
    if (std::exchange(m_hostScript, nullptr))
        emit busyChanged();
}

void FollowedScripts::start(const ScriptOrder& order) {
    checkNoMaskIn(order.command);
    if (order.host.empty())
        startHere(order);
    else
        startOnHost(order);
    m_lastCommand = order.command.trimmed();
    preferences::scriptCommand.set(QString::fromStdString(maskedText(m_lastCommand.toStdString())));
}

QString FollowedScripts::lastCommand() const {
    const QString stored = preferences::scriptCommand.get(); // another window may have started one since
    return maskedText(m_lastCommand.toStdString()) == stored.toStdString() ? m_lastCommand : stored;
}

void FollowedScripts::startHere(const ScriptOrder& order) {
    if (!QFileInfo(order.folder).isDir())
        throw Error("There is no folder " + order.folder.toStdString() + ".");
    if (!order.python.isEmpty() && !(QFileInfo(order.python).isFile() && QFileInfo(order.python).isExecutable()))
        throw Error(order.python.toStdString() + " is not a program. Choose a Python.");
    const std::vector<std::string> command{"sh", "-c", withPython(order).toStdString()};
    const std::string path = newRecordingPath(command, order.folder);
    const QString output = QString::fromStdString(outputPathOf(path));
    makePrivateFile(output);

    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    environment.insert("PYTHONUNBUFFERED", "1"); // its output goes to a file, and is to show at once
    if (!order.python.isEmpty())
        environment.insert("PATH", QFileInfo(order.python).absolutePath() + ':' + environment.value("PATH"));
    if (!order.samples)
        environment.insert(samplingVariable, "0");
    QProcess process;
    process.setProgram("/bin/sh");
    process.setArguments({"-c", withOutputKept, output, QCoreApplication::applicationDirPath() + "/layerscope-cli",
                          "record", "--recording", QString::fromStdString(path), "--output", QProcess::nullDevice(),
                          "--", "sh", "-c", QString::fromStdString(command[2])});
    process.setWorkingDirectory(order.folder);
    process.setProcessEnvironment(environment);
    process.setStandardInputFile(QProcess::nullDevice());
    process.setStandardOutputFile(QProcess::nullDevice());
    process.setStandardErrorFile(QProcess::nullDevice());
    qint64 pid = 0;
    if (!process.startDetached(&pid))
        throw Error("The script cannot be started: " + process.errorString().toStdString() + ".");
    m_followed[path] = {.recording = recordingToFollow(path), .isFromStart = true, .pid = pid};
}

EntryId FollowedScripts::entryOf(const Run& run) const {
    const auto& entries = m_library.entries();
    const auto same = std::find_if(entries.begin(), entries.end(), [&](const Entry& it) {
        return it.run->script && it.run->file == run.file && it.run->label.date == run.label.date;
    });
    return same == entries.end() ? EntryId() : same->id;
}

bool FollowedScripts::follows(const Entry& entry) const {
    const auto followed = m_followed.find(entry.run->file);
    return followed != m_followed.end() && followed->second.entry == entry.id && followed->second.recording;
}

EntryId FollowedScripts::add(const std::shared_ptr<const Run>& run, std::shared_ptr<ScriptRecording> recording) {
    const EntryId id = m_library.put({.run = run, .id = entryOf(*run)});
    m_library.keep(id);
    // A look at an earlier run of the recording must not end the following of the one that goes on.
    const Entry* other = m_followed.contains(run->file) ? m_library.find(m_followed[run->file].entry) : nullptr;
    const bool goesOn =
        other && other->id != id && other->run->script && other->run->script->state == ScriptState::Running;
    if (recording && !(goesOn && run->label.date < other->run->label.date))
        m_followed[run->file] = {id, std::move(recording), true};
    return id;
}

bool FollowedScripts::canStop(const Run& run) {
    return run.script && run.script->state == ScriptState::Running &&
           QFile::exists(QString::fromStdString(outputPathOf(run.file))) &&
           (originalOf(run.file) ? runsOnItsHost(run.file) == true : hasProcessArgument(run.script->pid, run.file));
}

void FollowedScripts::stop(const Run& run, StopRequest request) {
    if (!run.script || !canStop(run))
        return;
    if (const auto original = originalOf(run.file))
        stopHostScript(*original, request);
    else
        stopProcessGroup(run.script->pid, request);
}

Runs FollowedScripts::running() const {
    Runs runs;
    for (const Entry& entry : m_library.entries()) {
        if (canStop(*entry.run))
            runs.push_back(entry.run);
    }
    return runs;
}

bool FollowedScripts::isStarting() const {
    return std::any_of(m_followed.begin(), m_followed.end(), [](const auto& it) { return !it.second.entry; });
}

void FollowedScripts::followUnfinished() {
    for (const Entry& entry : m_library.entries()) {
        const Run& run = *entry.run;
        if (run.script && run.script->state != ScriptState::Ended && !m_followed.contains(run.file) &&
            isScriptRecording(run.file))
            m_followed[run.file] = {entry.id, recordingToFollow(run.file, run.label.date)};
    }
}

void FollowedScripts::poll() {
    for (const auto& [path, followed] : m_followed) {
        if (!followed.recording ||
            (!followed.entry && QFileInfo(QString::fromStdString(path)).size() == 0 && isProcessAlive(followed.pid)))
            continue;
        m_background.start([this, path = path, recording = followed.recording](const Background::Ticket& ticket) {
            std::function<void()> finish;
            try {
                if (!recording->update())
                    return;
                finish = [this, path, run = recording->run()] { take(path, run); };
            } catch (const std::exception& error) {
                finish = [this, path, why = noticeOf(error)] { giveUp(path, why); };
            }
            ticket.post([this, path, recording, finish] {
                if (const auto current = m_followed.find(path);
                    current != m_followed.end() && current->second.recording == recording)
                    finish();
            });
        });
    }
    m_background.start(
        [this](const Background::Ticket& ticket) { ticket.post([this] { m_timer.start(pollInterval); }); });
}

void FollowedScripts::take(const std::string& path, const std::shared_ptr<const Run>& run) {
    Followed& followed = m_followed.at(path);
    const Entry* earlier = m_library.find(followed.entry);
    auto stage = std::make_shared<Run>(*run);
    if (earlier && earlier->run->label.date != run->label.date) {
        if (!followed.isFromStart) // another recording has that name now
            return giveUp(path, {});
        // A command that has appended to the file gets an entry of its own.
        followed.entry = entryOf(*run);
        followed.sinceKept.invalidate();
        earlier = m_library.find(followed.entry);
        stage->label.id = newRunLabel().id;
    }
    if (earlier)
        stage->label = earlier->run->label;
    // A range of the timeline stays, since the sampled step does.
    followed.entry = m_library.put({.run = stage,
                                    .id = followed.entry,
                                    .earlier = earlier && earlier->earlier,
                                    .excerpt = earlier ? earlier->excerpt : nullptr});
    if (!followed.sinceKept.isValid() ||
        followed.sinceKept.hasExpired(std::chrono::milliseconds(keepInterval).count()) || !run->script ||
        run->script->state != ScriptState::Running) {
        m_library.keep(followed.entry);
        followed.sinceKept.start();
    }
    if (!earlier)
        emit begun(followed.entry);
}

/// What has been read stays in the list.
void FollowedScripts::giveUp(const std::string& path, const Notice& why) {
    Followed& followed = m_followed.at(path);
    followed.recording.reset();
    if (followed.entry)
        return;
    m_followed.erase(path);
    QFile output(QString::fromStdString(outputPathOf(path)));
    const QByteArray printed = output.open(QIODevice::ReadOnly) ? output.read(1000).trimmed() : QByteArray();
    emit failed({.text = "The script is not being recorded. " +
                         (printed.isEmpty() ? why.text : withoutEscapes(printed.toStdString()))});
}

} // namespace layerscope
