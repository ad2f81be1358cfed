#include "core/report/json_report.h"

#include "core/model/layers/input_binding.h"
#include "core/report/file_report.h"
#include "core/report/forecast_report.h"
#include "core/report/json_values.h"
#include "core/report/left_out.h"
#include "core/report/recorded_json.h"
#include "core/report/script_json.h"
#include "core/report/serving_report.h"
#include "core/report/summary.h"

#include <cmath>

namespace layerscope {
namespace {

Json valueOf(const Column& source, const Row& row) {
    return cellJson(source.cell(row));
}

Json rowJson(const Row& row, const std::vector<const Column*>& known) {
    Json object = Json::object();
    for (const Column* each : known)
        object[std::string(each->key)] = valueOf(*each, row);
    return object;
}

void addTables(Json& report, const Run& run) {
    const auto known = columnsOf(run);
    Json& layers = report["layers"] = Json::array();
    for (const auto& row : run.layers) {
        layers.push_back(rowJson(row, known));
        if (const auto layer =
                run.model && run.model->kind == FileKind::PickledModule ? run.model->tree.find(row.path) : LayerIndex())
            layers.back()["settings"] = run.model->tree.layers()[layer].settings;
    }
    if (!run.execution && !run.trace)
        return;
    Json& operators = report["operators"] = Json::array();
    for (const auto& row : run.operators) {
        if (row.depth == 0)
            operators.push_back(rowJson(row, known));
    }
    for (const auto& row : run.kernels) {
        if (row.depth > 0 && row.kernels)
            report["by_kernel"].push_back({{"operator", row.type},
                                           {"name", row.path},
                                           {"kernels", row.kernels->count},
                                           {"kernel_ms", row.kernels->milliseconds}});
    }
}

Json epochJson(const Epoch& epoch) {
    Json averages = Json::object();
    for (const auto& [name, value] : epoch.averages)
        averages[name] = value;
    return {{"epoch", epoch.number},
            {"peak_allocated_bytes", orNull(epoch.peakAllocatedBytes)},
            {"peak_reserved_bytes", orNull(epoch.peakReservedBytes)},
            {"held_bytes", orNull(epoch.heldBytes)},
            {"seconds", orNull(epoch.seconds)},
            {"batches_per_second", orNull(epoch.batchesPerSecond)},
            {"mean_loss", orNull(epoch.meanLoss)},
            {"averages", averages}};
}

Json seriesJson(const MemorySeries& series) {
    Json points = Json::array();
    for (const auto& [x, bytes] : series.points)
        points.push_back({x == std::floor(x) ? Json(std::llround(x)) : Json(x), bytes});
    return {{"name", series.name},
            {"measures", nameOf(series.measures)},
            {"reset", series.reset == Reset::NotAPeak ? Json() : Json(nameOf(series.reset))},
            {"x_unit", nameOf(series.xUnit)},
            {"capacity_bytes", orNull(series.capacityBytes)},
            {"points", points}};
}

void addHistory(Json& report, const MemoryHistory& history) {
    report["device"] = orNull(history.device);
    report["source"] = history.source;
    report["capacity_bytes"] = orNull(history.capacityBytes());
    report["growth"] = nullptr;
    if (const auto& growth = history.growth) {
        const MemorySeries& series = history.series.at(growth->series);
        report["growth"] = {{"series", series.name},
                            {"bytes_per_x", growth->bytesPerX},
                            {"from_x", orNull(growth->fromX)},
                            {"x_unit", nameOf(series.xUnit)},
                            {"full_at", orNull(growth->fullAt)}};
    }
    report["epochs"] = Json::array();
    for (const auto& epoch : history.epochs)
        report["epochs"].push_back(epochJson(epoch));
    report["series"] = Json::array();
    for (const auto& series : history.series)
        report["series"].push_back(seriesJson(series));
}

Json peaksJson(const ForecastPeaks& peaks) {
    return {{"batch", peaks.batch},
            {"peak_allocated_bytes", peaks.allocatedBytes},
            {"peak_reserved_bytes", peaks.reservedBytes},
            {"fits", peaks.fits}};
}

Json cardsJson(const Run& run, const Prices& prices) {
    Json cards = Json::array();
    for (const auto& row : cardRows(run, prices)) {
        Json& card = cards.emplace_back();
        for (std::size_t place = 0; place < row.size(); ++place) {
            const std::string key(cardColumns()[place].key);
            const Json value = cellJson(row[place]);
            card[key] = place > 0 && value.is_string() ? Json(value == "true") : value;
        }
    }
    return cards;
}

void addForecast(Json& report, const Run& run, const Prices& prices) {
    const Forecast& forecast = *run.forecast;
    const auto card = run.card();
    report.update(peaksJson(forecast.peaks));
    report["fits"] = card ? Json(forecast.peaks.fits) : Json();
    report["margin_bytes"] = orNull(forecast.marginBytes);
    report["largest_batch"] = orNull(forecast.largestBatch);
    report["batch_note"] = orNull(forecast.batchNote);
    report["card"] = orNull(card ? card->name : "");
    report["capacity_bytes"] = card ? Json(card->bytes) : Json();
    for (const char* key : {"latency_low_ms", "latency_high_ms"})
        report[key] = nullptr; // until its time is added, if it has one
    report["calibrated"] = card && card->isCalibrated();
    report["launch_percent"] = run.latency() ? Json(100 * forecast.waitingShare) : Json();
    if (!forecast.cards.empty())
        report.update({{"cards", cardsJson(run, prices)}, {"epoch_samples", prices.samplesInEpoch}});
    for (const auto& part : forecastParts(run))
        report["split"][std::string(part.key)] = part.bytes;
    report["alternatives"] = Json::array();
    report["by_batch"] = Json::array();
    for (const auto& peaks : forecast.byBatch)
        report["by_batch"].push_back(peaksJson(peaks));
    report["combinations"] = Json::array();
    for (const auto& [key, list] :
         {std::pair("alternatives", &forecast.alternatives), {"combinations", &forecast.combinations}}) {
        for (const Alternative& other : *list) {
            Json& item = report[key].emplace_back(peaksJson(other.peaks));
            item["change"] = other.change;
            if (other.time && other.time->range)
                item.update({{"latency_ms", other.time->milliseconds},
                             {"latency_low_ms", other.time->range->low},
                             {"latency_high_ms", other.time->range->high}});
        }
    }
    report["tokens"] = orNull(tokensOf(run.execution.value().conditions.inputs));
    report["largest_tokens"] = orNull(forecast.largestTokens);
    report["quantize"] = nameOf(run.settings.quantization);
    report["left_out"] = leftOutText(run);
}

/// Its weights, unlike those of the layers, are one GPU's.
void addServing(Json& report, const Run& run, const Serving& serving) {
    for (const ServingFigure& figure : servingFigures(run))
        report[std::string(figure.key)] = cellJson(figure.value);
    const ServeSettings settings = run.settings.serving().value();
    report.update({{"gpus", settings.gpus},
                   {"memory_fraction", settings.memoryFraction},
                   {"batch", run.forecast.value().peaks.batch},
                   {"kv_dtype", dtypeName(settings.cacheType.value_or(run.execution.value().conditions.precision))}});
    report["by_context"] = Json::array();
    for (const auto& [tokens, sequences] : serving.byContext)
        report["by_context"].push_back({{"tokens", tokens}, {"sequences", sequences}});
}

void addContents(Json& report, const Model& model) {
    const FileContents& contents = *model.contents;
    report["container"] = contents.container;
    report["version"] = orNull(contents.version);
    report["bytes"]["file_bytes"] = contents.shares.total();
    for (const auto& share : byteShares())
        report["bytes"][std::string(share.key)] = contents.shares.*share.bytes;
    report["part"] = orNull(model.part);
    for (const char* key : {"parts", "imports", "values"})
        report[key] = Json::array();
    for (const auto& part : contents.parts)
        report["parts"].push_back({{"key", part.key}, {"params", part.params}});
    for (const auto& import : contents.imports)
        report["imports"].push_back({{"name", import.name}, {"safe", import.safe}});
    for (const int index : plainValues(contents))
        report["values"].push_back({{"path", contents.pathOf(index)},
                                    {"type", contents.values[index].type},
                                    {"value", contents.values[index].text}});
}

void addTraining(Json& report, const Run& run) {
    const TrainingSetup& training = *run.training();
    report["optimizer"] = training.optimizerName();
    report["amp"] = nameOf(training.settings.mixedPrecision);
    report["steps"] = training.settings.steps;
    report["frozen"] = training.settings.frozen;
    report["recompute"] = training.recomputed;
    report["accumulation"] = training.settings.accumulation;
    report["gpus"] = training.settings.gpus;
    report["shard"] = training.settings.gpus > 1 ? Json(nameOf(training.settings.sharding)) : Json();
    report["lora"] = nullptr;
    if (const auto& lora = training.settings.lora)
        report["lora"] = {{"rank", lora->rank},
                          {"targets", lora->targets},
                          {"dropout", lora->dropout},
                          {"dtype", dtypeName(lora->dtype)}};
    report["trainable_params"] = training.trainableParams;
    report["loss"] = training.loss;
    report["memory"] = memoryName(run);
    report["ended_early"] = orNull(run.history ? run.history->ending : "");
    for (const char* key : {"backward_macs", "backward_flops", "saved_bytes"})
        report[key] = valueOf(column(key), run.layers.at(0));
    Json& atPeak = report["step_peak"];
    if (const StepMoment* peak = peakOf(run.step)) {
        atPeak = {{"phase", nameOf(peak->phase)},
                  {"layer", peak->layer ? Json(run.layers[peak->layer].path) : Json()},
                  {"total_bytes", peak->total()}};
        for (const auto& part : memoryParts())
            atPeak[std::string(part.key)] = peak->*part.bytes;
    }
}

} // namespace

std::string runJson(const Run& run, const Wording& wording, const Prices& prices) {
    Json report;
    addSource(report, run);
    report["warnings"] = Json::array();
    report["notices"] = Json::array();
    for (const Notice& notice : run.notices) {
        report["warnings"].push_back(wording(notice));
        report["notices"].push_back(
            {{"code", nameOf(notice.code)}, {"text", notice.text}, {"remedy", nameOf(notice.remedy)}});
    }
    if (run.forecast)
        addForecast(report, run, prices);
    if (run.roof)
        report.update({{"peak_flops_per_second", run.roof->flopsPerSecond},
                       {"peak_percent", orNull(run.layers.at(topRow).peakPercent)}});
    if (run.history)
        addHistory(report, *run.history);
    if (run.script)
        addScript(report, *run.script);
    if (run.snapshot)
        addSnapshot(report, *run.snapshot);
    if (run.trace) {
        addTrace(report, run, *run.trace);
        addTables(report, run);
    }
    if (!run.model)
        return reportText(report);
    const Row& whole = run.layers.at(topRow);
    if (run.training())
        addTraining(report, run);
    if (const auto& build = run.model->build) {
        report["built"] = build->how;
        report["architectures"] = build->architectures;
        report["missing_keys"] = build->missingKeys;
        report["unexpected_keys"] = build->unexpectedKeys;
    }
    for (const char* key : {"params", "buffers", "weight_bytes"})
        report[key] = valueOf(column(key), whole);
    if (const Quantization kind = weightQuantization(run); kind != Quantization::None)
        report.update({{"weight_precision", nameOf(kind)}, {"weight_bits", bitsOf(kind)}});
    if (whole.sizes && whole.sizes->pruned > 0)
        report["sparsity_percent"] = valueOf(column("sparsity_percent"), whole);
    if (run.execution)
        addExecution(report, run);
    else if (run.model->hasGraph())
        addInputs(report, run.model->signature.inputs, run.model->signature.source);

    if (run.activeParams)
        report["active_params"] = *run.activeParams;
    if (run.forecast && run.forecast->serving)
        addServing(report, run, *run.forecast->serving);
    if (!run.origin && run.model->contents)
        addContents(report, *run.model);
    addTables(report, run);
    return reportText(report);
}

std::string devicesJson(const DeviceList& list) {
    Json devices = Json::array();
    for (const auto& device : list.devices) {
        devices.push_back({{"id", device.id},
                           {"name", device.name},
                           {"kind", nameOf(device.kind)},
                           {"memory_bytes", device.memoryBytes > 0 ? Json(device.memoryBytes) : Json()},
                           {"available", device.available()},
                           {"reason", orNull(device.unavailableBecause)},
                           {"free_bytes", orNull(device.freeBytes)},
                           {"host", orNull(device.host)},
                           {"engine", nameOf(device.python.empty() ? Engine::LibTorch : Engine::Python)},
                           {"python", orNull(device.python)}});
    }
    return reportText({{"devices", devices}, {"libtorch", list.libTorchVersion}, {"threads", list.defaultThreads}});
}

} // namespace layerscope
