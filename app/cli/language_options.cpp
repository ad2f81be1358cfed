#include "app/cli/language_options.h"

#include "core/base/error.h"

#include <CLI/CLI.hpp>

namespace layerscope::cli {
namespace {

CLI::Option* addTypeOption(CLI::App& command, const std::string& name, const std::function<void(DType)>& take,
                           const char* help) {
    const auto read = [name, take](const std::string& text) {
        const bool mayBeFp8 = name == "--kv-dtype";
        if (mayBeFp8 && text == "auto")
            return;
        const auto type = mayBeFp8 && (text.starts_with("fp8") || text.starts_with("float8")) ? DType::Float8E4M3FN
                                                                                              : parseDType(text);
        if (!type || !(isPrecision(*type) || (mayBeFp8 && elementBytes(*type) == 1)))
            throw Error(name + ": '" + text + "' is not float32, bfloat16" +
                        (mayBeFp8 ? ", float16 or fp8." : " or float16."));
        take(*type);
    };
    return command.add_option_function<std::string>(name, read, help)->type_name("DTYPE");
}

void addLoraOptions(CLI::App& command, Lora& lora) {
    CLI::Option* rank = command.add_option("--lora", lora.rank, "Train only LoRA adapters of this rank")
                            ->check(CLI::Range(1, 65'536).description(""))
                            ->type_name("RANK")
                            ->excludes("--inference", "--serve", "--freeze");
    command.add_option("--lora-targets", lora.targets, "Their layers, or all-linear. Default: queries and values")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->needs(rank)
        ->type_name("A,B");
    command.add_option("--lora-dropout", lora.dropout, "Default: 0")
        ->check(CLI::Range(0.0, 1.0).description(""))
        ->needs(rank)
        ->type_name("P");
    addTypeOption(
        command, "--lora-dtype", [&lora](DType type) { lora.dtype = type; }, "Default: float32, as in peft")
        ->needs(rank);
}

} // namespace

void addLanguageOptions(CLI::App& command, LanguageFlags& flags, RunSettings& settings) {
    CLI::Option* serve =
        command.add_flag("--serve")
            ->description("Forecast serving: --tokens is the context, and --batch the sequences at once")
            ->excludes("--inference", "--optimizer", "--freeze", "--recompute", "--sweep");
    addTypeOption(
        command, "--kv-dtype", [&flags](DType type) { flags.serving.cacheType = type; },
        "Of the cache, such as fp8. Default: the model's")
        ->needs(serve);
    command
        .add_option("--memory-fraction", flags.serving.memoryFraction,
                    "The share of the card for the server. Default: 0.9")
        ->check(CLI::Range(0.01, 1.0))
        ->needs(serve)
        ->type_name("F");
    addLoraOptions(command, flags.lora);
    command
        .add_option_function<std::string>(
            "--quantize",
            [&settings](const std::string& name) {
                settings.quantization = valueNamed<Quantization>(name).value_or(Quantization::None);
            },
            "Hold the frozen linear layers so; int4 is GPTQ's and AWQ's")
        ->check(CLI::IsMember({"nf4", "int4", "int8", "fp8"}))
        ->type_name("");
    command.add_flag("--double-quant", settings.nestedScales,
                     "Quantize nf4's scales too, as bnb_4bit_use_double_quant");
    command.add_option("--accumulate", flags.accumulation, "Batches whose gradients add up before each step")
        ->check(CLI::Range(1, std::numeric_limits<int>::max()).description(""))
        ->excludes("--inference", "--serve")
        ->type_name("N");
    command.add_option("--gpus", flags.serving.gpus, "The figures are then those of one of them")
        ->check(CLI::Range(1, 65'536).description(""))
        ->excludes("--inference")
        ->type_name("N");
    command.add_option("--shard", flags.shard, "Default: ddp in training, and tensor in serving")
        ->check(CLI::IsMember({"ddp", "zero1", "zero2", "fsdp", "tensor"}))
        ->needs("--gpus")
        ->type_name("");
}

void applyLanguageOptions(const CLI::App& command, const LanguageFlags& flags, ForecastTask& task) {
    const bool serves = command.count("--serve") > 0;
    if (!flags.shard.empty() && serves != (flags.shard == "tensor"))
        throw Error(serves ? "--shard " + flags.shard + " is for training. Serving takes --shard tensor."
                           : "--shard tensor is forecast only with --serve. Training takes ddp, zero1, zero2 or fsdp.");
    if (serves)
        task.serving = flags.serving;
    if (!task.training)
        return;
    if (command.count("--lora") > 0)
        task.training->lora = flags.lora;
    task.training->accumulation = flags.accumulation;
    task.training->gpus = flags.serving.gpus;
    task.training->sharding = valueNamed<Sharding>(flags.shard).value_or(Sharding::Ddp);
}

} // namespace layerscope::cli
