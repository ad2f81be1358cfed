#include "app/cli/running.h"

#include "core/base/units.h"
#include "core/jobs/device_query.h"
#include "core/jobs/hosts/download.h"
#include "core/platform/signals.h"
#include "core/platform/system.h"
#include "core/report/formats/text_format.h"
#include "core/report/kinds/kind.h"
#include "core/report/sections/conditions.h"
#include "core/workspace/preferences/host_list.h"
#include "core/workspace/queue/self_check_job.h"

#include <QEventLoop>
#include <QSocketNotifier>

#include <iostream>

namespace layerscope::cli {
namespace {

void announceEpoch(const Run& run, const Epoch& epoch) {
    showStatus("");
    std::cerr << "Epoch " << epoch.number << " of " << run.training()->settings.epochs << ": "
              << bytesText(epoch.peakAllocatedBytes.value_or(0)) << " peak " << kindOf(run)->memoryName() << ", "
              << quantityText(epoch.seconds.value_or(0), Unit::Seconds) << '\n';
}

} // namespace

void showStatus(const std::string& text) {
    if (standardErrorIsTerminal())
        std::cerr << "\r\033[K" << printable(text) << std::flush;
}

void showProgress(const Progress& progress) {
    if (static const bool isForPython = qEnvironmentVariableIsSet("LAYERSCOPE_PROGRESS_LINES"); isForPython) {
        std::cerr << "Progress: " << progress.step << ' ' << progress.steps << ' ' << printable(progressText(progress))
                  << '\n';
        return;
    }
    // A wait in a queue may take hours, so a log gets it too.
    static std::string lastWait;
    if (progress.isWaiting && !standardErrorIsTerminal() && std::exchange(lastWait, progress.stage) != progress.stage)
        std::cerr << printable(progress.stage) << ".\n";
    // ssh may put a prompt after it.
    showStatus(progressText(progress) + " ");
}

bool runUntilQuit(QEventLoop& loop) {
    const QSocketNotifier stopSignals(catchStopSignals(), QSocketNotifier::Read);
    QObject::connect(&stopSignals, &QSocketNotifier::activated, &loop, [&] { loop.exit(1); });
    const bool stopped = loop.exec() != 0;
    showStatus("");
    return !stopped;
}

std::optional<Notice> waitFor(Workspace& workspace, const StageHandler& handle) {
    const RunLibrary& library = workspace.library();
    QEventLoop loop;
    std::optional<Notice> refusal;
    std::shared_ptr<const Run> run = library.current()->run;
    std::size_t announced = 0;
    QObject::connect(&library, &RunLibrary::entriesChanged, &loop, [&] {
        if (std::exchange(run, library.current()->run) == library.current()->run || !handle || refusal)
            return;
        try {
            handle(run); // first, so that an epoch that has been announced is stored
        } catch (const Error& error) {
            refusal = error.notice();
            loop.quit();
        }
        for (; run->kind() == RunKind::Training && run->history && announced < run->history->epochs.size(); ++announced)
            announceEpoch(*run, run->history->epochs[announced]);
    });
    QObject::connect(&workspace, &Workspace::progressed, &loop,
                     [](const QString& /*file*/, const Progress& progress) { showProgress(progress); });
    QObject::connect(&workspace, &Workspace::busyChanged, &loop, [&] {
        if (!workspace.busy())
            loop.quit();
    });
    if (workspace.busy() && !runUntilQuit(loop)) {
        workspace.stop();
        return Notice{.text = "Stopped."};
    }
    if (refusal)
        throw Error(*refusal);
    const Notices& errors = workspace.notices().errors();
    return errors.empty() ? std::nullopt : std::optional(errors.front());
}

DeviceList findDevices(const Options& options) {
    const RunSettings& settings = options.settings;
    if (settings.engine == Engine::Python) {
        DeviceQuery query(settings.host, options.job);
        return resultOf(query, &DeviceQuery::answered);
    }
    DeviceQuery ofWorker(options.job);
    DeviceList list = resultOf(ofWorker, &DeviceQuery::answered);
    try {
        if (settings.engine == Engine::Auto) {
            DeviceQuery ofPythons("", forPythonsHere(options.job));
            mergeDevices(list, resultOf(ofPythons, &DeviceQuery::answered));
        }
    } catch (const Error& error) {
        if (!options.job.build.python.empty())
            throw;
        if (error.notice().code != NoticeCode::NoPython)
            std::cerr << "Note: " << printable(error.what()) << '\n';
    }
    return list;
}

SelfCheckResult runSelfCheck(const Options& options) {
    SelfCheckJob job(options.settings, options.job);
    QEventLoop loop;
    QObject::connect(&job, &SelfCheckJob::progressed, showProgress);
    QObject::connect(&job, &SelfCheckJob::finished, &loop, &QEventLoop::quit);
    if (!runUntilQuit(loop))
        throw Error("Stopped.");
    return job.result();
}

std::string pathHere(const std::string& path, const Options& options) {
    const auto remote = parseHostPath(QString::fromStdString(path));
    if (!remote)
        return path;
    const HostOptions host = remote->host == options.settings.host ? options.job.host : hostNamed(remote->host).options;
    Download download({remote->host, host.python}, remote->path);
    return resultOf(download, &Download::succeeded).toStdString();
}

} // namespace layerscope::cli
