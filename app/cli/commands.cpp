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
#include "core/jobs/python/preconditions.h"
#include "core/jobs/run_job.h"
#include "core/report/csv.h"
#include "core/report/json_report.h"
#include "core/report/self_check_report.h"
#include "core/report/text_report.h"
#include "core/report/text_table.h"
#include "core/store/saved_run.h"
#include "core/workspace/opening/open_anything.h"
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

bool onlyShows(Command command) {
    return command == Command::Inspect || command == Command::Show || command == Command::Graph;
}

/// A saved run is shown as it was saved, unless it is a forecast and another card is asked for.
std::optional<Order> orderForSavedRun(const std::shared_ptr<const Run>& run, const Options& options) {
    const auto* asked = options.settings.as<ForecastTask>();
    if (asked && (asked->card || !asked->cards.empty() || options.contextGiven) &&
        servesForecast(*run, run->settings)) {
        Order order{.of = run, .settings = run->settings, .reason = Order::Reason::AnotherCard};
        auto& task = std::get<ForecastTask>(order.settings.task);
        if (asked->card || !asked->cards.empty()) {
            task.card = asked->card;
            task.cards = asked->cards;
        }
        task.contextBytes = options.contextGiven ? asked->contextBytes : task.contextBytes;
        if (!servesForecast(*run, order.settings)) // this card runs other kernels, so the model is needed again
            order.reason = Order::Reason::Asked;
        printNote({.text = "This is a saved forecast. Its card and context change; its other settings stay as saved."});
        return order;
    }
    if (!onlyShows(options.command))
        printNote({.text = "This is a saved run. It is shown as it was saved, and nothing is run."});
    return std::nullopt;
}

/// Unset if the file is only to be shown.
std::optional<Order> orderFor(const Opened& opened, const Options& options) {
    if (opened.role == FileRole::SavedRun)
        return orderForSavedRun(opened.run, options);
    if ((opened.run->trace || opened.run->snapshot || opened.run->script) && !onlyShows(options.command))
        printNote({.text = "This is a recording, not a model. It is shown as it is, and nothing is run."});
    if (opened.role != FileRole::Model)
        return std::nullopt;
    const Model& model = *opened.run->model;
    if (model.kind == FileKind::Blueprint &&
        !(options.job.build.code.empty() && options.job.build.architecture.empty()))
        throw UsageError(fileName(model.file) +
                         " says itself what to build, so it takes no --model or --architecture.");
    if (model.kind == FileKind::Blueprint && (options.command == Command::Inspect || options.command == Command::Show))
        return Order{opened.run, {taskOnOpening}}; // it has no layers before that
    if (options.command == Command::Inspect)
        return std::nullopt;
    if (options.command != Command::Show)
        return Order{opened.run, options.settings};
    if (!model.runnable() || needsUnpickling(model, options.job.build))
        return std::nullopt;
    return Order{.of = opened.run, .settings = {taskOnOpening}, .reason = Order::Reason::Opened};
}

Outcome outcomeOf(const Opened& opened, const Options& options, Outputs& outputs) {
    auto order = orderFor(opened, options);
    if (!order)
        return {options.name.empty() ? opened.run : renamed(*opened.run, options.name)};
    order->label = newRunLabel();
    order->label->name = options.name.empty() ? opened.run->label.name : options.name;
    bool warned = false;
    Outcome outcome = carryOut(*order, options.job, [&](const std::shared_ptr<const Run>& run) {
        outputs.protect(
            *run); // the first stage comes before the long work, and knows every file that the build has read
        // A pipe or a terminal would get one copy of the run for each epoch.
        if (std::error_code ignored;
            !run->history || run->history->epochs.empty() || std::filesystem::is_other(options.save, ignored))
            return;
        try {
            outputs.save(run);
        } catch (const Error& error) { // training goes on, and the next write may succeed
            if (!std::exchange(warned, true))
                printNote(error.notice());
        }
    });
    if (outcome.run && outcome.failure && order->reason == Order::Reason::AnotherCard) // the verdict stands
        printNote(Error(*std::exchange(outcome.failure, {})).withPrefix("No further batch size was traced. ").notice());
    if (outcome.run)
        return outcome;
    // As in the window, a checkpoint that cannot be built still shows its layers.
    if (order->reason != Order::Reason::Opened || !opened.run->model->needsPython())
        throw Error(outcome.failure.value_or(Notice()));
    printNote(outcome.failure.value_or(Notice()));
    return {opened.run};
}

/// The trace with the layers of the model that --match names.
std::shared_ptr<const Run> matchedAsAsked(const Run& trace, const Options& options, Outputs& outputs) {
    Options plain = options;
    plain.name.clear();
    plain.save.clear();
    const Opened opened = openAnything(options.match, {FileRole::Model});
    outputs.protect(*opened.run);
    const auto model = outcomeOf(opened, plain, outputs).run;
    if (!canNameLayers(*model))
        throw Error(fileName(options.match) +
                    " has not run, so its operators are not known. Profile it with --save, and match to that run.");
    return std::make_shared<const Run>(withLayersOf(*model, trace));
}

void reportOnFile(const Options& options, Outputs& outputs) {
    const auto expected = options.command == Command::Show
                              ? std::nullopt
                              : std::optional(options.command == Command::Log ? FileRole::Log : FileRole::Model);
    const Opened opened = openAnything(
        options.file,
        {expected, options.part, options.log, {}, options.scriptRows == XUnit::Step, !options.save.empty()});
    outputs.protect(*opened.run);
    refuseUnusedOptions(options, opened);
    if (asksForValues(options)) {
        if (!opened.run->model->contents)
            throw UsageError(fileName(options.file) + " is no model file, so it holds no tensors or values.");
        return outputs.write(valuesReport(*opened.run->model, options));
    }
    Outcome outcome = outcomeOf(opened, options, outputs);
    if (!options.match.empty())
        outcome.run = matchedAsAsked(*outcome.run, options, outputs);
    // A save that fails must not cost the report of a long run as well.
    std::optional<Notice> failure = outcome.failure;
    try {
        outputs.save(outcome.run);
        outputs.writeTimeline(*outcome.run);
    } catch (const Error& error) {
        failure = error.notice();
    }
    for (const Notice& notice : reportHasNotices(*outcome.run, options) ? Notices() : outcome.run->notices)
        printNote(notice);
    outputs.write(runReport(outcome.run, options));
    // Freeing a large model's many small parts would take a tenth of the whole time, and the process ends here.
    [[maybe_unused]] static const auto* const neverFreed = new auto(outcome.run);
    if (failure)
        throw Error(*failure);
}

void compare(const Options& options, Outputs& outputs) {
    Runs runs;
    for (const auto& path : options.runs) {
        const FileRole role = roleOf(path);
        const bool isRecording = role == FileRole::Trace || role == FileRole::Snapshot || role == FileRole::Recording;
        outputs.protect(
            *runs.emplace_back(isRecording ? openAnything(path).run : std::make_shared<const Run>(readSavedRun(path))));
    }
    const auto model =
        std::find_if(runs.begin(), runs.end(), [](const auto& run) { return run->model && run->execution; });
    for (auto& run : runs) {
        if (model != runs.end() && run->trace && !run->trace->match)
            run = std::make_shared<const Run>(withLayersOf(**model, *run));
    }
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
