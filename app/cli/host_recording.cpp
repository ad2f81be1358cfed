#include "app/cli/host_recording.h"

#include "app/cli/record_command.h"
#include "app/cli/running.h"
#include "core/jobs/hosts/download.h"
#include "core/jobs/hosts/ssh_command.h"
#include "core/jobs/python/host_script.h"
#include "core/platform/signals.h"
#include "core/report/text_table.h"
#include "core/store/output_file.h"

#include <QFile>
#include <QSocketNotifier>

#include <iostream>

namespace layerscope::cli {
namespace {

HostPath startOnHost(const Options& options) {
    const auto command = [words = options.usersCommand](const QString& python) {
        QStringList list;
        for (const std::string& word : words)
            list << QString::fromStdString(word);
        if (list[0].endsWith(".py"))
            list.prepend("python3");
        if ((list[0] == "python" || list[0] == "python3") && !python.isEmpty())
            list[0] = python;
        return list;
    };
    HostScript script({options.settings.host, options.job.host, QString::fromStdString(options.folder),
                       newRecordingName(options.usersCommand), command, true, options.samples});
    return resultOf(script, &HostScript::started);
}

/// Passes signals on to the script, and passes on what it prints and records, until it has ended.
class Attachment : public QObject {
public:
    Attachment(HostPath original, const Options& options)
        : m_original(std::move(original)), m_login{m_original.host, options.job.host.python, false},
          m_copy(copyPathOf(m_original)), m_named(options.file), m_signals(catchAllSignals(), QSocketNotifier::Read) {
        connect(&m_signals, &QSocketNotifier::activated, this, [this] {
            if (const std::string name = takeCaughtSignal(); name == "HUP") // a closed terminal is a lost link
                m_loop.exit(1);
            else if (!name.empty())
                signalHostScript(m_original, name);
        });
    }

    /// Returns false if the link was lost first.
    bool follow() {
        fetch();
        return m_loop.exec() == 0;
    }

private:
    void fetch() {
        m_download = std::make_unique<Download>(m_login, m_original.path);
        connect(m_download.get(), &Download::failed, this, [this](const Notice& why) {
            if (why.code == NoticeCode::LinkFailed && !std::exchange(m_hasRetried, true))
                return QTimer::singleShot(0, this, &Attachment::fetch);
            if (why.code != NoticeCode::LinkFailed)
                std::cerr << "Layerscope: " << printable(why.text) << '\n';
            m_loop.exit(1);
        });
        connect(m_download.get(), &Download::succeeded, this, [this] {
            m_hasRetried = false;
            passOn(".log", m_outputBytes, std::cout);
            passOn(".err", m_errorBytes, std::cerr);
            appendToNamed();
            if (runsOnItsHost(m_copy.toStdString()) == false)
                m_loop.quit();
            else
                QTimer::singleShot(std::chrono::milliseconds(300), this, &Attachment::fetch);
        });
    }

    void passOn(const char* suffix, qint64& passed, std::ostream& stream) const {
        if (QFile file(m_copy + suffix); file.open(QIODevice::ReadOnly) && file.seek(passed)) {
            const QByteArray added = file.readAll();
            stream.write(added.constData(), added.size()).flush();
            passed += added.size();
        }
    }

    /// Only whole lines, as a script on this machine would write them.
    void appendToNamed() {
        QFile file(m_copy);
        if (m_named.empty() || !file.open(QIODevice::ReadOnly) || !file.seek(m_recordedBytes))
            return;
        QByteArray added = file.readAll();
        added.truncate(added.lastIndexOf('\n') + 1);
        m_recordedBytes += added.size();
        try {
            if (!added.isEmpty())
                appendLines(m_named, added.toStdString());
        } catch (const Error& error) {
            std::cerr << "Layerscope: " << printable(error.what()) << " The host has the whole recording.\n";
            m_named.clear();
        }
    }

    const HostPath m_original;
    const Login m_login;
    const QString m_copy;
    /// The file of --recording; "" for none.
    std::string m_named;
    QSocketNotifier m_signals;
    QEventLoop m_loop;
    std::unique_ptr<Download> m_download;
    bool m_hasRetried = false;
    qint64 m_outputBytes = 0;
    qint64 m_errorBytes = 0;
    qint64 m_recordedBytes = 0;
};

} // namespace

int recordOnHost(const Options& options, Outputs& outputs) {
    if (!options.file.empty()) {
        checkWritable(options.file);
        checkAppendable(options.file);
    }
    const HostPath original = startOnHost(options);
    const std::string address = printable(shellWord(original.text()).toStdString());
    std::cerr << "Layerscope: Recording to " << address << ".\n";
    if (!Attachment(original, options).follow())
        throw Error("The link to " + original.host + " was lost. The script goes on there. To attach again, open " +
                    address + " in the window, or give that to 'layerscope-cli show'.");

    ScriptRecording recording = recordingFor(copyPathOf(original).toStdString(), options);
    reportOnRecording(recording, options, outputs);
    const auto run = recording.run();
    return run->script ? run->script->exitStatus.value_or(1) : 1;
}

} // namespace layerscope::cli
