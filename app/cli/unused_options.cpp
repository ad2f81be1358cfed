#include "app/cli/unused_options.h"

#include "core/base/text.h"
#include "core/jobs/python/base_model.h"
#include "core/workspace/queue/order.h"
#include "core/workspace/timelines.h"

#include <filesystem>

namespace layerscope::cli {
namespace {

// Each list has spaces between its words.

/// They say what to show of any run, and where to put it.
constexpr std::string_view resultOptions = "--format --output --save --name --by --depth --part --timeline --match";
constexpr std::string_view logOptions = "--column --unit --dates";
/// With these a saved forecast gives another card's verdict, and traces further batch sizes for it.
constexpr std::string_view cardOptions = "--gpu --memory --context";
constexpr std::string_view tracingOptions =
    "--python --model --model-arg --architecture --base --trust --load-library --timeout";
constexpr std::string_view priceOptions = "--price --epoch-samples";
/// Other programs would take a file with such a name for one of that format.
constexpr std::string_view formatExtensions =
    "csv json svg dot gv html htm xhtml pdf png jpg jpeg gif webp xls xlsx ods doc docx xml yaml yml toml tsv jsonl "
    "ndjson parquet feather arrow h5 npy npz pkl pickle db sqlite gz bz2 xz zst zip tar lsrun lsrec";

bool isGiven(const Options& options, std::string_view names) {
    return std::ranges::any_of(options.given, [&](const std::string& name) { return isOneOf(name, names); });
}

[[noreturn]] void refuseOption(const std::string& name, const std::string& because) {
    throw UsageError(name + " cannot be used here. " + because);
}

void refuseAnyOf(const Options& options, std::string_view names, const std::string& because) {
    for (const std::string& name : options.given) {
        if (isOneOf(name, names))
            refuseOption(name, because);
    }
}

void refuseAllBut(const Options& options, const std::vector<std::string_view>& lists, const std::string& because) {
    for (const std::string& name : options.given) {
        if (std::ranges::none_of(lists, [&](std::string_view names) { return isOneOf(name, names); }))
            refuseOption(name, because);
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
    const bool isText = options.command == Command::Calibrate;
    const std::string extension = foreignExtension(options.output, isGraph  ? "svg dot gv json"
                                                                   : isText ? "txt"
                                                                            : "csv json");
    if (extension.empty() || isGiven(options, "--format"))
        return;
    const char* instead = isGraph                ? "A graph is written as svg, dot or json. The window exports PNG."
                          : isText               ? "The result of calibrating is text."
                          : extension == "lsrun" ? "--save writes a run."
                          : isOneOf(extension, "html htm")
                              ? "Use .txt, .csv or .json. The window exports a run as a web page."
                              : "Use .txt, .csv or .json.";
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

RowsOnOffer rowsOfRun(const Run& run, Format format) {
    const bool isScript = run.script.has_value(); // its report says so if it has trained no model
    return {.layers = isScript || !run.layers.empty(),
            .kernels = run.hasKernelTimes(),
            .memory = isScript || run.history || (run.snapshot && format != Format::Table),
            .batches = !run.sweep.empty() || run.latency(),
            .epochs = isScript || (run.training() && run.history),
            .steps = isScript,
            .timeline = mayHaveTimeline(run),
            .showsLayers = !isScript && !run.layers.empty() && !run.forecast && (run.trace || !run.history)};
}

bool hasForecastTime(const Options& options) {
    const auto* forecast = options.settings.as<ForecastTask>();
    return forecast && forecast->card.value_or(Card()).hasSpeed();
}

RowsOnOffer rowsOfTask(const Model& model, const Options& options) {
    const auto* profile = options.command == Command::Profile ? options.settings.as<ProfileTask>() : nullptr;
    const bool trains = options.command == Command::Train;
    const bool isTimed = trains || (profile && profile->repeat != 0);
    return {.layers = true,
            .memory = trains,
            .batches = isTimed || hasForecastTime(options) || (profile && !profile->sweep.empty()),
            .values = model.contents != nullptr,
            .epochs = trains,
            .timeline = isTimed,
            .showsLayers = !trains && options.command != Command::Forecast};
}

/// Why --by has no such rows; null if it has.
const char* whyNoRows(const Options& options, const RowsOnOffer& rows) {
    const auto unless = [](bool has, const char* why) { return has ? nullptr : why; };
    if (options.scriptRows)
        return unless(options.scriptRows == XUnit::Epoch ? rows.epochs : rows.steps,
                      "Only a recorded script has a choice between epochs and steps.");
    if (options.byValue)
        return unless(rows.values, "This is no model file, so it holds no tensors or values.");
    if (options.byBatch)
        return unless(rows.batches,
                      "This run has no time at any batch size. A timed run has, and a forecast for a card.");
    if (options.byMemory)
        return unless(rows.memory, "This run has no table of memory over time. Training, a log, and a trace with "
                                   "profile_memory=True have one, and a snapshot has it as CSV.");
    if (options.grouping == Grouping::Kernel)
        return unless(rows.kernels, "This run has no kernels. Only a trace of a GPU has them.");
    return unless(!options.grouping || rows.layers, "This run has no layers.");
}

void checkDepth(const Options& options, bool showsLayers) {
    if (options.command == Command::Graph)
        return;
    if (options.format != Format::Table)
        refuseAnyOf(options, "--depth", "It limits a table. CSV and JSON have every row, each with its depth.");
    if (options.byBatch || options.byMemory || options.byValue || !(showsLayers || options.grouping))
        refuseAnyOf(options, "--depth", "This table has no tree. Choose one that has, such as --by tree.");
}

void checkRows(const Options& options, const RowsOnOffer& rows) {
    if (const char* why = whyNoRows(options, rows))
        refuseOption("--by", why);
    checkDepth(options, rows.showsLayers);
    if (!rows.timeline)
        refuseAnyOf(options, "--timeline", "Only a trace, or a run that was timed, has a timeline.");
}

void checkForecastOptions(const Options& options, const ForecastTask& forecast) {
    if (forecast.cards.empty())
        refuseAnyOf(options, priceOptions, "Costs are in the table of all cards. Add --gpu all.");
    if (!hasForecastTime(options))
        refuseAnyOf(options, "--sweep",
                    "It forecasts times, which need one card whose speed is known. Name it with --gpu.");
    if (!forecast.training && isGiven(options, "--dtype"))
        refuseAnyOf(options, "--amp",
                    "Without training it sets the precision of the weights, as --dtype does. "
                    "Use --autocast to keep them.");
}

void checkModelOptions(const Options& options, const Model& model) {
    const std::string name = fileName(model.file);
    refuseAnyOf(options, logOptions, "It is for a log, and " + name + " is a model.");
    if (model.hasGraph())
        refuseAnyOf(options, "--model --architecture", name + " has a graph of its own, so nothing is built.");
    if (!model.adapter)
        refuseAnyOf(options, "--base", "It is for a LoRA adapter, and " + name + " is none.");
    if (const auto* forecast = options.settings.as<ForecastTask>())
        checkForecastOptions(options, *forecast);
    const auto* profile = options.settings.as<ProfileTask>();
    if (profile && hasOnlyDryRuns(model, options.job.build))
        refuseAnyOf(options, profile->repeat == 0 ? "--sweep" : "--sweep --repeat --warmup --timeline",
                    "The quantized weights of " + name + " need their own kernels, so it has only a dry run.");
    if (options.checkWeights || !options.tensor.empty())
        refuseAllBut(options, {"--tensor --check-weights --format --output --part"},
                     "Reading tensors makes no run and no rows.");
    else if (options.byValue && options.format != Format::Json)
        refuseAllBut(options, {"--by --format --output --part"},
                     "--by value lists what the file holds, and runs nothing.");
}

/// Of a file that is shown as it is.
void checkShownOptions(const Options& options, const Opened& opened) {
    const Run& run = *opened.run;
    const std::string name = fileName(options.file);
    std::vector allowed{resultOptions};
    std::string because = name + (opened.role == FileRole::SavedRun ? " is a saved run" : " is no model") +
                          ", so it is shown as it is and nothing is run.";
    if (opened.role == FileRole::Log) {
        refuseAnyOf(options, "--part", name + " is a log, which has no parts. Choose its memory with --column.");
        allowed.push_back(logOptions);
    } else {
        refuseAnyOf(options, logOptions, "It is for a log, and " + name + " is none.");
    }
    if (!options.match.empty())
        allowed.push_back(tracingOptions);
    if (const auto* asked = options.settings.as<ForecastTask>(); asked && servesForecast(run, run.settings)) {
        because = name + " is a saved forecast, and only its card and context can change. Forecast the model again.";
        allowed.insert(allowed.end(), {cardOptions, priceOptions});
        if (isGiven(options, cardOptions))
            allowed.push_back(tracingOptions);
        if ((isGiven(options, "--gpu --memory") ? asked : run.settings.as<ForecastTask>())->cards.empty())
            refuseAnyOf(options, priceOptions, "Costs are in the table of all cards. Add --gpu all.");
    } else if (run.model && !run.script) {
        because += " Name its model, " + fileName(run.file) + ", to run that.";
    }
    refuseAllBut(options, allowed, because);
}

} // namespace

void refuseUnusedOptions(const Options& options) {
    checkFileNames(options);
    if (options.command == Command::Compare || options.command == Command::Record)
        checkDepth(options, options.command == Command::Compare);
    if (options.command == Command::Devices && options.settings.engine == Engine::LibTorch)
        refuseAnyOf(options, "--python", "The LibTorch engine needs no Python.");
    if (isGiven(options, "--dry"))
        refuseAnyOf(options, options.settings.device == "cpu" ? "--warmup --repeat" : "--warmup --repeat --device",
                    "A dry run counts on shapes alone. It uses no device, and times nothing.");
    if (const auto* profile = options.settings.as<ProfileTask>();
        profile && profile->repeat == 0 && profile->sweep.empty() && profile->warmup > 0)
        refuseOption("--warmup", "With --repeat 0 nothing is timed.");
}

void refuseUnusedOptions(const Options& options, const Opened& opened) {
    if (!opened.run->trace)
        refuseAnyOf(options, "--match", "It is for a trace, and " + fileName(options.file) + " is none.");
    if (opened.role == FileRole::Model) {
        checkModelOptions(options, *opened.run->model);
        return checkRows(options, rowsOfTask(*opened.run->model, options));
    }
    checkShownOptions(options, opened);
    RowsOnOffer rows = rowsOfRun(*opened.run, options.format);
    rows.batches |= hasForecastTime(options); // of a saved forecast, on another card
    checkRows(options, rows);
}

} // namespace layerscope::cli
