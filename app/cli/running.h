// Waits for the jobs of the command line, shows their progress, and stops them on a signal.
#pragma once

#include "app/cli/options.h"
#include "core/base/error.h"
#include "core/jobs/hosts/host_path.h"
#include "core/model/self_check.h"
#include "core/protocol/messages.h"
#include "core/workspace/workspace.h"

#include <QEventLoop>

namespace layerscope::cli {

/// Gets each stage of the current entry's run. If it throws Error, so does waitFor().
using StageHandler = std::function<void(const std::shared_ptr<const Run>&)>;

/// Waits until the workspace has done all that it was asked. Returns why that failed, if it did.
std::optional<Notice> waitFor(Workspace& workspace, const StageHandler& handle = {});

/// One line that rewrites itself, and only on a terminal. An empty text clears it.
void showStatus(const std::string& text);
void showProgress(const Progress& progress);

/// Returns false if a signal ended the loop.
bool runUntilQuit(QEventLoop& loop);

// These throw Error.
DeviceList findDevices(const Options& options);
SelfCheckResult runSelfCheck(const Options& options);
/// For host:path it fetches a copy, and returns that one's path.
std::string pathHere(const std::string& path, const Options& options);

/// Waits for `job` to emit `done`, and returns that signal's argument. Throws Error if it fails, or on a signal.
template <typename Job, typename Value>
Value resultOf(Job& job, void (Job::*done)(const Value&)) {
    QEventLoop loop;
    Value result;
    std::optional<Notice> failure;
    QObject::connect(&job, &Job::progressed, &loop, showProgress);
    QObject::connect(&job, done, &loop, [&](const Value& value) {
        result = value;
        loop.quit();
    });
    QObject::connect(&job, &Job::failed, &loop, [&](const Notice& notice) {
        failure = notice;
        loop.quit();
    });
    if (!runUntilQuit(loop))
        throw Error("Stopped.");
    if (failure)
        throw Error(*failure);
    return result;
}

} // namespace layerscope::cli
