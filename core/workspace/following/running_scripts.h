// Starts and stops the scripts that the window records.
#pragma once

#include "core/jobs/hosts/host_path.h"
#include "core/workspace/following/pending_files.h"
#include "core/workspace/library/run_library.h"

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
    /// If it is set, the script is not run for real but forecast, on this machine.
    std::optional<ForecastTask> forecast;
    bool watchesValues = false;
};

enum class StopRequest { Interrupt, Terminate, Kill };

class RunningScripts {
public:
    /// `open` gets the recording of each script that has started.
    RunningScripts(RunLibrary& library, PendingFiles& pending, std::function<void(const HostPath&)> open);

    /// The script outlives the window, unless it is forecast. Throws Error.
    void start(const ScriptOrder& order);
    /// As it was last typed. It has its secrets only until the window closes.
    QString lastCommand() const;

    /// Whether its script runs, and Layerscope has started it apart from a terminal.
    static bool canStop(const Run& run);
    static void stop(const Run& run, StopRequest request);
    /// The runs of the list that canStop().
    Runs running() const;

private:
    RunLibrary& m_library;
    PendingFiles& m_pending;
    const std::function<void(const HostPath&)> m_open;
    QString m_lastCommand;
};

} // namespace layerscope
