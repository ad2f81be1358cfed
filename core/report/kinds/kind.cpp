#include "core/report/kinds/kind.h"

#include "core/analysis/compare/speedup.h"
#include "core/analysis/memory/growth.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/model/layers/input_binding.h"
#include "core/report/formats/json_format.h"
#include "core/report/kinds/layer_table.h"
#include "core/report/sections/conditions.h"
#include "core/report/sections/history.h"

#include <fmt/format.h>

namespace layerscope {
namespace {

Json millisecondsOf(const std::optional<Duration>& time) {
    return time ? Json(time->milliseconds) : Json();
}

void addLatency(Json& object, std::int64_t batch, const std::optional<Duration>& latency) {
    object["batch"] = batch;
    object["latency_ms"] = millisecondsOf(latency);
    object["latency_spread_ms"] = latency ? orNull(latency->spread) : Json();
    if (latency && latency->range)
        object.update({{"latency_low_ms", latency->range->low}, {"latency_high_ms", latency->range->high}});
    object["samples_per_second"] = latency ? Json(samplesPerSecond(batch, *latency)) : Json();
}

} // namespace

std::unique_ptr<Kind> kindOf(const Run& run) {
    // In the order of RunKind.
    constexpr std::array kinds{indexKind, profileKind,  trainingKind, forecastKind, servingKind, logKind,
                               traceKind, snapshotKind, scriptKind,   valuesKind,   tuningKind};
    return kinds.at(static_cast<std::size_t>(run.kind()))(run);
}

std::string_view Kind::title() const {
    return titleOf(run.model->kind);
}

std::string Kind::origin() const {
    const std::string name(run.origin ? nameOf(*run.origin) : "not run");
    if (!run.execution)
        return name;
    return name + " on " + shortDeviceText(run.execution->conditions.device);
}

bool Kind::isRunOfModel() const {
    return std::set{RunKind::Profile, RunKind::Training, RunKind::Forecast,
                    RunKind::Serving, RunKind::Values,   RunKind::Tuning}
        .contains(run.kind());
}

std::string Kind::shortName() const {
    return isRunOfModel() ? shortDeviceText(run.execution.value().conditions.device) : run.subject();
}

Words Kind::keyFigures() const {
    const auto time = run.passTime();
    const auto peak = run.peakBytes();
    return {time ? timeText(time->milliseconds) : "", peak ? bytesText(*peak) : ""};
}

std::string Kind::modelText() const {
    return std::string(title()) + (run.model->traced ? " (traced)" : "") +
           (run.model->part.empty() ? "" : " under '" + run.model->part + "'");
}

Words Kind::conditions() const {
    const Conditions& used = run.execution.value().conditions;
    Words words{run.training() ? "" : modelText(), // the line is long enough without the kind of file
                run.origin == Origin::Measured ? "measured on " + placeText(used) : origin(),
                used.engine == Engine::Python ? "Python engine" : "", precisionText(run), quantizationText(run)};
    if (const auto serving = run.settings.serving())
        words.push_back(
            fmt::format("serving in {:.0f}% of the memory{}", 100 * serving->memoryFraction,
                        serving->cacheType ? ", " + std::string(dtypeName(*serving->cacheType)) + " cache" : ""));
    if (run.settings.eagerAttention)
        words.emplace_back("eager attention");
    if (!used.inputs.empty())
        words.push_back((used.inputSource == InputSource::Guess ? "guessed input " : "input ") +
                        shortInputsText(used.inputs));
    if (used.microbatch)
        words.push_back(fmt::format("microbatch {}", *used.microbatch));
    if (const TrainingSetup* training = run.training()) // a forecast reads no data
        words.insert(words.end(), {trainingText(*training),
                                   training->loss + (run.origin == Origin::Forecast ? "" : " on " + training->data)});
    return words;
}

Headline Kind::wholeModel(std::string label, std::string_view key) const {
    const Column& figure = column(key);
    return {std::move(label), run.layers.empty() ? Cell() : figure.cell(run.layers[topRow]), figure.unit,
            std::string(figure.meaning)};
}

Headlines Kind::withActiveParams(Headlines all) const {
    if (run.activeParams)
        all.insert(all.begin() + 1,
                   {"active", *run.activeParams, Unit::Count, "The parameters that work on one token"});
    return all;
}

Headline Kind::latencyHeadline() const {
    Headline headline{
        run.training() ? "step time" : "latency", {}, Unit::Milliseconds, "Median time of a pass with no recording"};
    if (run.execution && run.execution->latency) {
        const Duration& latency = *run.execution->latency;
        headline.value = latency.milliseconds;
        if (latency.spread) {
            headline.meaning += fmt::format(", over {} passes; interquartile range {}", run.execution->repeat,
                                            timeText(*latency.spread));
        }
        if (const std::string moves = movesText(run); !moves.empty())
            headline.meaning += ".\n" + moves;
        if (const auto share = run.layers.at(topRow).peakPercent; share && !run.training() && !run.range)
            headline.label += ", " + percentText(*share) + " of peak";
    }
    return headline;
}

Headlines Kind::headlines() const {
    return withActiveParams({wholeModel("params", "params"), wholeModel("MACs", "macs"), wholeModel("FLOPs", "flops"),
                             wholeModel("weights", "weight_bytes"), wholeModel("peak " + memoryName(), "peak_bytes"),
                             latencyHeadline()});
}

std::string Kind::tensorMemoryName() const {
    if (!run.execution || run.origin == Origin::Dry)
        return "memory";
    const DeviceKind device = run.execution->conditions.device.kind;
    return device == DeviceKind::Cpu ? "CPU memory" : device == DeviceKind::Gpu ? "GPU memory" : "device memory";
}

std::optional<std::int64_t> Kind::samplesInPass() const {
    if (!run.execution)
        return std::nullopt;
    return batchSizeOf(run.execution->conditions.inputs) *
           run.settings.training().value_or(TrainSettings()).accumulation;
}

std::optional<std::string> Kind::summedOver() const {
    return run.range ? std::optional("the chosen range") : std::nullopt;
}

std::string Kind::timeMeaning(const Column& time) const {
    const auto span = summedOver();
    if (!span)
        return std::string(time.meaning);
    const std::string_view part = time.key == "backward_time_ms" ? " in the backward pass"
                                  : time.key == "self_time_ms"   ? ", without its children"
                                  : run.hasBackward()            ? ", apart from the backward pass"
                                                                 : "";
    return fmt::format("The summed time of its {}{}, in {}", run.hasKernelTimes() ? "GPU kernels" : "operators", part,
                       *span);
}

Content Kind::overview(const ReportOptions& options, Detail detail) const {
    return layers(Grouping::Tree, options, detail);
}

Content Kind::layers(Grouping grouping, const ReportOptions& options, Detail detail) const {
    Table table = layerTable(run, grouping, columnsOf(run));
    for (auto& [key, cell] : run.origin ? source() : decltype(source())())
        table.addConstant(key, cell);
    if (run.range) {
        table.addConstant("range_start_ms", millisecondsIn(run.range->start));
        table.addConstant("range_end_ms", millisecondsIn(run.range->end));
    }
    return {{layerSection(run, grouping, options.depth, detail)}, std::move(table)};
}

Content Kind::memory(const ReportOptions& /*options*/, Detail /*detail*/) const {
    const MemoryHistory history = run.history.value_or(MemoryHistory());
    Section remarks{.notes = {trendText(history)}};
    for (std::size_t i = 0; !run.execution && i < history.series.size(); ++i)
        remarks.paragraphs.push_back(history.series[i].name + ": " + seriesText(history.series[i]));
    if (const StepMoment* peak = peakOf(run.step)) {
        remarks.paragraphs.push_back(fmt::format("One step peaks at {} of {}, in {}:", bytesText(peak->total()),
                                                 memoryName(), momentText(run, *peak)));
        std::vector<NamedValue> parts;
        for (const MemoryPart& part : memoryParts())
            parts.push_back({std::string(part.title), bytesText(peak->*part.bytes), 1});
        remarks.table = namedValues("Part", "Memory", std::move(parts));
    }
    Content content = historyContent(run, historyTable(history));
    content.sections.push_back(std::move(remarks));
    return content;
}

Content historyContent(const Run& run, Table table) {
    constexpr std::size_t rowsInTerminal = 200;
    table.addConstant("origin", textCell(nameOf(run.origin.value_or(Origin::Log))));
    table.addConstant("device", run.history ? run.history->device : "");
    return {{{.heading = "Memory over time", .table = table, .rowsInTerminal = rowsInTerminal}}, table};
}

std::vector<std::pair<std::string, Cell>> Kind::source() const {
    return {{"origin", run.origin ? textCell(nameOf(*run.origin)) : Cell()},
            {"device", run.execution ? Cell(run.execution->conditions.device.id) : Cell()},
            {"dtype", run.execution ? Cell(dtypeText(run)) : Cell()}};
}

void Kind::addFigures(Json& report) const {
    if (!run.execution)
        return;
    const Execution& execution = *run.execution;
    const Conditions& conditions = execution.conditions;
    report["device"] = conditions.device.id;
    report["device_name"] = conditions.device.name;
    report["device_kind"] = nameOf(conditions.device.kind);
    report["engine"] = nameOf(conditions.engine);
    if (!conditions.device.host.empty()) {
        report["host"] = conditions.device.host;
        report["shapes_only"] = conditions.shapesOnly;
    }
    report["dtype"] = dtypeText(run);
    report["autocast"] = nameOf(run.settings.mixedPrecision());
    report["tf32"] = run.settings.tf32;
    report["attention"] = run.settings.eagerAttention ? "eager" : "fused";
    report["threads"] = conditions.threads;
    report["libtorch"] = conditions.libTorchVersion;
    addInputs(report, conditions.inputs, conditions.inputSource);
    report["microbatch"] = orNull(conditions.microbatch);
    for (const char* key : {"macs", "flops", "activations", "peak_bytes", "host_transfers", "uncounted"})
        report[key] = cellJson(column(key).cell(run.layers.at(0)));
    addLatency(report, batchSizeOf(conditions.inputs), execution.latency);
    report["samples_per_second"] = orNull(throughputOf(run));
    report["weight_move_ms"] = millisecondsOf(execution.weightMove);
    report["input_move_ms"] = millisecondsOf(execution.inputMove);
    report["warmup"] = execution.warmup;
    report["repeat"] = execution.repeat;
    Json& sweep = report["sweep"] = Json::array();
    for (const auto& point : run.sweep) {
        addLatency(sweep.emplace_back(), point.batch, point.latency);
        sweep.back()["peak_bytes"] = point.peakBytes;
    }
}

std::string dotted(Words words) {
    std::erase(words, "");
    return join(words, " \u00b7 ");
}

std::string conditionsText(const Run& run) {
    return dotted(kindOf(run)->conditions());
}

std::optional<double> throughputOf(const Run& run) {
    const auto latency = run.latency();
    const auto samples = kindOf(run)->samplesInPass();
    return latency && samples ? std::optional(samplesPerSecond(*samples, *latency)) : std::nullopt;
}

void addSource(Json& report, const Run& run) {
    report["file"] = run.file;
    report["format"] = kindOf(run)->title();
    if (!run.origin)
        return;
    report["origin"] = nameOf(*run.origin);
    report["name"] = run.name();
    report["date"] = orNull(run.label.date);
}

void addInputs(Json& report, const Inputs& inputs, InputSource source) {
    report["inputs"] = Json::array();
    for (const auto& input : inputs)
        report["inputs"].push_back(inputText(input));
    report["input_source"] = nameOf(source);
}

} // namespace layerscope
