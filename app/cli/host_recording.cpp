#include "app/cli/host_recording.h"

#include "app/cli/record_command.h"
#include "app/cli/running.h"
#include "core/formats/io/growing_file.h"
#include "core/jobs/hosts/download.h"
#include "core/jobs/hosts/ssh_command.h"
#include "core/jobs/python/script_launcher.h"
#include "core/platform/signals.h"
#include "core/report/formats/text_format.h"
#include "core/store/output_file.h"

#include <QSocketNotifier>

#include <filesystem>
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
    ScriptLauncher script({options.settings.host, options.job.host, QString::fromStdString(options.folder),
                           newRecordingName(options.usersCommand), command, true,
                           variablesFor(options.samples, options.watchesValues)});
    return resultOf(script, &ScriptLauncher::started);
}

/// Passes signals on to the script, and passes on what it prints and records, until it has ended.
class Attachment : public QObject {
public:
    Attachment(HostPath original, const Options& options)
        : m_original(std::move(original)), m_login{m_original.host, options.job.host.python, false},
          m_copy(copyPathOf(m_original).toStdString()), m_named(options.file),
          m_signals(catchAllSignals(), QSocketNotifier::Read) {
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
            passOn(m_output, std::cout);
            passOn(m_errors, std::cerr);
            appendToNamed();
            if (runsOnItsHost(m_copy) == false)
                m_loop.quit();
            else
                QTimer::singleShot(std::chrono::milliseconds(300), this, &Attachment::fetch);
        });
    }

    static void passOn(GrowingFile& file, std::ostream& stream) {
        if (std::error_code ignored; std::filesystem::exists(file.path(), ignored))
            file.readOn([&](std::string_view bytes) { stream << bytes << std::flush; });
    }

    /// Only whole lines, as a script on this machine would write them.
    void appendToNamed() {
        if (m_named.empty())
            return;
        try {
            m_lines.readOn([this](std::string_view bytes) { m_unwritten += bytes; });
            if (const std::size_t whole = m_unwritten.rfind('\n') + 1; whole > 0) {
                appendLines(m_named, m_unwritten.substr(0, whole));
                m_unwritten.erase(0, whole);
            }
        } catch (const Error& error) {
            std::cerr << "Layerscope: " << printable(error.what()) << " The host has the whole recording.\n";
            m_named.clear();
        }
    }

    const HostPath m_original;
    const Login m_login;
    const std::string m_copy;
    /// The file of --recording; "" for none.
    std::string m_named;
    QSocketNotifier m_signals;
    QEventLoop m_loop;
    std::unique_ptr<Download> m_download;
    bool m_hasRetried = false;
    GrowingFile m_output{m_copy + ".log"};
    GrowingFile m_errors{m_copy + ".err"};
    GrowingFile m_lines{m_copy};
    std::string m_unwritten;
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
