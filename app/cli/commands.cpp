#include "app/cli/commands.h"

#include "app/cli/file_commands.h"
#include "app/cli/host_recording.h"
#include "app/cli/outputs.h"
#include "app/cli/record_command.h"
#include "app/cli/reports.h"
#include "app/cli/running.h"
#include "app/cli/script_forecast_command.h"
#include "app/cli/unused_options.h"
#include "app/cli/wording.h"
#include "core/formats/values/weight_moves.h"
#include "core/jobs/launch/diagnostic_log.h"
#include "core/jobs/launch/python_query.h"
#include "core/report/devices_report.h"
#include "core/report/formats/text_format.h"
#include "core/report/kinds/kind.h"
#include "core/report/self_check_report.h"
#include "core/workspace/file_settings.h"
#include "core/workspace/queue/calibration_job.h"
#include "core/workspace/settings/given_settings.h"
#include "core/workspace/settings/setting_table.h"
#include "core/workspace/timelines.h"

#include <QEventLoop>

#include <filesystem>
#include <iostream>

namespace layerscope::cli {
namespace {

void printNote(const Notice& notice) {
    std::cerr << "Note: " << printable(withRemedy(notice)) << '\n';
}

/// Returns the exit status.
int selfCheck(const Options& options, const Outputs& outputs) {
    const SelfCheckResult result = runSelfCheck(options);
    outputs.write(formatted(selfCheckReport(result), options));
    return result.passed() ? 0 : 1;
}

Report calibrationReport(const Options& options) {
    CalibrationJob job(options.settings, options.job, options.name);
    const Card card = resultOf(job, &CalibrationJob::succeeded);
    ListTable measured(std::vector(card.tuning.measured.begin(), card.tuning.measured.end()));
    measured.addConstant("card", card.name);
    measured.add("kernel", std::identity());
    return listReport({.title = "Calibration", .sections = {{.paragraphs = {calibrationText(card)}}}}, measured,
                      "measured");
}

/// With copies in place of the files on hosts.
Options withFilesHere(Options options) {
    if (!options.usersCommand.empty())
        return options;
    for (std::string* path : {&options.file, &options.match, &options.other})
        *path = pathHere(*path, options);
    if (auto* verify = std::get_if<VerifyTask>(&options.settings.task))
        verify->other = options.other;
    for (std::string& path : options.runs)
        path = pathHere(path, options);
    return options;
}

Report pythonsReport() {
    const PythonQuery query(PythonQuery::usualPaths(), {});
    std::vector<Interpreter> pythons;
    QEventLoop loop;
    QObject::connect(&query, &PythonQuery::answered, [&](const QList<Interpreter>& found) {
        pythons.assign(found.begin(), found.end());
        loop.quit();
    });
    loop.exec();

    ListTable table(std::move(pythons));
    table.add("path", "Interpreter", Unit::Text, [](auto& it) { return it.path.toStdString(); });
    table.add("python", "Python", Unit::Text, [](auto& it) { return textCell(it.version.toStdString()); });
    for (const char* name : {"torch", "torchvision", "timm", "transformers"})
        table.add(name, name, Unit::Text, [name](auto& it) { return textCell(it.packages.value(name).toStdString()); });
    return listReport({.title = "Python interpreters", .sections = {{.table = table}}}, table, "pythons");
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
    } else if (opened.run->script && options.command == Command::Forecast) {
        workspace.forecastScript(askedOfScript(options));
    } else if (const auto settings = withAnotherCard(*opened.run, options)) {
        printNote({.text = "This is a saved forecast. Its card and context change; its other settings stay as saved."});
        workspace.chooseCard(*settings);
    } else if (!onlyShows && options.command != Command::Graph && opened.role != FileRole::Log) {
        printNote({.text = opened.role == FileRole::SavedRun
                               ? "This is a saved run. It is shown as it was saved, and nothing is run."
                               : "This is a recording, not a model. It is shown as it is, and nothing is run."});
    }
}

/// Of a run that failed: training keeps its finished epochs, a sweep the times before it, and a live module its layers.
bool isWorthReporting(const Run& run) {
    const bool isCutPass = std::ranges::count(run.notices, NoticeCode::EndedEarly, &Notice::code) > 0 && !run.history;
    return isCutPass || run.values || run.tuning || (run.history && !run.history->epochs.empty()) ||
           (run.latency() && run.origin != Origin::Forecast);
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

/// Returns the exit status.
int reportOnFile(const Options& options, Outputs& outputs) {
    const auto expected = options.command == Command::Show
                              ? std::nullopt
                              : std::optional(options.command == Command::Log ? FileRole::Log : FileRole::Model);
    Workspace workspace(options.job);
    const auto [id, opened] = workspace.openNow(
        options.file, {expected, options.part, options.log, {}, options.by == View::Step, !options.save.empty()});
    outputs.protect(*opened.run);
    if (!options.other.empty())
        outputs.protect(*openAnything(options.other, {FileRole::Model}).run);
    if (options.command == Command::Verify && opened.role != FileRole::Model && !opened.run->values)
        throw UsageError(fileName(options.file) + " is no model, so it has no values to check.");
    if (options.command == Command::Tune && opened.role != FileRole::Model && !opened.run->tuning)
        throw UsageError(fileName(options.file) + " is no model, so it cannot be tuned.");
    refuseUnusedOptions(options, opened);
    if (asksForValues(options)) {
        if (!opened.run->model->contents)
            throw UsageError(fileName(options.file) + " is no model file, so it holds no tensors or values.");
        outputs.write(formatted(reportOnValues(*opened.run->model, options), options));
        return 0;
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
        outputs.writeCode(*run);
    } catch (const Error& error) {
        failure = error.notice();
    }
    for (const Notice& notice : run->notices) {
        if (!outputHasNotice(*run, notice, options))
            printNote(notice);
    }
    outputs.write(runOutput(run, options));
    // Freeing a large model's many small parts would take a tenth of the whole time, and the process ends here.
    [[maybe_unused]] static const auto* const neverFreed = new auto(run);
    if (failure)
        throw Error(*failure);
    return options.command == Command::Verify && run->values && !run->values->isSame() ? limitPassed : 0;
}

/// A checkpoint that cannot be built still has its parameters and its weights to compare.
void countModel(Workspace& workspace, const Options& options, Outputs& outputs) {
    const std::shared_ptr<const Run> opened = workspace.library().current()->run;
    workspace.run(options.settings);
    const auto failure = waitFor(workspace, [&](const auto& stage) { outputs.protect(*stage); });
    if (failure && (!opened->model->needsPython() || opened->model->kind == FileKind::Blueprint ||
                    failure->text == "Stopped." || isAnyGiven(options.given, "model architecture input")))
        throw Error(*failure);
    if (failure)
        printNote(*failure);
}

/// Returns the exit status.
int compare(const Options& options, Outputs& outputs) {
    Workspace workspace(options.job);
    std::vector<EntryId> ids;
    bool hasModel = false;
    for (const std::string& path : options.runs) {
        const auto [id, opened] = workspace.openNow(path, {});
        outputs.protect(*opened.run);
        ids.push_back(id);
        if (opened.role == FileRole::Model && opened.run->runnable()) {
            hasModel = true;
            countModel(workspace, options, outputs);
            workspace.notices().clear(id);
        }
    }
    for (const Setting& setting : settingTable()) {
        if (!hasModel)
            refuseAnyOf(options.given, setting.name, "It is for a model, and these are compared as they are.");
    }
    if (const auto failure = waitFor(workspace)) // it matches traces to the models beside them
        throw Error(*failure);
    Runs runs;
    for (const EntryId id : ids)
        runs.push_back(workspace.library().find(id)->run);
    const auto comparison = std::make_shared<Comparison>(compareRuns(runs));
    const std::vector<LimitCheck> limits = checkLimits(*comparison, options.limits);
    comparison->weightMoves = weightMovesOf(runs, [](double /*done*/) { return true; });
    outputs.write(comparisonOutput(comparison, limits, options));
    return std::ranges::any_of(limits, &LimitCheck::isExceeded) ? limitPassed : 0;
}

Report diagnosticsReport() {
    std::vector<std::string> lines;
    for (const QString& line : diagnosticLogText().split('\n', Qt::SkipEmptyParts))
        lines.push_back(line.toStdString());
    printNote({.text = (lines.empty() ? "Nothing has been logged yet in " : "This is ") +
                       diagnosticLogPath().toStdString() + "."});
    ListTable table(lines);
    table.add("text", std::identity());
    return listReport({.title = "Diagnostic log", .sections = {{.paragraphs = lines}}}, table, "lines");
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
            outputs.write(formatted(devicesReport(findDevices(options)), options));
        else if (options.command == Command::Calibrate)
            outputs.write(formatted(calibrationReport(options), options));
        else if (options.command == Command::Pythons)
            outputs.write(formatted(pythonsReport(), options));
        else if (options.command == Command::Diagnostics)
            outputs.write(formatted(diagnosticsReport(), options));
        else if (options.command == Command::Compare)
            return compare(options, outputs);
        else if (options.command == Command::Record)
            record(options, outputs);
        else if (!options.usersCommand.empty())
            forecastScript(options, outputs);
        else
            return reportOnFile(options, outputs);
        return 0;
    } catch (const std::exception& error) {
        std::cerr << "Error: " << printable(withRemedy(noticeOf(error))) << '\n';
        return dynamic_cast<const UsageError*>(&error) ? wrongUsage : 1;
    }
}

} // namespace layerscope::cli
