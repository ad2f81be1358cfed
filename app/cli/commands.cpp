#include "app/cli/commands.h"

#include "app/cli/file_commands.h"
#include "core/analysis/roll_up.h"
#include "core/formats/read_model.h"
#include "core/jobs/device_query.h"
#include "core/workspace/log_follower.h"
#include "core/jobs/run_job.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/store/output_file.h"
#include "core/report/comparison_report.h"
#include "core/report/csv.h"
#include "core/report/forecast_report.h"
#include "core/report/json_report.h"
#include "core/store/saved_run.h"
#include "core/report/summary.h"
#include "core/report/text_report.h"
#include "core/report/text_table.h"

#include <QEventLoop>

#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <iostream>

namespace layerscope::cli {
namespace {

/// A run may be worth reporting although it failed: training keeps its finished epochs.
struct Outcome {
    std::shared_ptr<const Run> run;
    std::optional<std::string> failure;
};

volatile std::sig_atomic_t interrupted = 0;

/// One line that rewrites itself, and only on a terminal. An empty text clears it.
void showStatus(const std::string& text) {
    if (isatty(STDERR_FILENO) != 0)
        std::cerr << "\r\033[K" << text << std::flush;
}

/// Runs the event loop until `job` emits `success`, or fails, or the user interrupts. Returns why it did not succeed.
template <typename Job, typename Signal>
std::optional<std::string> await(Job& job, Signal success) {
    QEventLoop loop;
    std::optional<std::string> failure;
    const auto fail = [&](const QString& message) {
        failure = message.toStdString();
        loop.quit();
    };
    QObject::connect(&job, success, &loop, &QEventLoop::quit);
    QObject::connect(&job, &Job::failed, &loop, fail);
    for (const int signal : {SIGINT, SIGTERM})
        std::signal(signal, [](int) { interrupted = 1; });
    QTimer watch;
    QObject::connect(&watch, &QTimer::timeout, &loop, [&] {
        if (interrupted != 0)
            fail("Stopped.");
    });
    watch.start(std::chrono::milliseconds(100));
    loop.exec();
    showStatus("");
    return failure;
}

std::string devicesReport(const Options& options) {
    DeviceQuery query(options.worker);
    DeviceList list;
    QObject::connect(&query, &DeviceQuery::answered, [&](const DeviceList& answer) { list = answer; });
    if (const auto failure = await(query, &DeviceQuery::answered))
        throw Error(*failure);
    return options.format == Format::Json  ? devicesJson(list)
           : options.format == Format::Csv ? devicesCsv(list)
                                           : devicesText(list);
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

void announceEpoch(const Run& run, const Epoch& epoch) {
    showStatus("");
    std::cerr << "Epoch " << epoch.number << " of " << run.training()->settings.epochs << ": "
              << bytesText(static_cast<double>(epoch.peakAllocatedBytes.value_or(0))) << " peak " << memoryName(run)
              << ", " << quantityText(epoch.seconds.value_or(0), Unit::Seconds) << '\n';
}

Outcome runModel(std::shared_ptr<const Model> model, const Options& options) {
    if (model->hasGraph() && !options.worker.build.code.empty())
        std::cerr << "Note: This file has a graph of its own, so --model is not used.\n";
    RunJob job(std::move(model), options.settings, options.worker);
    Outcome outcome;
    std::size_t announced = 0;
    QObject::connect(&job, &RunJob::published, [&](const std::shared_ptr<const Run>& run) {
        outcome.run = run;
        for (; run->history && announced < run->history->epochs.size(); ++announced)
            announceEpoch(*run, run->history->epochs[announced]);
    });
    QObject::connect(&job, &RunJob::progressed, [](const Progress& progress) { showStatus(progressText(progress)); });
    outcome.failure = await(job, &RunJob::succeeded);
    if (interrupted != 0)
        job.markStopped();
    if (!outcome.run || (outcome.failure && announced == 0 && !outcome.run->latency()))
        throw Error(outcome.failure.value_or("The worker ended without a result."));
    return outcome;
}

Outcome readLog(const Options& options) {
    LogReader reader(options.file, options.log);
    reader.update();
    try {
        return {runOf(reader)};
    } catch (const LogQuestion& question) {
        throw Error(question.what() + (question.about == LogQuestion::About::Column
                                           ? " If one is the memory, name it with --column."
                                           : " Give it with --unit: " + join(question.choices, ", ") + "."));
    }
}

Outcome outcomeOf(const Options& options) {
    if (isSavedRun(options.file)) {
        auto run = std::make_shared<const Run>(readSavedRun(options.file));
        if (options.command != Command::Inspect)
            std::cerr << "Note: This is a saved run. It is shown as it was saved, and nothing is run.\n";
        return {std::move(run)};
    }
    if (options.command == Command::Log)
        return readLog(options);
    const auto model = std::make_shared<const Model>(readModel(options.file, options.part));
    return options.command == Command::Inspect ? Outcome{std::make_shared<const Run>(inspectionRun(model))}
                                               : runModel(model, options);
}

std::string comparisonReport(const Options& options) {
    Runs runs;
    for (const auto& path : options.runs)
        runs.push_back(std::make_shared<const Run>(readSavedRun(path)));
    if (options.byBatch && options.format != Format::Json)
        return options.format == Format::Csv ? sweepCsv(runs) : sweepText(runs);
    const Comparison comparison = compareRuns(std::move(runs));
    return options.format == Format::Json ? comparisonJson(comparison)
           : options.format == Format::Csv
               ? comparisonCsv(comparison)
               : comparisonText(comparison, options.depth.value_or(suggestedDepth(comparison)));
}

std::string runReport(const std::shared_ptr<const Run>& result, const Options& options) {
    const Run& run = *result;
    if (options.format == Format::Json)
        return runJson(run);
    if (options.byBatch)
        return options.format == Format::Csv ? sweepCsv({result}) : sweepText({result});
    if (run.forecast && !options.grouping)
        return options.format == Format::Csv ? forecastCsv(run) : forecastText(run);
    if (run.history && !options.grouping)
        return options.format == Format::Csv ? historyCsv(run) : historyText(run);
    const Grouping grouping = options.grouping.value_or(Grouping::Tree);
    if (options.format == Format::Csv)
        return runCsv(run, grouping);
    const int depth = options.depth.value_or(grouping == Grouping::Operator ? 0 : std::numeric_limits<int>::max());
    return runText(run, grouping, depth) + (run.sweep.empty() ? "" : "\n" + sweepText({result}));
}

std::optional<std::string> reportWithoutARun(const Options& options) {
    if (options.command == Command::Devices)
        return devicesReport(options);
    if (options.command == Command::Pythons)
        return pythonsReport();
    if (options.command == Command::Compare)
        return comparisonReport(options);
    if (asksForValues(options))
        return valuesReport(readModel(options.file, options.part), options);
    return std::nullopt;
}

/// Before a long run, not after it.
void checkDestinations(const Options& options) {
    std::vector<std::string> sources = options.runs;
    sources.push_back(options.file);
    for (const auto& destination : {options.output, options.save}) {
        for (std::size_t i = 0; !destination.empty() && i < sources.size(); ++i)
            checkWritable(destination, sources[i]);
    }
    const auto whole = [](const std::string& path) {
        return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
    };
    if (!options.save.empty() && !options.output.empty() && whole(options.save) == whole(options.output))
        throw Error("--save and --output name the same file. Give each its own.");
}

/// Under its full path, so that the window finds the model from any folder.
void save(Run run, const Options& options) {
    if (!run.model->fromSavedRun) {
        auto model = std::make_shared<Model>(*run.model);
        model->file = std::filesystem::absolute(model->file).lexically_normal();
        run.model = std::move(model);
    }
    writeAtomically(options.save, savedRunText(run));
}

void write(const std::string& report, const Options& options) {
    if (!options.output.empty())
        writeAtomically(options.output, report);
    else if (!(std::cout << report << std::flush))
        throw Error("Cannot write to standard output.");
}

} // namespace

int runCommand(const Options& options) {
    try {
        checkDestinations(options);
        if (const auto report = reportWithoutARun(options)) {
            write(*report, options);
            return 0;
        }
        Outcome outcome = outcomeOf(options);
        if (!options.name.empty())
            outcome.run = renamed(*outcome.run, options.name);
        if (!options.save.empty())
            save(*outcome.run, options);
        for (const auto& warning : outcome.run->warnings)
            std::cerr << "Note: " << printable(warning) << '\n';
        write(runReport(outcome.run, options), options);
        // Freeing a large model's many small parts would take a tenth of the whole time, and the process ends here.
        [[maybe_unused]] static const auto* const neverFreed = new auto(outcome.run);
        if (outcome.failure)
            throw Error(*outcome.failure);
        return 0;
    } catch (const std::exception& error) {
        std::cerr << "Error: " << printable(error.what()) << '\n';
        return 1;
    }
}

} // namespace layerscope::cli
