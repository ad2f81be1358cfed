#include "core/report/json_report.h"

#include "core/model/input_binding.h"
#include "core/report/summary.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace layerscope {
namespace {

using Json = nlohmann::ordered_json;

struct CellToJson {
    Json operator()(std::monostate /*unknown*/) const { return nullptr; }
    Json operator()(const std::vector<TensorSpec>& specs) const {
        Json list = Json::array();
        for (const auto& spec : specs)
            list.push_back({{"shape", spec.shape}, {"dtype", dtypeName(spec.dtype)}});
        return list;
    }
    Json operator()(const auto& value) const { return value; }
};

template <typename Value>
Json orNull(const std::optional<Value>& value) {
    return value ? Json(*value) : Json();
}

Json orNull(std::string_view text) {
    return text.empty() ? Json() : Json(text);
}

Json valueOf(const Column& source, const Row& row) {
    return std::visit(CellToJson(), source.cell(row));
}

Json rowJson(const Row& row, const std::vector<const Column*>& known) {
    Json object = Json::object();
    for (const Column* each : known)
        object[std::string(each->key)] = valueOf(*each, row);
    return object;
}

void addInputs(Json& report, const Inputs& inputs, InputSource source) {
    report["inputs"] = Json::array();
    for (const auto& input : inputs)
        report["inputs"].push_back(inputText(input));
    report["input_source"] = inputSourceName(source);
}

void addExecution(Json& report, const Execution& execution, const Row& whole) {
    const Conditions& conditions = execution.conditions;
    report["device"] = conditions.device.id;
    report["device_name"] = conditions.device.name;
    report["device_kind"] = deviceKindName(conditions.device.kind);
    report["dtype"] = dtypeName(conditions.precision);
    report["threads"] = conditions.threads;
    report["libtorch"] = conditions.libTorchVersion;
    addInputs(report, conditions.inputs, conditions.inputSource);
    report["batch"] = batchSizeOf(conditions.inputs);
    report["microbatch"] = orNull(conditions.microbatch);
    for (const char* key : {"macs", "flops", "activations", "peak_bytes", "host_transfers", "uncounted"})
        report[key] = valueOf(column(key), whole);
    const auto& latency = execution.latency;
    report["latency_ms"] = latency ? Json(latency->milliseconds) : Json();
    report["latency_spread_ms"] = latency ? orNull(latency->spread) : Json();
    report["warmup"] = execution.warmup;
    report["repeat"] = execution.repeat;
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
            {"measures", measuresName(series.measures)},
            {"reset", orNull(resetName(series.reset))},
            {"x_unit", xUnitName(series.xUnit)},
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
                            {"x_unit", xUnitName(series.xUnit)},
                            {"full_at", orNull(growth->fullAt)}};
    }
    report["epochs"] = Json::array();
    for (const auto& epoch : history.epochs)
        report["epochs"].push_back(epochJson(epoch));
    report["series"] = Json::array();
    for (const auto& series : history.series)
        report["series"].push_back(seriesJson(series));
}

void addTraining(Json& report, const Run& run) {
    const TrainingSetup& training = *run.training();
    report["optimizer"] = training.settings.optimizerName();
    report["amp"] = training.settings.mixedPrecisionName();
    report["steps"] = training.settings.steps;
    report["frozen"] = training.settings.frozen;
    report["trainable_params"] = training.trainableParams;
    report["loss"] = training.loss;
    report["memory"] = memoryName(run);
    report["ended_early"] = orNull(run.history ? run.history->ending : "");
    for (const char* key : {"backward_macs", "backward_flops", "saved_bytes"})
        report[key] = valueOf(column(key), run.layers.at(0));
    Json& atPeak = report["step_peak"];
    if (const StepMoment* peak = peakOf(run.step)) {
        atPeak = {{"phase", phaseName(peak->phase)},
                  {"layer", peak->layer < 0 ? Json() : Json(run.layers[peak->layer].path)},
                  {"total_bytes", peak->total()}};
        for (const auto& part : memoryParts())
            atPeak[std::string(part.key)] = peak->*part.bytes;
    }
}

std::string dumped(const Json& report) {
    return report.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace

std::string runJson(const Run& run) {
    const Row& whole = run.layers.at(0);
    Json report{{"file", run.model->file}, {"format", fileKindName(run.model->kind)}};
    if (run.origin)
        report["origin"] = originName(*run.origin);
    report["warnings"] = run.warnings;
    if (run.history)
        addHistory(report, *run.history);
    if (run.isLog())
        return dumped(report);
    if (run.training())
        addTraining(report, run);
    for (const char* key : {"params", "buffers", "weight_bytes"})
        report[key] = valueOf(column(key), whole);
    if (run.execution)
        addExecution(report, *run.execution, whole);
    else if (run.model->runnable())
        addInputs(report, run.model->signature.inputs, run.model->signature.source);

    const auto known = columnsOf(run);
    Json& layers = report["layers"] = Json::array();
    for (const auto& row : run.layers)
        layers.push_back(rowJson(row, known));
    if (run.execution) {
        Json& operators = report["operators"] = Json::array();
        for (const auto& row : run.operators) {
            if (row.depth == 0)
                operators.push_back(rowJson(row, known));
        }
    }
    return dumped(report);
}

std::string devicesJson(const DeviceList& list) {
    Json devices = Json::array();
    for (const auto& device : list.devices) {
        devices.push_back({{"id", device.id},
                           {"name", device.name},
                           {"kind", deviceKindName(device.kind)},
                           {"memory_bytes", device.memoryBytes > 0 ? Json(device.memoryBytes) : Json()},
                           {"available", device.available()},
                           {"reason", orNull(device.unavailableBecause)}});
    }
    return dumped({{"devices", devices}, {"libtorch", list.libTorchVersion}, {"threads", list.defaultThreads}});
}

} // namespace layerscope
