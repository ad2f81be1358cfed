#include "core/workspace/following/running_scripts.h"

#include "core/base/error.h"
#include "core/imports/scripts/secrets.h"
#include "core/jobs/hosts/ssh_command.h"
#include "core/jobs/python/script_launcher.h"
#include "core/platform/command.h"
#include "core/platform/signals.h"
#include "core/workspace/following/script_simulation.h"
#include "core/workspace/library/same_run.h"
#include "core/workspace/library/script_forecasts.h"
#include "core/workspace/library/script_recording.h"
#include "core/workspace/preferences/host_list.h"
#include "core/workspace/preferences/preferences.h"
#include "core/workspace/settings/remembered.h"

#include <QDir>
#include <QRegularExpression>

namespace layerscope {
namespace {

void checkPlace(const ScriptOrder& order) {
    if (!order.host.empty())
        return checkHostName(order.host);
    if (!QFileInfo(order.folder).isDir())
        throw Error("There is no folder " + order.folder.toStdString() + ".");
    if (!order.python.isEmpty() && !(QFileInfo(order.python).isFile() && QFileInfo(order.python).isExecutable()))
        throw Error(order.python.toStdString() + " is not a program. Choose a Python.");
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

RunningScripts::RunningScripts(RunLibrary& library, PendingFiles& pending, std::function<void(const HostPath&)> open)
    : m_library(library), m_pending(pending), m_open(std::move(open)) {
    if (const QString stored = preferences::scriptCommand.get(); !stored.isEmpty()) // earlier releases kept secrets
        preferences::scriptCommand.set(QString::fromStdString(maskedText(stored.toStdString())));
}

void RunningScripts::start(const ScriptOrder& order) {
    checkNoMaskIn(order.command);
    checkPlace(order);
    m_lastCommand = order.command.trimmed();
    preferences::scriptCommand.set(QString::fromStdString(maskedText(m_lastCommand.toStdString())));

    HostOptions options = order.host.empty() ? HostOptions() : hostNamed(order.host).options;
    options.python = order.python.toStdString();
    const auto command = [order](const QString& python) {
        return QStringList{"sh", "-c", withPython({order.command, order.folder, python, order.host})};
    };
    const std::vector<std::string> typed = maskedCommand({"sh", "-c", order.command.toStdString()});
    ScriptLauncher::Order launch{order.host,
                                 options,
                                 order.folder,
                                 newRecordingName(typed),
                                 command,
                                 false,
                                 variablesFor(order.samples, order.watchesValues)};
    const QString title = QString::fromStdString(Script{.command = typed}.title());
    if (!order.forecast)
        return m_pending.add(title, std::make_unique<ScriptLauncher>(launch), &ScriptLauncher::started, m_open);
    const auto timeout = static_cast<int>(rememberedValues().job.timeout.count());
    launch.variables = {{simulationVariable, simulationRequest(*order.forecast, false, timeout).toStdString()}};
    m_pending.add(title, std::make_unique<ScriptSimulation>(launch, *order.forecast), &ScriptSimulation::succeeded,
                  [this](const std::shared_ptr<const Run>& run) {
                      const EntryId id = m_library.put({run, run->settings});
                      m_library.keep(id);
                      m_library.select(id);
                  });
}

QString RunningScripts::lastCommand() const {
    // Another window may have started one since.
    const std::string stored = preferences::scriptCommand.get().toStdString();
    return maskedText(m_lastCommand.toStdString()) == stored ? m_lastCommand : QString::fromStdString(stored);
}

bool RunningScripts::canStop(const Run& run) {
    return isRunningScript(run) && QFile::exists(QString::fromStdString(outputPathOf(run.file))) &&
           (originalOf(run.file) ? runsOnItsHost(run.file) == true : hasProcessArgument(run.script->pid, run.file));
}

void RunningScripts::stop(const Run& run, StopRequest request) {
    if (!canStop(run))
        return;
    // supervise.py could not pass SIGKILL on, so it takes SIGTTOU to mean that.
    const char* name = request == StopRequest::Interrupt ? "INT" : request == StopRequest::Terminate ? "TERM" : "TTOU";
    if (const auto original = originalOf(run.file))
        signalHostScript(*original, name);
    else
        sendSignal(run.script->pid, name);
}

Runs RunningScripts::running() const {
    Runs runs;
    for (const Entry& entry : m_library.entries()) {
        if (canStop(*entry.run))
            runs.push_back(entry.run);
    }
    return runs;
}

} // namespace layerscope
