#include "core/workspace/settings/setting_table.h"

#include "core/workspace/settings/setting_types.h"

#include <algorithm>
#include <bit>
#include <limits>

/// The member that a setting sets, as an expression of `it`, the SettingValues.
// clang-format off
#define MEMBER(expression) (+[](SettingValues& it) -> auto& { return (expression); })
// clang-format on

namespace layerscope {
namespace {

using namespace setting_types;
using Settings = std::vector<Setting>;

constexpr std::int64_t million = 1'000'000;
constexpr Activities forModels = forRuns | ForGraph | ForVerifying | ForTuning;
constexpr Activities forAnyTraining = ForTraining | ForTrainingForecast;
constexpr Activities forEngines = forDeviceRuns | ForDevices | ForDeviceTests;
constexpr Activities forHosts = forEngines | ForRecording | ForVerifying | ForTuning;

Setting row(std::string_view name, Activities activities, SettingType type, std::string_view help,
            Setting::Details details = {}) {
    return {name, activities, std::move(type), help, details};
}

/// They come first, since they decide which of the others apply.
Settings taskSwitches() {
    return {
        row("dry", ForTiming | ForDryRun, switchTo(ForDryRun),
            "Only count, on shapes alone: quick for a model of any size"),
        row("inference", ForTrainingForecast | ForInferenceForecast, switchTo(ForInferenceForecast),
            "Forecast inference rather than training"),
        row("serve", ForTrainingForecast | ForServing, switchTo(ForServing),
            "Forecast serving: --tokens is the context, and --batch the sequences at once", {.excludes = "inference"}),
    };
}

Settings passSettings() {
    return {
        row("input", forModels, list(MEMBER(it.settings.inputs), "SPEC", addInputs),
            "An input as [NAME=]SHAPE[:DTYPE], such as 1x3x224x224 or input_ids=1x128:int64. Repeat it for several. "
            "Dotted names build dicts and lists (batch.image=..., images.0=...). Also int:16000, float:0.5, bool:true, "
            "str:TEXT, none, file:sample.pt, an image's name, and for a tokenizer text:WORDS or a .txt file's name",
            {.unset = "the file's own, or a guess"}),
        row("device", forDeviceRuns | ForDeviceTests | ForVerifying | ForTuning,
            text(MEMBER(it.settings.device), "DEVICE"), "cpu, cuda:0, or another from 'devices'"),
        row("engine", forEngines, choice(MEMBER(it.settings.engine), allOf<Engine>()),
            "auto is LibTorch, unless the device or the model needs Python", {.storedAs = "run/engine"}),
        row("dtype", forModels & ~ForTuning, precision(MEMBER(it.settings.precision)), "Convert the model to this type",
            {.unset = "as saved"}),
        row("threads", forRuns | ForVerifying | ForTuning, number(MEMBER(it.settings.threads), 1, 1024), "CPU threads",
            {.unset = "all cores"}),
        row("batch", forModels, number(MEMBER(it.settings.batch), 1, 1000 * million),
            "Samples in a batch, in place of the input's first size", {.unset = "as input"}),
        row("microbatch", forRuns | ForGraph, number(MEMBER(it.settings.microbatch), 1, 1000 * million),
            "Split each batch into chunks of this size", {.unset = "off"}),
        row("tokens", forModels, number(MEMBER(it.settings.tokens), 1, 100 * million),
            "The length of a text model's input; in serving, the context", {.unset = "as input"}),
        row("autocast", forModels & ~ForTuning,
            choice(MEMBER(it.settings.training() ? trainingIn(it).mixedPrecision : it.settings.autocast),
                   allOf<MixedPrecision>()),
            "Keep the weights, and run under torch.autocast. In training it is another name for --amp"),
        row("attention", forRuns | ForGraph,
            choice(MEMBER(it.settings.eagerAttention), {{"fused", "Fused"}, {"eager", "Eager"}}),
            "Eager attention keeps its score matrices", {.storedAs = "run/eagerAttention"}),
        row("tf32", forRuns | ForVerifying, onOff(MEMBER(it.settings.tf32)), "Let matrix products in float32 use TF32"),
        row("warmup", ForTiming, number(MEMBER(std::get<ProfileTask>(it.settings.task).warmup), 0, million),
            "Passes before timing", {.unset = "1 to 3"}),
        row("repeat", ForTiming, number(MEMBER(std::get<ProfileTask>(it.settings.task).repeat), 0, million),
            "Timed passes; 0 only counts", {.unset = "3 to 30"}),
        row("sweep", ForTiming | ForTrainingForecast | ForInferenceForecast,
            list(MEMBER(it.settings.as<ProfileTask>() ? std::get<ProfileTask>(it.settings.task).sweep
                                                      : forecastIn(it).sweep),
                 "N,N,...", addBatchSizes),
            "Also give the whole model's time at these batch sizes, such as 1,2,4,8"),
    };
}

Settings trainingSettings() {
    Choices optimizers = allOf<Optimizer>();
    for (const Optimizer optimizer : {Optimizer::FusedAdamW, Optimizer::AdamW8Bit})
        optimizers[static_cast<std::size_t>(optimizer)].activities = ForTrainingForecast;
    return {
        row("epochs", forAnyTraining, number(MEMBER(trainingIn(it).epochs), 1, million), "Epochs to train for"),
        row("steps", ForTraining, number(MEMBER(trainingIn(it).steps), 1, million), "Batches in each epoch"),
        row("optimizer", forAnyTraining, choice(MEMBER(trainingIn(it).optimizer), optimizers),
            "What updates the weights"),
        row("amp", ForTraining | forForecasts,
            orTypeOfWeights(choice(MEMBER(trainingIn(it).mixedPrecision), allOf<MixedPrecision>())), "Mixed precision",
            {.excludes = "autocast"}),
        row("recompute", forAnyTraining, onOff(MEMBER(trainingIn(it).recompute)),
            "Activation checkpointing: each block keeps only its input, and runs again in the backward pass"),
        row("freeze", forAnyTraining, list(MEMBER(trainingIn(it).frozen), "PATH", addPaths),
            "A layer or a parameter that gets no gradients; there may be several, with commas between"),
    };
}

Settings languageSettings() {
    Choices quantizations = allOf<Quantization>();
    quantizations[0].key = ""; // a file that is quantized stays so
    for (auto& each : quantizations)
        each.activities = each.key == "int8" ? forForecasts | ForVerifying : forForecasts;
    return {
        row("lora", ForTrainingForecast, rank(MEMBER(trainingIn(it).lora), 65'536),
            "Train only LoRA adapters of this rank", {.unset = "off", .excludes = "freeze"}),
        row("lora-targets", ForTrainingForecast, list(MEMBER(loraIn(it).targets), "A,B", addWords),
            "The layers to adapt, such as q_proj,v_proj; or all-linear",
            {.unset = "queries and values", .needs = "lora"}),
        row("lora-dropout", ForTrainingForecast, share(MEMBER(loraIn(it).dropout), 0), "The adapters' dropout",
            {.needs = "lora"}),
        row("lora-dtype", ForTrainingForecast, precision(MEMBER(loraIn(it).dtype)), "The adapters' type",
            {.needs = "lora"}),
        row("quantize", forForecasts | ForVerifying, choice(MEMBER(it.settings.quantization), quantizations),
            "How the frozen linear layers are stored; int4 is GPTQ's and AWQ's. To verify, int8 is PyTorch's dynamic "
            "one",
            {.unset = "as in the file"}),
        row("double-quant", forForecasts, onOff(MEMBER(it.settings.nestedScales)),
            "Quantize nf4's scales too, as bnb_4bit_use_double_quant"),
        row("accumulate", ForTrainingForecast,
            number(MEMBER(trainingIn(it).accumulation), 1, std::numeric_limits<int>::max()),
            "Batches whose gradients add up before each step"),
        row("gpus", ForTrainingForecast | ForServing,
            number(MEMBER(it.settings.serving() ? forecastIn(it).serving->gpus : trainingIn(it).gpus), 1, 65'536),
            "The figures are those of one of this many GPUs"),
        row("shard", ForTrainingForecast | ForServing,
            orByTensor(choice(MEMBER(trainingIn(it).sharding), allOf<Sharding>())),
            "ZeRO 1 shares the optimizer's state, ZeRO 2 the gradients too, and FSDP all. A server splits each tensor",
            {.needs = "gpus"}),
        row("kv-dtype", ForServing, cacheType(MEMBER(forecastIn(it).serving->cacheType)),
            "The type of the cache, such as fp8", {.unset = "auto, which is the model's"}),
        row("memory-fraction", ForServing, share(MEMBER(forecastIn(it).serving->memoryFraction), 1),
            "The server's share of the card, as vLLM's gpu_memory_utilization"),
    };
}

Settings valueSettings() {
    return {
        row("compile", ForVerifying, onOff(MEMBER(std::get<VerifyTask>(it.settings.task).compiled)),
            "Run the candidate under torch.compile"),
        row("tolerance", ForVerifying | ForTuning,
            tolerance(MEMBER(it.settings.as<TuneTask>() ? std::get<TuneTask>(it.settings.task).tolerance
                                                        : std::get<VerifyTask>(it.settings.task).tolerance)),
            "The largest error of the output that counts as the same",
            {.unset = "0.01 to tune, and by the precision to verify"}),
        row("seconds", ForTuning, number(MEMBER(std::get<TuneTask>(it.settings.task).seconds), 5, million),
            "The time for all trials together"),
    };
}

Settings cardSettings() {
    return {
        row("gpu", forForecasts, {.placeholder = "NAME", .set = setCard},
            "A card, such as T4, 'RTX 4090' or 'A100 80GB'; or all"),
        row("memory", forForecasts, {.placeholder = "SIZE", .set = setCardSize},
            "Or its size, such as 8GiB, which gives no time", {.excludes = "gpu"}),
        row("context", forForecasts, size(MEMBER(forecastIn(it).contextBytes)),
            "An allowance for the driver, the CUDA context and a desktop, which PyTorch does not count",
            {.storedAs = "forecast/contextMebibytes"}),
    };
}

Settings priceSettings() {
    return {
        row("price", forForecasts, {.kind = Kind::List, .placeholder = "CARD=PRICE", .set = addPrices},
            "With --gpu all: what a card costs an hour; there may be several, with commas between"),
        row("epoch-samples", forForecasts, number(MEMBER(it.prices.samplesInEpoch), 1, million * million * million),
            "The length of an epoch, for its cost", {.storedAs = "forecast/samplesInEpoch"}),
    };
}

Settings workerSettings() {
    return {
        row("load-library", forModels | forEngines, list(MEMBER(it.job.libraries), "FILE", addWhole),
            "Load custom operators or a device first: a .so, or a .py file", {.storedAs = "run/libraries"}),
        row("timeout", forModels | forEngines, number(MEMBER(it.job.timeout), 0, million, "SECONDS"),
            "Give up when one step takes this long; 0 never does", {.storedAs = "run/timeLimitSeconds"}),
        row("python", forModels | forHosts | ForShowing | ForInspecting, text(MEMBER(it.job.build.python), "PATH"),
            "The Python that builds or runs the model; see 'pythons'",
            {.unset = "the first found that has what is needed", .storedAs = "run/python"}),
    };
}

Settings buildSettings() {
    return {
        row("model", forModels, text(MEMBER(it.job.build.code), "MODULE:CALLABLE", callable),
            "Your code that builds it: package.module:callable or file.py:callable, with its arguments in brackets: "
            "plain values, or an object such as Config(depth=2)"),
        row("model-arg", forModels, list(MEMBER(it.job.build.codeArguments), "[KEY=]VALUE", addWhole),
            "An argument for that code; repeat it for several", {.needs = "model"}),
        row("architecture", forModels, text(MEMBER(it.job.build.architecture), "LIBRARY:NAME"),
            "Another of those that its weights fit", {.excludes = "model"}),
        row("base", forModels | ForShowing, text(MEMBER(it.job.build.base), "PATH"),
            "For a LoRA adapter: its base model's folder or config.json"),
        row("trust", forModels, onOff(MEMBER(it.job.build.trust)), "Load a whole pickled module, which runs its code"),
    };
}

Settings hostSettings() {
    return {
        row("host", forHosts, text(MEMBER(it.settings.host), "[USER@]NAME"),
            "Run there over ssh; --python is then that machine's"),
        row("srun", forHosts, text(MEMBER(it.job.host.srun), "OPTIONS"),
            "Run there as a Slurm job, as in --srun='-p gpu --gres=gpu:1'"),
        row("shapes-only", forDeviceRuns, onOff(MEMBER(it.job.host.shapesOnly)),
            "Send no weights; the host makes up their values"),
    };
}

Settings logSettings() {
    return {
        row("column", ForLog | ForShowing, text(MEMBER(it.log.column), "NAME"),
            "The column, key, tag or label of the memory"),
        row("unit", ForLog | ForShowing, text(MEMBER(it.log.unit), "UNIT", byteUnit),
            "Its unit, such as bytes, MiB or GB, whatever the file says"),
        row("dates", ForLog | ForShowing,
            choice<std::optional<DateOrder>, DateOrder>(MEMBER(it.log.dates), allOf<DateOrder>()),
            "What 01/02/2026 means, where the log does not show it"),
    };
}

} // namespace

const std::vector<Setting>& settingTable() {
    using Subject = Setting::Subject;
    static const Settings table = [] {
        Settings all;
        for (const auto& [subject, rows] : {std::pair(Subject::Run, &taskSwitches),
                                            {Subject::Run, &passSettings},
                                            {Subject::Run, &trainingSettings},
                                            {Subject::Run, &valueSettings},
                                            {Subject::Card, &cardSettings},
                                            {Subject::Price, &priceSettings},
                                            {Subject::Run, &languageSettings},
                                            {Subject::Worker, &workerSettings},
                                            {Subject::Build, &buildSettings},
                                            {Subject::Host, &hostSettings},
                                            {Subject::Log, &logSettings}}) {
            for (Setting& setting : rows())
                all.emplace_back(std::move(setting)).subject = subject;
        }
        return all;
    }();
    return table;
}

const Setting& settingNamed(std::string_view name) {
    const auto found = std::ranges::find(settingTable(), name, &Setting::name);
    if (found == settingTable().end())
        throw Error("There is no setting '" + std::string(name) + "'.");
    return *found;
}

std::string SettingType::keysText(std::string_view separator, Activities activities) const {
    std::vector<std::string> keys;
    for (const Choice& each : choices) {
        if (!each.key.empty() && (each.activities & activities))
            keys.emplace_back(each.key);
    }
    return join(keys, separator);
}

void Setting::setIn(RunSettings& settings, const std::string& text) const {
    SettingValues values{settings};
    type.set(values, text);
    settings = std::move(values.settings);
}

Activities Setting::activitiesWith(std::string_view text) const {
    const auto chosen = std::ranges::find(type.choices, text, &SettingType::Choice::key);
    return chosen == type.choices.end() ? activities : activities & chosen->activities;
}

std::string Setting::defaultText() const {
    const auto first = static_cast<Activity>(1U << std::countr_zero(activities));
    return type.get({{taskFor(first)}});
}

} // namespace layerscope

#undef MEMBER
