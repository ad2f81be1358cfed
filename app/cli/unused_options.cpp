#include "app/cli/unused_options.h"

#include "core/base/text.h"
#include "core/workspace/file_settings.h"
#include "core/workspace/timelines.h"

#include <filesystem>

namespace layerscope::cli {
namespace {

/// Other programs would take a file with such a name for one of that format.
constexpr std::string_view formatExtensions =
    "csv json svg dot gv html htm xhtml pdf png jpg jpeg gif webp xls xlsx ods doc docx xml yaml yml toml tsv jsonl "
    "ndjson parquet feather arrow h5 npy npz pkl pickle db sqlite gz bz2 xz zst zip tar lsrun lsrec";

void refuseAllBut(const Options& options, std::string_view names, const std::string& because) {
    for (const auto& [name, text] : options.given) {
        if (!isOneOf(name, names))
            refuseAnyOf(options.given, name, because);
    }
}

/// "" unless it ends as the name of a format does that is not among `own`.
std::string foreignExtension(const std::string& path, std::string_view own) {
    const std::string extension = lowercase(lastName(std::filesystem::path(path).extension().string()));
    return !extension.empty() && isOneOf(extension, formatExtensions) && !isOneOf(extension, own) ? extension : "";
}

void checkFileNames(const Options& options) {
    if (const std::string extension = foreignExtension(options.timeline, "json"); !extension.empty())
        throw UsageError("--timeline cannot write ." + extension + ". A Chrome trace is a .json file.");
    const bool isGraph = options.command == Command::Graph;
    std::vector<std::string> own;
    own.reserve(reportFormats.size());
    for (const Format& format : reportFormats) {
        if (!format.extensions.empty())
            own.emplace_back(format.extensions);
    }
    const std::string extension =
        foreignExtension(options.output, isGraph ? "svg dot gv json html htm" : join(own, " "));
    if (extension.empty() || options.given.contains("format"))
        return;
    const std::string instead =
        isGraph ? "A graph is written as svg, dot or json, or in a report as markdown or html. The window exports PNG."
        : extension == "lsrun" ? "--save writes a run."
                               : "Use one of these: " + join(own, " ") + ".";
    throw UsageError("--output cannot write ." + extension + ". " + instead);
}

/// Which rows a run has, or is going to have.
struct RowsOnOffer {
    bool layers = false;
    bool kernels = false;
    bool memory = false;
    bool batches = false;
    bool values = false;
    bool epochs = false;
    bool steps = false;
    bool timeline = false;
    /// Its table is of the layers, unless --by says otherwise.
    bool showsLayers = false;
};

RowsOnOffer rowsOfRun(const Run& run, const Options& options) {
    const RunKind kind = run.kind();
    const bool isScript = kind == RunKind::Script; // its report says so if it has trained no model
    const bool hasEpochs =
        run.scriptForecast() || (run.settings.training() && (kind == RunKind::Training || kind == RunKind::Forecast));
    return {.layers = isScript || !run.layers.empty(),
            .kernels = run.hasKernelTimes(),
            .memory = isScript || run.history || hasEpochs ||
                      (run.snapshot && options.command != Command::Graph && formatNamed(options.format).isForPrograms),
            .batches = !run.sweep.empty() || run.latency(),
            .epochs = isScript || hasEpochs,
            .steps = isScript,
            .timeline = mayHaveTimeline(run),
            .showsLayers = !run.layers.empty() && (kind == RunKind::Index || kind == RunKind::Profile ||
                                                   kind == RunKind::Trace || kind == RunKind::Values)};
}

RowsOnOffer rowsOfTask(const Model& model, const Options& options) {
    const auto* profile = options.command == Command::Profile ? options.settings.as<ProfileTask>() : nullptr;
    const bool trains = options.command == Command::Train;
    const bool isTimed = trains || (profile && profile->repeat != 0);
    return {.layers = true,
            .memory = options.settings.training().has_value(),
            .batches = isTimed || forecastsTime(options.settings) || (profile && !profile->sweep.empty()),
            .values = model.contents != nullptr,
            .epochs = options.settings.training().has_value(),
            .timeline = isTimed,
            .showsLayers = !trains && options.command != Command::Forecast};
}

/// Why --by has no such rows; null if it has.
const char* whyNoRows(const Options& options, const RowsOnOffer& rows) {
    const auto unless = [](bool has, const char* why) { return has ? nullptr : why; };
    if (options.by == View::Epoch || options.by == View::Step)
        return unless(options.by == View::Epoch ? rows.epochs : rows.steps,
                      "Only a recorded script has a choice between epochs and steps.");
    if (options.by == View::Value)
        return unless(rows.values, "This is no model file, so it holds no tensors or values.");
    if (options.by == View::Batch)
        return unless(rows.batches,
                      "This run has no time at any batch size. A timed run has, and a forecast for a card.");
    if (options.by == View::Memory)
        return unless(rows.memory, "This run has no table of memory over time. Training, a log, and a trace with "
                                   "profile_memory=True have one, and a snapshot has it as CSV.");
    if (options.by == View::Kernel)
        return unless(rows.kernels, "This run has no kernels. Only a trace of a GPU has them.");
    return unless(!options.by || rows.layers, "This run has no layers.");
}

void checkDepth(const Options& options, bool showsLayers) {
    if (options.command == Command::Graph)
        return;
    if (formatNamed(options.format).isForPrograms)
        refuseAnyOf(options.given, "depth", "It limits a table. CSV and JSON have every row, each with its depth.");
    if (options.by ? options.by > View::Kernel : !showsLayers)
        refuseAnyOf(options.given, "depth", "This table has no tree. Choose one that has, such as --by tree.");
}

void checkRows(const Options& options, const RowsOnOffer& rows) {
    if (const char* why = whyNoRows(options, rows))
        refuseAnyOf(options.given, "by", why);
    checkDepth(options, rows.showsLayers);
    if (!rows.timeline)
        refuseAnyOf(options.given, "timeline", "Only a trace, or a run that was timed, has a timeline.");
}

void checkValueOptions(const Options& options) {
    if (options.checkWeights || !options.tensor.empty())
        refuseAllBut(options, "tensor check-weights format output part", "Reading tensors makes no run and no rows.");
    else if (options.by == View::Value && options.format != "json")
        refuseAllBut(options, "by format output part", "--by value lists what the file holds, and runs nothing.");
}

} // namespace

void refuseUnusedOptions(const Options& options) {
    checkFileNames(options);
    if (options.command == Command::Forecast && !options.usersCommand.empty()) {
        refuseAnyOf(options.given, "part", "The figures are those of the script's first rank.");
        checkRows(options, {.layers = true, .memory = true, .batches = true, .epochs = true});
    }
    if (options.command == Command::Compare || options.command == Command::Record)
        checkDepth(options, options.command == Command::Compare);
}

void refuseUnusedOptions(const Options& options, const Opened& opened) {
    const std::string name = fileName(options.file);
    if (opened.run->kind() != RunKind::Trace)
        refuseAnyOf(options.given, "match", "It is for a trace, and " + name + " is none.");
    if (opened.role == FileRole::Log)
        refuseAnyOf(options.given, "part", name + " is a log, which has no parts. Choose its memory with --column.");
    refuseUnusedSettings(options, options.file, opened, !options.match.empty());
    if (opened.role == FileRole::Model) {
        checkValueOptions(options);
        return checkRows(options, rowsOfTask(*opened.run->model, options));
    }
    refuseAnyOf(options.given, "tensor check-weights", name + " is no model file, so it holds no tensors or values.");
    RowsOnOffer rows = rowsOfRun(*opened.run, options);
    rows.batches |= forecastsTime(options.settings); // of a saved forecast, on another card
    checkRows(options, rows);
}

} // namespace layerscope::cli
