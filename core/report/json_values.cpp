#include "core/report/json_values.h"

#include "core/analysis/compare/speedup.h"
#include "core/model/layers/input_binding.h"
#include "core/report/script_report.h"
#include "core/report/summary.h"

namespace layerscope {
namespace {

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

Json orNull(std::string_view text) {
    return text.empty() ? Json() : Json(text);
}

Json cellJson(const Cell& cell) {
    return std::visit(CellToJson(), cell);
}

void addSource(Json& report, const Run& run) {
    report["file"] = run.file;
    report["format"] = formatName(run);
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

void addExecution(Json& report, const Run& run) {
    const Execution& execution = *run.execution;
    const Conditions& conditions = execution.conditions;
    report["device"] = conditions.device.id;
    report["device_name"] = conditions.device.name;
    report["device_kind"] = nameOf(conditions.device.kind);
    report["engine"] = nameOf(run.script ? Engine::Python : conditions.engine);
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
    if (run.script) // the first size of a detector's input is its channels
        report["batch"] = orNull(largestBatchOf(*run.script));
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

std::string reportText(const Json& report) {
    return report.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace layerscope
