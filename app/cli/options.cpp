#include "app/cli/options.h"

#include "app/cli/setting_options.h"
#include "core/base/text.h"
#include "core/workspace/settings/given_settings.h"
#include "core/workspace/settings/setting_table.h"

#include <QCoreApplication>
#include <QFileInfo>

#include <CLI/CLI.hpp>

#include <algorithm>

namespace layerscope::cli {
namespace {

void addDepthOption(CLI::App& command, Options& options, const char* help) {
    command.add_option("--depth", options.depth, help)->check(CLI::Range(0, 1000).description(""))->type_name("N");
}

void addOutputOption(CLI::App& command, Options& options) {
    command.add_option("-o,--output", options.output, "Write the result here instead of standard output")
        ->type_name("FILE");
}

void addFormatOption(CLI::App& command, Options& options, const std::vector<std::string>& formats) {
    command.add_option("--format", options.format, "Default: by the extension of --output, else " + formats.front())
        ->check(CLI::IsMember(formats))
        ->type_name("");
}

void addResultOptions(CLI::App& command, Options& options) {
    std::vector<std::string> formats;
    formats.reserve(reportFormats.size());
    for (const Format& format : reportFormats)
        formats.emplace_back(format.name);
    addFormatOption(command, options, formats);
    addOutputOption(command, options);
}

void addSaveOptions(CLI::App& command, Options& options) {
    command.add_option("--save", options.save, "Also save the run, to open or compare on any machine")
        ->type_name("RUN.lsrun");
    command.add_option("--name", options.name, "The run's name. Default: the file's")->type_name("TEXT");
}

void addRowOptions(CLI::App& command, Options& options, const std::vector<std::string>& kinds, const char* help) {
    const auto choose = [&options](const std::string& kind) { options.by = valueNamed<View>(kind); };
    command.add_option_function<std::string>("--by", choose, help)->check(CLI::IsMember(kinds))->type_name("");
    addDepthOption(command, options, "Show the table only this deep");
}

void addCompareOptions(CLI::App& command, Options& options) {
    command
        .add_option(
            "runs", options.runs,
            "Two or more models, saved runs, recordings or traces; the first is the baseline. A model is counted first")
        ->required()
        ->expected(2, -1)
        ->type_name("FILE");
    addResultOptions(command, options);
    std::vector<std::string> costs;
    for (const Column& cost : columns()) {
        if (cost.has(Column::addsUp) || cost.key == "peak_bytes")
            costs.emplace_back(cost.key);
    }
    command.add_option("--cost", options.cost, "The figure in the table of layers. Default: one that all runs have")
        ->check(CLI::IsMember(costs))
        ->type_name("");
    command
        .add_option_function<std::string>(
            "--limit", [&options](const std::string& text) { options.limits.push_back(parseLimit(text)); },
            "Exit with 3 if a figure of the JSON, such as flops, params, peak_bytes or latency_ms, grows by more; "
            "repeat it for several")
        ->trigger_on_parse()
        ->type_name("KEY=+N%");
    addRowOptions(command, options, {"tree", "batch"}, "The rows of a table or CSV: layers, or batch sizes");
}

void addModelOptions(CLI::App& command, Options& options) {
    command
        .add_option("file", options.file,
                    "A model file or folder, a trace, a snapshot, a recording, or a saved run to show again; HOST:PATH "
                    "for one on a host. For a model with no weights: a config.json, timm:NAME, torchvision:NAME or "
                    "FILE.py:CLASS")
        ->required()
        ->type_name("FILE");
    addResultOptions(command, options);
    addSaveOptions(command, options);
    addRowOptions(command, options,
                  {"tree", "layer", "operator", "kernel", "memory", "batch", "value", "epoch", "step"},
                  "The rows of a table or CSV: the tree, each layer's own share, operators, a trace's kernels, memory "
                  "over time, a sweep's batch sizes, the values in the file, or a recorded script's epochs or steps");
    command
        .add_option("--part", options.part,
                    "The key of the model in a checkpoint with several, a rank in a recording or a folder of traces, "
                    "or a snapshot's GPU. Default: the main one")
        ->type_name("KEY");
    command
        .add_option("--timeline", options.timeline, "Also write a timed run or a trace as a Chrome trace, for Perfetto")
        ->type_name("FILE.json");
}

void addForecastOptions(CLI::App& command, Options& options) {
    addModelOptions(command, options);
    command.footer(
        "For a script: layerscope-cli forecast [OPTIONS] -- python train.py. Its first steps run on a simulated GPU.");
}

void addRecordOptions(CLI::App& command, Options& options) {
    command
        .add_option("command", options.usersCommand,
                    "After --: python train.py, torchrun, a shell script, or any other")
        ->required()
        ->type_name("COMMAND");
    addResultOptions(command, options);
    command.get_option("--output")->description("Write the summary here instead of standard error");
    addSaveOptions(command, options);
    addRowOptions(command, options, {"epoch", "step", "tree", "layer", "operator"}, "The rows of a table or CSV");
    command.add_option("--recording", options.file, "Record to this file, or append to it, for the window to follow")
        ->type_name("FILE.lsrec");
    command.add_flag_callback(
        "--no-sampling", [&options] { options.samples = false; }, "Profile no step, so the layers get no costs");
    command.add_flag("--watch-values", options.watchesValues,
                     "Slower, and samples no step: name the layer, operator and line that make a NaN");
    command.add_option("--folder", options.folder, "Where the command runs on the host. Default: the home folder")
        ->group(hostGroup)
        ->type_name("PATH");
}

void addCalibrateOptions(CLI::App& command, Options& options) {
    addResultOptions(command, options);
    command.add_option("--name", options.name, "The card's name. Default: the device's")->type_name("TEXT");
}

void addShowOptions(CLI::App& command, Options& options) {
    addModelOptions(command, options);
    command.add_option("--match", options.match, "Name a trace's modules after the layers of this model or saved run")
        ->type_name("MODEL");
}

void addInspectOptions(CLI::App& command, Options& options) {
    addModelOptions(command, options);
    command.add_option("--tensor", options.tensor, "Read this tensor, and show its min, max, mean, zeros, NaN and Inf")
        ->type_name("PATH");
    command.add_flag("--check-weights", options.checkWeights, "Read every tensor, and list those with NaN or Inf")
        ->excludes("--tensor");
}

void addVerifyOptions(CLI::App& command, Options& options) {
    command.add_option("file", options.file, "A model, as for 'profile'. In float32 on the CPU, it is the reference")
        ->required()
        ->type_name("MODEL");
    command.add_option("other", options.other, "The candidate, if it is another file or implementation")
        ->type_name("OTHER");
    addResultOptions(command, options);
    addSaveOptions(command, options);
    addRowOptions(command, options, {"tree", "layer"}, "The rows of a table or CSV: the tree, or a flat list");
    command.add_option("--part", options.part, "The key of the model in a checkpoint with several")->type_name("KEY");
    command.footer("The options describe the candidate. The exit status is 3 if its values differ.");
}

void addTuneOptions(CLI::App& command, Options& options) {
    command.add_option("file", options.file, "A model, as for 'profile'")->required()->type_name("MODEL");
    addResultOptions(command, options);
    addSaveOptions(command, options);
    command.add_option("--code", options.code, "Write the Python that applies the best changes, as optimize(model)")
        ->type_name("FILE.py");
    command.add_option("--part", options.part, "The key of the model in a checkpoint with several")->type_name("KEY");
}

void addLogOptions(CLI::App& command, Options& options) {
    command.add_option("file", options.file, "A training log, CSV or JSON Lines")->required()->type_name("FILE");
    addSaveOptions(command, options);
    addResultOptions(command, options);
}

void addGraphOptions(CLI::App& command, Options& options) {
    command.add_option("file", options.file, "A model, as for 'profile', a recording or a saved run")
        ->required()
        ->type_name("FILE");
    addDepthOption(command, options,
                   "Open the layers above this depth. Default: a screenful in a picture, and all in JSON");
    addFormatOption(command, options, {"svg", "dot", "json", "markdown", "html"});
    addOutputOption(command, options);
    command.add_option("--part", options.part, "The key of the model in a checkpoint with several")->type_name("KEY");
}

struct Subcommand {
    const char* name;
    Command command;
    const char* help;
    /// Adds the options that are no settings.
    void (*addOptions)(CLI::App&, Options&);
    /// It decides which settings the command takes; unset for none.
    std::optional<Activity> activity;
};

// clang-format off
constexpr auto subcommands = std::to_array<Subcommand>({
    {"devices", Command::Devices, "List the devices of this machine or of a host", addResultOptions, ForDevices},
    {"selfcheck", Command::SelfCheck, "Check a device's counts, times and peaks on the sample models",
     addResultOptions, ForDeviceTests},
    {"calibrate", Command::Calibrate, "Time operators on a device, and save it as a card",
     addCalibrateOptions, ForDeviceTests},
    {"pythons", Command::Pythons, "List the Python interpreters that can build a checkpoint's model",
     addResultOptions},
    {"diagnostics", Command::Diagnostics, "Print the log of what the worker and Python were asked and said",
     addResultOptions},
    {"show", Command::Show, "Show any file as a drop on the window would", addShowOptions, ForShowing},
    {"inspect", Command::Inspect, "Show layers and parameters without running anything",
     addInspectOptions, ForInspecting},
    {"profile", Command::Profile, "Run the model and show FLOPs, memory and time", addModelOptions, ForTiming},
    {"train", Command::Train, "Train the model and show its memory in each epoch", addModelOptions, ForTraining},
    {"forecast", Command::Forecast, "Forecast its memory and time on any card, without a GPU",
     addForecastOptions, ForTrainingForecast},
    {"verify", Command::Verify, "Check its values on another device or precision, and find the layer to blame",
     addVerifyOptions, ForVerifying},
    {"tune", Command::Tune, "Try changes that may make it faster, and keep the best whose values hold",
     addTuneOptions, ForTuning},
    {"log", Command::Log, "Show the GPU memory in a log of your own training", addLogOptions, ForLog},
    {"graph", Command::Graph, "Draw how data flows through the model", addGraphOptions, ForGraph},
    {"record", Command::Record, "Run your own training script, and record it", addRecordOptions, ForRecording},
    {"compare", Command::Compare, "Say what has changed between models, runs or recordings, and check limits",
     addCompareOptions, ForGraph},
});
// clang-format on

/// Two dashes also let a file's name start with one.
bool isModelAfterDashes(const char* const* first, const char* const* end) {
    const QFileInfo file(*first);
    return end - first == 1 && file.exists() && (file.isDir() || !file.isExecutable()) && file.suffix() != "py";
}

/// Once the command line has been parsed. Throws UsageError.
void settle(const CLI::App& command, const Subcommand& subcommand, Options& options) {
    options.command = subcommand.command;
    for (const CLI::Option* option : command.get_options()) {
        const std::string& name = option->get_single_name();
        if (option->count() > 0 && option->nonpositional() &&
            std::ranges::count(settingTable(), name, &Setting::name) == 0)
            options.given.emplace(name, "");
    }
    if (subcommand.activity)
        static_cast<SettingValues&>(options) = valuesFor(*subcommand.activity, options.given, options.file);
    if (!options.given.contains("format")) {
        const std::string extension = lowercase(lastName(options.output));
        if (const Format* chosen = formatWithExtension(extension))
            options.format = chosen->name;
        if (options.command == Command::Graph && !isOneOf(options.format, "json markdown html"))
            options.format = isOneOf(extension, "dot gv") ? "dot" : "svg";
    }
}

} // namespace

std::variant<Options, int> parseOptions(int argc, const char* const* argv) {
    Options options;
    CLI::App app("Shows what each layer of a PyTorch model costs.", "layerscope-cli");
    app.set_version_flag("--version", QCoreApplication::applicationVersion().toStdString());
    app.require_subcommand(0, 1);
    for (const Subcommand& subcommand : subcommands) {
        CLI::App* command = app.add_subcommand(subcommand.name, subcommand.help);
        subcommand.addOptions(*command, options);
        if (subcommand.activity)
            addSettingOptions(*command, *subcommand.activity, options.given);
        command->callback([&, command] { settle(*command, subcommand, options); });
    }

    // The parser would split an argument such as "[1,2]", so it gets only the first word of the user's command.
    const auto* dashes = std::find(argv, argv + argc, std::string_view("--"));
    const std::string first = argc > 1 ? argv[1] : "";
    const bool hasWords = dashes + 1 < argv + argc;
    const bool hasCommand =
        hasWords && (first == "record" || (first == "forecast" && !isModelAfterDashes(dashes + 1, argv + argc)));
    const std::vector<std::string> words = withListsJoined({argv, hasCommand ? dashes + 2 : argv + argc});
    std::vector<const char*> own;
    own.reserve(words.size());
    for (const std::string& word : words) // it would take the next argument for the value
        own.push_back(word == "--srun=" ? "--srun= " : word.c_str());
    try {
        app.parse(static_cast<int>(own.size()), own.data());
    } catch (const CLI::ExtrasError& error) {
        // The value of an option that 'record' lacks is taken for the command, which would get the blame.
        for (const std::string& word : std::vector<std::string>(argv, hasCommand ? dashes : argv)) {
            const std::string name = word.substr(0, word.find('='));
            if (name.starts_with("--") && !app.get_subcommand(first)->get_option_no_throw(name)) {
                std::cerr << name << " does not apply to '" << first << "'. Run with --help for its options.\n";
                return wrongUsage;
            }
        }
        app.exit(error);
        return wrongUsage;
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : wrongUsage;
    } catch (const Error& error) {
        std::cerr << error.what() << '\n';
        return wrongUsage;
    }
    if (app.get_subcommands().empty()) {
        std::cerr << app.help();
        return wrongUsage;
    }
    if (hasCommand)
        options.usersCommand.assign(dashes + 1, argv + argc);
    if (hasCommand && options.command == Command::Forecast)
        options.file.clear();
    return options;
}

} // namespace layerscope::cli
