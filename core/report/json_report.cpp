#include "core/report/json_report.h"

#include "core/report/summary.h"

#include <nlohmann/json.hpp>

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
    report["origin"] = originName(execution.origin);
    report["device"] = conditions.device.id;
    report["device_name"] = conditions.device.name;
    report["device_kind"] = deviceKindName(conditions.device.kind);
    report["dtype"] = dtypeName(conditions.precision);
    report["threads"] = conditions.threads;
    report["libtorch"] = conditions.libTorchVersion;
    addInputs(report, conditions.inputs, conditions.inputSource);
    for (const char* key : {"macs", "flops", "activations", "peak_bytes", "host_transfers", "uncounted"})
        report[key] = valueOf(column(key), whole);
    const auto& latency = execution.latency;
    report["latency_ms"] = latency ? Json(latency->milliseconds) : Json();
    report["latency_spread_ms"] = latency && latency->spread ? Json(*latency->spread) : Json();
    report["warmup"] = execution.warmup;
    report["repeat"] = execution.repeat;
}

std::string dumped(const Json& report) {
    return report.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace

std::string runJson(const Run& run) {
    const Row& whole = run.layers.at(0);
    Json report{{"file", run.model->file}, {"format", fileKindName(run.model->kind)}};
    for (const char* key : {"params", "buffers", "weight_bytes"})
        report[key] = valueOf(column(key), whole);
    if (run.execution)
        addExecution(report, *run.execution, whole);
    else if (run.model->runnable())
        addInputs(report, run.model->signature.inputs, run.model->signature.source);
    report["warnings"] = run.warnings;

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
                           {"reason", device.available() ? Json() : Json(device.unavailableBecause)}});
    }
    return dumped({{"devices", devices}, {"libtorch", list.libTorchVersion}, {"threads", list.defaultThreads}});
}

} // namespace layerscope
