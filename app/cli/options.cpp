#include "app/cli/options.h"

#include "app/cli/forecast_options.h"
#include "app/cli/host_options.h"
#include "app/cli/language_options.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/imports/logs/values/quantity.h"

#include <CLI/CLI.hpp>

#include <algorithm>

namespace layerscope::cli {
namespace {

constexpr const char* inputHelp =
    "An input as [NAME=]SHAPE[:DTYPE], such as 1x3x224x224 or input_ids=1x128:int64. Repeat it for several. Dotted "
    "names build dicts and lists (batch.image=..., images.0=...). Also int:16000, float:0.5, bool:true, str:TEXT, none "
    "and file:sample.pt. Default: the file's own, or a guess";

template <typename Value>
CLI::Option* addChoice(CLI::App& command, const std::string& name, Value& value,
                       const std::vector<std::pair<std::string, Value>>& choices, const std::string& help) {
    std::vector<std::string> words;
    words.reserve(choices.size());
    for (const auto& choice : choices)
        words.push_back(choice.first);
    const auto choose = [&value, choices](const std::string& word) {
        for (const auto& choice : choices) {
            if (choice.first == word)
                value = choice.second;
        }
    };
    return command.add_option_function<std::string>(name, choose, help)->check(CLI::IsMember(words))->type_name("");
}

/// Of all the values of an enum, by their names.
template <typename Enum>
void addChoice(CLI::App& command, const std::string& name, Enum& value, const std::string& help) {
    std::vector<std::pair<std::string, Enum>> choices;
    for (const Enum choice : valuesOf<Enum>())
        choices.emplace_back(nameOf(choice), choice);
    addChoice(command, name, value, choices, help);
}

void addCount(CLI::App& command, const std::string& name, std::optional<int>& value, int least, int most,
              const std::string& help) {
    command.add_option(name, value, help)->check(CLI::Range(least, most).description(""))->type_name("N");
}

void addResultOptions(CLI::App& command, Options& options) {
    addChoice(command, "--format", options.format,
              {{"table", Format::Table}, {"csv", Format::Csv}, {"json", Format::Json}},
              "Default: by the extension of --output, else table");
    command.add_option("-o,--output", options.output, "Write the result here instead of standard output")
        ->type_name("FILE");
}

void addSaveOptions(CLI::App& command, Options& options) {
    command.add_option("--save", options.save, "Also save the run, to open or compare on any machine")
        ->type_name("RUN.lsrun");
    command.add_option("--name", options.name, "The run's name. Default: the file's")->type_name("TEXT");
}

void addRowOptions(CLI::App& command, Options& options, const std::vector<std::string>& kinds, const char* help) {
    const auto choose = [&options](const std::string& kind) {
        options.byBatch = kind == "batch";
        options.byValue = kind == "value";
        options.byMemory = kind == "memory";
        if (kind == "epoch" || kind == "step") {
            options.scriptRows = valueNamed<XUnit>(kind);
            return;
        }
        options.grouping = kind == "kernel"     ? Grouping::Kernel
                           : kind == "layer"    ? Grouping::Layer
                           : kind == "operator" ? Grouping::Operator
                                                : Grouping::Tree;
    };
    command.add_option_function<std::string>("--by", choose, help)->check(CLI::IsMember(kinds))->type_name("");
    addCount(command, "--depth", options.depth, 0, 1000, "Show the table only this deep");
}

void addCompareOptions(CLI::App& command, Options& options) {
    command.add_option("runs", options.runs, "Two or more saved runs, recordings or traces; the first is the baseline")
        ->required()
        ->expected(2, -1)
        ->type_name("RUN.lsrun");
    addResultOptions(command, options);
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
                    "or a snapshot's "
                    "GPU. Default: the main one")
        ->type_name("KEY");
    command
        .add_option("--timeline", options.timeline, "Also write a timed run or a trace as a Chrome trace, for Perfetto")
        ->type_name("FILE.json");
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
    addHostOptions(command, options);
    command.add_option("--folder", options.folder, "Where the command runs on the host. Default: the home folder")
        ->group("On another machine")
        ->type_name("PATH");
}

void addWorkerOptions(CLI::App& command, Options& options) {
    command
        .add_option("--load-library", options.job.libraries,
                    "Load custom operators or a device first: a .so, or a .py file")
        ->allow_extra_args(false)
        ->type_name("FILE");
    command
        .add_option_function<int>(
            "--timeout", [&options](int seconds) { options.job.timeout = std::chrono::seconds(seconds); },
            "Give up when one step takes this long; 0 never does. Default: 300")
        ->check(CLI::Range(0, 1'000'000).description(""))
        ->type_name("SECONDS");
}

void addSelfCheckOptions(CLI::App& command, Options& options) {
    command.add_option("--device", options.settings.device, "cpu (default), cuda:0, or another from 'devices'")
        ->type_name("DEVICE");
    addResultOptions(command, options);
    addWorkerOptions(command, options);
    addEngineOption(command, options);
    addHostOptions(command, options);
}

void addBuildOptions(CLI::App& command, BuildOptions& build) {
    const std::string group = "For a checkpoint, whose model Python builds";
    command
        .add_option("--python", build.python, "Default: the first found that has what the file needs; see 'pythons'")
        ->group(group)
        ->type_name("PATH");
    CLI::Option* code = command
                            .add_option("--model", build.code,
                                        "Your code that builds it: package.module:callable or file.py:callable, with "
                                        "any plain arguments in brackets")
                            ->check([](const std::string& text) {
                                return contains(text, ":") ? "" : "write it as file.py:Net or package.module:Net";
                            })
                            ->group(group)
                            ->type_name("MODULE:CALLABLE");
    command.add_option("--model-arg", build.codeArguments, "An argument for it; repeat it for several")
        ->allow_extra_args(false)
        ->needs(code)
        ->group(group)
        ->type_name("[KEY=]VALUE");
    command.add_option("--architecture", build.architecture, "Another of those that its weights fit")
        ->excludes(code)
        ->group(group)
        ->type_name("LIBRARY:NAME");
    command.add_option("--base", build.base, "For a LoRA adapter: its base model's folder or config.json")
        ->group(group)
        ->type_name("PATH");
    command.add_flag("--trust", build.trust, "Load a whole pickled module, which runs its code")->group(group);
}

void addRunOptions(CLI::App& command, RunSettings& settings) {
    // As single strings, because CLI11 would split "[1, 3, 224, 224]" into a list.
    command
        .add_option_function<std::string>(
            "-i,--input",
            [&settings](const std::string& text) {
                const Inputs inputs = contains(text, "file:") ? Inputs{parseInput(text)} : parseInputs(text);
                settings.inputs.insert(settings.inputs.end(), inputs.begin(), inputs.end());
            },
            inputHelp)
        ->trigger_on_parse()
        ->type_name("SPEC");
    command.add_option("--device", settings.device, "cpu (default), cuda:0, or another from 'devices'")
        ->type_name("DEVICE");
    command
        .add_option_function<std::string>(
            "--dtype",
            [&settings](const std::string& name) {
                settings.precision = parseDType(name);
                if (!settings.precision || !isPrecision(*settings.precision))
                    throw Error("--dtype: '" + name + "' is not float32, bfloat16, float16 or float64.");
            },
            "Convert to float32, bfloat16, float16 or float64. Default: as saved")
        ->type_name("DTYPE");
    addCount(command, "--threads", settings.threads, 1, 1024, "CPU threads. Default: LibTorch's choice");
    addCount(command, "--batch", settings.batch, 1, 1'000'000'000,
             "Samples in a batch. Default: the input's first size");
    addCount(command, "--microbatch", settings.microbatch, 1, 1'000'000'000,
             "Split each batch into chunks of this size");
    addCount(command, "--tokens", settings.tokens, 1, 100'000'000, "The length of a text model's input");
    addChoice(command, "--autocast", settings.autocast, "Keep the weights, and run under torch.autocast. Default: off");
    addChoice(command, "--attention", settings.eagerAttention, {{"fused", false}, {"eager", true}},
              "Eager attention keeps its score matrices. Default: fused");
    command.add_flag("--tf32", settings.tf32, "Let matrix products in float32 use TF32");
}

void addEpochOptions(CLI::App& command, TrainSettings& training) {
    const auto positive = CLI::Range(1, 1'000'000).description("");
    command.add_option("--epochs", training.epochs, "Default: " + std::to_string(training.epochs))
        ->check(positive)
        ->type_name("N");
    command.add_option("--steps", training.steps, "Batches in an epoch. Default: " + std::to_string(training.steps))
        ->check(positive)
        ->type_name("N");
}

void addTrainOptions(CLI::App& command, TrainSettings& training) {
    addChoice(command, "--optimizer", training.optimizer, "Default: " + std::string(nameOf(training.optimizer)));
    addChoice(command, "--amp", training.mixedPrecision, "Mixed precision. Default: off");
    command.get_option("--amp")->excludes("--autocast");
    command.add_flag("--recompute", training.recompute,
                     "Activation checkpointing: run each block again in the backward pass");
    command.add_option("--freeze", training.frozen, "A layer that gets no gradients; repeat it for several")
        ->allow_extra_args(false)
        ->type_name("PATH");
}

void addSweepOption(CLI::App& command, std::vector<int>& sweep) {
    command.add_option("--sweep", sweep, "Also give the whole model's time at these batch sizes, such as 1,2,4,8")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::Range(1, 1'000'000'000).description(""))
        ->type_name("N,N,...");
}

void addForecastOptions(CLI::App& command, ForecastTask& forecast, Prices& prices) {
    addCardOptions(command, forecast, prices);
    addSweepOption(command, forecast.sweep);
    command.add_flag("--inference")
        ->description("Forecast inference rather than training")
        ->excludes("--optimizer", "--freeze", "--recompute");
}

void addLogOptions(CLI::App& command, Options& options) {
    command.add_option("--column", options.log.column, "The column, key, tag or label of the memory")
        ->type_name("NAME");
    command.add_option("--unit", options.log.unit, "Its unit, whatever the file says: " + join(byteUnits(), ", "))
        ->check(
            [](const std::string& unit) { return bytesPerUnit(unit) ? "" : "use one of " + join(byteUnits(), ", "); })
        ->type_name("UNIT");
    addChoice<std::optional<DateOrder>>(command, "--dates", options.log.dates,
                                        {{"day-first", DateOrder::DayFirst}, {"month-first", DateOrder::MonthFirst}},
                                        "What 01/02/2026 means, where the log does not show it");
}

void addTimingOptions(CLI::App& command, ProfileTask& task) {
    addCount(command, "--warmup", task.warmup, 0, 1'000'000, "Passes before timing. Default: 1 to 3");
    addCount(command, "--repeat", task.repeat, 0, 1'000'000, "Timed passes; 0 only counts. Default: 3 to 30");
    addSweepOption(command, task.sweep);
    command.add_flag("--dry")
        ->description("Only count, on shapes alone: quick for a model of any size")
        ->excludes("--sweep");
}

void addGraphOptions(CLI::App& command, Options& options) {
    command.add_option("file", options.file, "A model, as for 'profile', a recording or a saved run")
        ->required()
        ->type_name("FILE");
    addCount(command, "--depth", options.depth, 0, 1000,
             "Open the layers above this depth. Default: a screenful in a picture, and all in JSON");
    addChoice(command, "--format", options.format, {{"svg", Format::Svg}, {"dot", Format::Dot}, {"json", Format::Json}},
              "Default: by the extension of --output, else svg");
    command.add_option("-o,--output", options.output, "Write the graph here instead of standard output")
        ->type_name("FILE");
    command.add_option("--part", options.part, "The key of the model in a checkpoint with several")->type_name("KEY");
    addRunOptions(command, options.settings);
    for (const char* ofTiming : {"--device", "--threads", "--tf32"})
        command.remove_option(command.get_option(ofTiming));
    addWorkerOptions(command, options);
    addBuildOptions(command, options.job.build);
}

/// The flags of every task, of which one command's are filled in.
struct TaskFlags {
    ProfileTask profile;
    TrainSettings training;
    ForecastTask forecast;
    LanguageFlags language;
};

void chooseTask(const CLI::App& command, TaskFlags flags, Options& options) {
    RunSettings& settings = options.settings;
    for (std::vector<int>* sweep : {&flags.profile.sweep, &flags.forecast.sweep}) {
        const std::set sizes(sweep->begin(), sweep->end());
        sweep->assign(sizes.begin(), sizes.end());
    }
    if (options.command == Command::Graph ||
        (options.command == Command::Profile && command.get_option("--dry")->as<bool>())) {
        settings.task = CountTask();
    } else if (options.command == Command::Profile) {
        settings.task = flags.profile;
    } else if (options.command == Command::Train) {
        settings.task = TrainTask{flags.training};
    } else if (options.command == Command::Forecast) {
        if (command.count("--inference") + command.count("--serve") == 0)
            flags.forecast.training = flags.training;
        else if (flags.training.mixedPrecision != MixedPrecision::Off)
            settings.precision =
                flags.training.mixedPrecision == MixedPrecision::BFloat16 ? DType::BFloat16 : DType::Float16;
        applyLanguageOptions(command, flags.language, flags.forecast);
        settings.task = flags.forecast;
        options.contextGiven = command.count("--context") > 0;
    }
    settings.moveAutocastToTraining();
}

void addCommands(CLI::App& app, Options& options, TaskFlags& flags) {
    const auto addCommand = [&](const char* name, Command command, const char* help) -> CLI::App& {
        return *app.add_subcommand(name, help)->callback([&options, command] { options.command = command; });
    };

    CLI::App& devices = addCommand("devices", Command::Devices, "List the devices of this machine or of a host");
    addResultOptions(devices, options);
    addWorkerOptions(devices, options);
    addEngineOption(devices, options);
    addHostOptions(devices, options);
    addSelfCheckOptions(
        addCommand("selfcheck", Command::SelfCheck, "Check a device's counts, times and peaks on the sample models"),
        options);

    CLI::App& calibrate =
        addCommand("calibrate", Command::Calibrate, "Time operators on a device, and save it as a card");
    addSelfCheckOptions(calibrate, options);
    calibrate.remove_option(calibrate.get_option("--format"));
    calibrate.add_option("--name", options.name, "The card's name. Default: the device's")->type_name("TEXT");

    addCommand("pythons", Command::Pythons, "List the Python interpreters that can build a checkpoint's model");

    addCommand("diagnostics", Command::Diagnostics, "Print the log of what the worker and Python were asked and said");

    CLI::App& show = addCommand("show", Command::Show, "Show any file as a drop on the window would");
    addModelOptions(show, options);
    addLogOptions(show, options);
    show.add_option("--match", options.match, "Name a trace's modules after the layers of this model or saved run")
        ->type_name("MODEL");

    CLI::App& inspect = addCommand("inspect", Command::Inspect, "Show layers and parameters without running anything");
    addModelOptions(inspect, options);
    inspect.add_option("--tensor", options.tensor, "Read this tensor, and show its min, max, mean, zeros, NaN and Inf")
        ->type_name("PATH");
    inspect.add_flag("--check-weights", options.checkWeights, "Read every tensor, and list those with NaN or Inf")
        ->excludes("--tensor");

    show.add_option("--base", options.job.build.base, "For a LoRA adapter: its base model's folder")->type_name("PATH");
    for (CLI::App* showing : {&show, &inspect})
        showing->add_option("--python", options.job.build.python, "That builds a model with no graph")
            ->type_name("PATH");

    CLI::App& profile = addCommand("profile", Command::Profile, "Run the model and show FLOPs, memory and time");
    addModelOptions(profile, options);
    addRunOptions(profile, options.settings);
    addTimingOptions(profile, flags.profile);
    addWorkerOptions(profile, options);
    addBuildOptions(profile, options.job.build);

    CLI::App& train = addCommand("train", Command::Train, "Train the model and show its memory in each epoch");
    addModelOptions(train, options);
    addRunOptions(train, options.settings);
    addEpochOptions(train, flags.training);
    addTrainOptions(train, flags.training);
    addWorkerOptions(train, options);
    addBuildOptions(train, options.job.build);
    for (CLI::App* running : {&profile, &train}) {
        addEngineOption(*running, options);
        addHostOptions(*running, options);
    }

    CLI::App& forecast =
        addCommand("forecast", Command::Forecast, "Forecast its memory and time on any card, without a GPU");
    addModelOptions(forecast, options);
    addRunOptions(forecast, options.settings);
    forecast.remove_option(forecast.get_option("--device"));
    addTrainOptions(forecast, flags.training);
    addForecastOptions(forecast, flags.forecast, options.prices);
    addLanguageOptions(forecast, flags.language, options.settings);
    addWorkerOptions(forecast, options);
    addBuildOptions(forecast, options.job.build);

    CLI::App& log = addCommand("log", Command::Log, "Show the GPU memory in a log of your own training");
    log.add_option("file", options.file, "A training log, CSV or JSON Lines")->required()->type_name("FILE");
    addSaveOptions(log, options);
    addResultOptions(log, options);
    addLogOptions(log, options);
    addGraphOptions(addCommand("graph", Command::Graph, "Draw how data flows through the model"), options);
    addRecordOptions(addCommand("record", Command::Record, "Run your own training script, and record it"), options);
    addCompareOptions(addCommand("compare", Command::Compare, "Compare saved runs and traces, layer by layer"),
                      options);
}

} // namespace

std::variant<Options, int> parseOptions(int argc, const char* const* argv) {
    Options options;
    TaskFlags flags;
    CLI::App app("Shows what each layer of a PyTorch model costs.", "layerscope-cli");
    app.set_version_flag("--version", LAYERSCOPE_VERSION);
    app.require_subcommand(0, 1);
    addCommands(app, options, flags);

    // The parser would split an argument such as "[1,2]", so it gets only the first word of the user's command.
    const auto* dashes = std::find(argv, argv + argc, std::string_view("--"));
    const bool hasCommand = argc > 1 && argv[1] == std::string_view("record") && dashes + 1 < argv + argc;
    std::vector<const char*> own(argv, hasCommand ? dashes + 2 : argv + argc);
    for (const char*& argument : own) // it would take the next argument for the value
        argument = argument == std::string_view("--srun=") ? "--srun= " : argument;
    try {
        app.parse(static_cast<int>(own.size()), own.data());
        if (!app.get_subcommands().empty()) {
            settleHost(*app.get_subcommands().front(), options);
            chooseTask(*app.get_subcommands().front(), flags, options);
        }
    } catch (const CLI::ExtrasError& error) {
        // The value of an option that 'record' lacks is taken for the command, which would get the blame.
        for (const std::string& word : std::vector<std::string>(argv, hasCommand ? dashes : argv)) {
            const std::string name = word.substr(0, word.find('='));
            if (name.starts_with("--") && !app.get_subcommand("record")->get_option_no_throw(name)) {
                std::cerr << name << " does not apply to 'record'. Run with --help for its options.\n";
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
    const CLI::App& command = *app.get_subcommands().front();
    for (const CLI::Option* option : command.get_options()) {
        if (option->count() > 0 && !option->get_lnames().empty())
            options.given.push_back("--" + option->get_lnames().front());
    }
    if (hasCommand)
        options.usersCommand.assign(dashes + 1, argv + argc);
    if (const CLI::Option* format = command.get_option_no_throw("--format"); format && format->count() == 0) {
        const std::string extension = lowercase(lastName(options.output));
        options.format = extension == "csv" ? Format::Csv : extension == "json" ? Format::Json : Format::Table;
        if (options.command == Command::Graph && options.format != Format::Json)
            options.format = isOneOf(extension, "dot gv") ? Format::Dot : Format::Svg;
    }
    return options;
}

} // namespace layerscope::cli
