// Starts and stops the scripts that the window records, and keeps the entries of open recordings up to date.
#pragma once

#include "core/jobs/hosts/ssh_command.h"
#include "core/jobs/launch/background.h"
#include "core/jobs/python/host_script.h"
#include "core/platform/command.h"
#include "core/workspace/library/run_library.h"
#include "core/workspace/library/script_recording.h"

#include <QElapsedTimer>
#include <QTimer>

namespace layerscope {

/// What the user has typed into Record a Script.
struct ScriptOrder {
    /// For the shell.
    QString command;
    QString folder;
    /// The interpreter that `python` and `torchrun` are to mean; "" for whichever PATH has.
    QString python;
    /// "" for this machine. The folder and the Python are then that host's.
    std::string host;
    bool samples = true;
};

class FollowedScripts : public QObject {
    Q_OBJECT

public:
    explicit FollowedScripts(RunLibrary& library);

    /// The script runs under a layerscope-cli of its own, so it outlives the window. Its entry becomes the current one
    /// as soon as it has begun. Throws Error.
    void start(const ScriptOrder& order);
    /// Adds a recording that has just been read, in place of its earlier entry if it has one. Unless
    /// `recording` is null, it is followed.
    EntryId add(const std::shared_ptr<const Run>& run, std::shared_ptr<ScriptRecording> recording);

    bool follows(const Entry& entry) const;
    /// As it was last typed. Only in this sitting does it have its secrets.
    QString lastCommand() const;

    /// Whether its script runs, and a window has started it.
    static bool canStop(const Run& run);
    static void stop(const Run& run, StopRequest request);
    /// The runs of the list that canStop().
    Runs running() const;
    /// A script has been started, but has no entry yet.
    bool isStarting() const;
    /// A host is being asked to start one.
    bool isConnecting() const { return m_hostScript != nullptr; }
    void stopConnecting();

signals:
    void progressed(const QString& script, const layerscope::Progress& progress);
    /// Of isConnecting().
    void busyChanged();
    /// A script has started on a host. Its recording is to be opened.
    void startedOnHost(const layerscope::HostPath& recording);
    /// A script that was started has its entry now.
    void begun(layerscope::EntryId id);
    void failed(const layerscope::Notice& notice);

private:
    struct Followed {
        /// None while it is starting.
        EntryId entry;
        std::shared_ptr<ScriptRecording> recording;
        /// Whether `recording` has made the entry, and so would notice if the file were replaced.
        bool isFromStart = false;
        /// Of the shell around its layerscope-cli, while it is starting.
        qint64 pid = 0;
        QElapsedTimer sinceKept;
    };

    /// Kept runs whose scripts were going on when the window was last closed.
    void followUnfinished();
    void startOnHost(const ScriptOrder& order);
    void startHere(const ScriptOrder& order);
    /// None if the list does not have that run of that recording.
    EntryId entryOf(const Run& run) const;
    void poll();
    void take(const std::string& path, const std::shared_ptr<const Run>& run);
    void giveUp(const std::string& path, const Notice& why);

    RunLibrary& m_library;
    QString m_lastCommand;
    std::unique_ptr<HostScript> m_hostScript;
    /// By path.
    std::map<std::string, Followed> m_followed;
    /// Polled, because change notifications do not cross network file systems.
    QTimer m_timer;
    Background m_background;
};

} // namespace layerscope
