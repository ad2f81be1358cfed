#include "app/cli/commands.h"

#include "core/analysis/roll_up.h"
#include "core/formats/read_model.h"
#include "core/jobs/device_query.h"
#include "core/jobs/profile_job.h"
#include "core/model/error.h"
#include "core/report/atomic_file.h"
#include "core/report/csv.h"
#include "core/report/json_report.h"
#include "core/report/text_report.h"

#include <QEventLoop>

#include <unistd.h>

#include <iostream>

namespace layerscope::cli {
namespace {

/// One line that rewrites itself, and only on a terminal. An empty text clears it.
void showStatus(const std::string& text) {
    if (isatty(STDERR_FILENO) != 0)
        std::cerr << "\r\033[K" << text << std::flush;
}

/// Runs the event loop until `job` emits `success`. Throws Error if it fails instead.
template <typename Job, typename Signal>
void await(Job& job, Signal success) {
    QEventLoop loop;
    std::optional<std::string> failure;
    QObject::connect(&job, success, &loop, &QEventLoop::quit);
    QObject::connect(&job, &Job::failed, &loop, [&](const QString& message) {
        failure = message.toStdString();
        loop.quit();
    });
    loop.exec();
    showStatus("");
    if (failure)
        throw Error(*failure);
}

std::string devicesReport(const Options& options) {
    DeviceQuery query(options.worker);
    DeviceList list;
    QObject::connect(&query, &DeviceQuery::answered, [&](const DeviceList& answer) { list = answer; });
    await(query, &DeviceQuery::answered);
    return options.format == Format::Json  ? devicesJson(list)
           : options.format == Format::Csv ? devicesCsv(list)
                                           : devicesText(list);
}

std::shared_ptr<const Run> profile(std::shared_ptr<const Model> model, const Options& options) {
    ProfileJob job(std::move(model), options.settings, options.worker);
    std::shared_ptr<const Run> latest;
    QObject::connect(&job, &ProfileJob::published, [&](const std::shared_ptr<const Run>& run) { latest = run; });
    QObject::connect(&job, &ProfileJob::progressed, [](const Progress& progress) {
        showStatus(progress.stage + (progress.steps > 0
                                         ? " " + std::to_string(progress.step) + " of " + std::to_string(progress.steps)
                                         : "..."));
    });
    await(job, &ProfileJob::succeeded);
    if (!latest)
        throw Error("The worker ended without a result.");
    return latest;
}

std::string modelReport(const Options& options) {
    const auto model = std::make_shared<const Model>(readModel(options.file));
    const auto run = options.command == Command::Profile ? profile(model, options)
                                                         : std::make_shared<const Run>(inspectionRun(model));
    for (const auto& warning : run->warnings)
        std::cerr << "Note: " << printable(warning) << '\n';
    if (options.format == Format::Json)
        return runJson(*run);
    if (options.format == Format::Csv)
        return runCsv(*run, options.grouping);
    const int everyRow = std::numeric_limits<int>::max();
    return runText(*run, options.grouping,
                   options.depth.value_or(options.grouping == Grouping::Operator ? 0 : everyRow));
}

} // namespace

int runCommand(const Options& options) {
    try {
        if (!options.output.empty())
            checkWritable(options.output, options.file); // before a long run, not after it
        const std::string report = options.command == Command::Devices ? devicesReport(options) : modelReport(options);
        if (!options.output.empty())
            writeAtomically(options.output, report);
        else if (!(std::cout << report << std::flush))
            throw Error("Cannot write to standard output.");
        return 0;
    } catch (const std::exception& error) {
        std::cerr << "Error: " << printable(error.what()) << '\n';
        return 1;
    }
}

} // namespace layerscope::cli
