#include "app/cli/commands.h"

#include "app/cli/file_commands.h"
#include "app/cli/host_recording.h"
#include "app/cli/outputs.h"
#include "app/cli/record_command.h"
#include "app/cli/reports.h"
#include "app/cli/running.h"
#include "app/cli/unused_options.h"
#include "app/cli/wording.h"
#include "core/jobs/launch/diagnostic_log.h"
#include "core/jobs/launch/python_query.h"
#include "core/report/csv.h"
#include "core/report/json_report.h"
#include "core/report/self_check_report.h"
#include "core/report/text_report.h"
#include "core/report/text_table.h"
#include "core/workspace/file_settings.h"
#include "core/workspace/queue/calibration_job.h"
#include "core/workspace/timelines.h"

#include <QEventLoop>

#include <filesystem>
#include <iostream>

namespace layerscope::cli {
namespace {

void printNote(const Notice& notice) {
    std::cerr << "Note: " << printable(withRemedy(notice)) << '\n';
}

std::string devicesReport(const Options& options) {
    const DeviceList list = findDevices(options);
    return options.format == Format::Json  ? devicesJson(list)
           : options.format == Format::Csv ? devicesCsv(list)
                                           : devicesText(list);
}

/// Returns the exit status.
int selfCheck(const Options& options, const Outputs& outputs) {
    const SelfCheckResult result = runSelfCheck(options);
    outputs.write(options.format == Format::Json  ? selfCheckJson(result)
                  : options.format == Format::Csv ? selfCheckCsv(result)
                                                  : selfCheckText(result));
    return result.passed() ? 0 : 1;
}

std::string calibrationReport(const Options& options) {
    CalibrationJob job(options.settings, options.job, options.name);
    return printable(calibrationText(resultOf(job, &CalibrationJob::succeeded))) + '\n';
}

/// With copies in place of the files on hosts.
Options withFilesHere(Options options) {
    if (options.command == Command::Record)
        return options;
    for (std::string* path : {&options.file, &options.match})
        *path = pathHere(*path, options);
    for (std::string& path : options.runs)
        path = pathHere(path, options);
    return options;
}

std::string pythonsReport() {
    const PythonQuery query(PythonQuery::usualPaths(), {});
    std::vector<TextLine> lines{{"Interpreter", "Python", "torch", "torchvision", "timm", "transformers"}};
    QEventLoop loop;
    QObject::connect(&query, &PythonQuery::answered, [&](const QList<Interpreter>& found) {
        for (const Interpreter& python : found) {
            TextLine line{python.path.toStdString(), python.version.toStdString()};
            while (line.size() < lines[0].size())
                line.push_back(python.packages.value(lines[0][line.size()].c_str(), "\u2013").toStdString());
            lines.push_back(std::move(line));
        }
        loop.quit();
    });
    loop.exec();
    return alignedAfterNames(lines, lines[0].size());
}

/// Asks the workspace for what the command does with the file that it has just opened.
void start(Workspace& workspace, EntryId id, const Opened& opened, const Options& options) {
    const bool onlyShows = options.command == Command::Inspect || options.command == Command::Show;
    if (opened.role == FileRole::Model) {
        if (!onlyShows)
            workspace.run(options.settings);
        else if (opened.run->model->kind == FileKind::Blueprint) // it has no layers before that
            workspace.run({taskOnOpening});
        else if (options.command == Command::Show)
            workspace.runAsOnOpening(id);
    } else if (const auto settings = withAnotherCard(*opened.run, options)) {
        printNote({.text = "This is a saved forecast. Its card and context change; its other settings stay as saved."});
        workspace.chooseCard(*settings);
    } else if (!onlyShows && options.command != Command::Graph && opened.role != FileRole::Log) {
        printNote({.text = opened.role == FileRole::SavedRun
                               ? "This is a saved run. It is shown as it was saved, and nothing is run."
                               : "This is a recording, not a model. It is shown as it is, and nothing is run."});
    }
}

/// Of a run that failed: training keeps its finished epochs, and a sweep the times before it.
bool isWorthReporting(const Run& run) {
    return (run.history && !run.history->epochs.empty()) || (run.latency() && run.origin != Origin::Forecast);
}

/// Carries out the command, and leaves its result as the current entry. Returns the failure of a run that is worth
/// reporting all the same.
std::optional<Notice> carryOut(Workspace& workspace, EntryId id, const Opened& opened, const Options& options,
                               const StageHandler& handle) {
    start(workspace, id, opened, options);
    const bool runs = workspace.working();
    std::optional<Notice> failure = waitFor(workspace, handle);
    const std::shared_ptr<const Run> run = workspace.library().current()->run;
    if (failure && (run == opened.run || !isWorthReporting(*run)))
        throw Error(*failure);
    if (const auto& advice = workspace.notices().advice())
        printNote(*advice);
    else if (runs && run == opened.run)
        throw Error("The worker ended without a result.", Remedy::ShowDiagnostics);
    return failure;
}

/// Gives the trace the layers of the model that --match names.
void matchAsAsked(Workspace& workspace, EntryId trace, const Options& options, Outputs& outputs) {
    const auto [id, opened] = workspace.openNow(options.match, {FileRole::Model});
    outputs.protect(*opened.run);
    carryOut(workspace, id, opened, options, [&](const auto& run) { outputs.protect(*run); });
    const Entry& model = *workspace.library().current();
    if (!canNameLayers(*model.run))
        throw Error(fileName(options.match) +
                    " has not run, so its operators are not known. Profile it with --save, and match to that run.");
    workspace.match(trace, model.id);
    workspace.library().select(trace);
    if (const auto failure = waitFor(workspace))
        throw Error(*failure);
}

void reportOnFile(const Options& options, Outputs& outputs) {
    const auto expected = options.command == Command::Show
                              ? std::nullopt
                              : std::optional(options.command == Command::Log ? FileRole::Log : FileRole::Model);
    Workspace workspace(options.job);
    const auto [id, opened] = workspace.openNow(
        options.file,
        {expected, options.part, options.log, {}, options.scriptRows == XUnit::Step, !options.save.empty()});
    outputs.protect(*opened.run);
    refuseUnusedOptions(options, opened);
    if (asksForValues(options)) {
        if (!opened.run->model->contents)
            throw UsageError(fileName(options.file) + " is no model file, so it holds no tensors or values.");
        return outputs.write(valuesReport(*opened.run->model, options));
    }
    const auto named = [name = options.name.empty() ? opened.run->label.name : options.name](const auto& run) {
        return run->label.name == name ? run : renamed(*run, name);
    };
    // The first stage comes before the long work, and knows every file that the build has read.
    std::optional<Notice> failure =
        carryOut(workspace, id, opened, options, [&, warned = false](const auto& stage) mutable {
            outputs.protect(*stage);
            // A pipe or a terminal would get one copy of the run for each epoch.
            if (std::error_code ignored;
                !stage->history || stage->history->epochs.empty() || std::filesystem::is_other(options.save, ignored))
                return;
            try {
                outputs.save(named(stage));
            } catch (const Error& error) { // training goes on, and the next write may succeed
                if (!std::exchange(warned, true))
                    printNote(error.notice());
            }
        });
    if (!options.match.empty())
        matchAsAsked(workspace, id, options, outputs);
    const std::shared_ptr<const Run> run = named(workspace.library().current()->run);
    // A save that fails must not cost the report of a long run as well.
    try {
        outputs.save(run);
        outputs.writeTimeline(*run);
    } catch (const Error& error) {
        failure = error.notice();
    }
    for (const Notice& notice : reportHasNotices(*run, options) ? Notices() : run->notices)
        printNote(notice);
    outputs.write(runReport(run, options));
    // Freeing a large model's many small parts would take a tenth of the whole time, and the process ends here.
    [[maybe_unused]] static const auto* const neverFreed = new auto(run);
    if (failure)
        throw Error(*failure);
}

void compare(const Options& options, Outputs& outputs) {
    Workspace workspace(options.job);
    for (const std::string& path : options.runs)
        outputs.protect(*workspace.openNow(path, {FileRole::SavedRun}).second.run);
    if (const auto failure = waitFor(workspace)) // it matches traces to the models beside them
        throw Error(*failure);
    Runs runs;
    for (const Entry& entry : workspace.library().entries())
        runs.push_back(entry.run);
    outputs.write(comparisonReport(std::move(runs), options));
}

std::string diagnosticsReport() {
    std::string report;
    for (const QString& line : diagnosticLogText().split('\n', Qt::SkipEmptyParts))
        report += printable(line.toStdString()) + '\n';
    printNote({.text = (report.empty() ? "Nothing has been logged yet in " : "This is ") +
                       diagnosticLogPath().toStdString() + "."});
    return report;
}

} // namespace

int runCommand(const Options& given) {
    try {
        const Options options = withFilesHere(given);
        Outputs outputs(options);
        refuseUnusedOptions(options);
        if (options.command == Command::SelfCheck)
            return selfCheck(options, outputs);
        if (options.command == Command::Record && !options.settings.host.empty())
            return recordOnHost(options, outputs);
        if (options.command == Command::Devices)
            outputs.write(devicesReport(options));
        else if (options.command == Command::Calibrate)
            outputs.write(calibrationReport(options));
        else if (options.command == Command::Pythons)
            outputs.write(pythonsReport());
        else if (options.command == Command::Diagnostics)
            outputs.write(diagnosticsReport());
        else if (options.command == Command::Compare)
            compare(options, outputs);
        else if (options.command == Command::Record)
            record(options, outputs);
        else
            reportOnFile(options, outputs);
        return 0;
    } catch (const std::exception& error) {
        std::cerr << "Error: " << printable(withRemedy(noticeOf(error))) << '\n';
        return dynamic_cast<const UsageError*>(&error) ? wrongUsage : 1;
    }
}

} // namespace layerscope::cli
