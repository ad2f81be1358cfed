#include "core/report/script_json.h"

#include "core/analysis/script/memory_failure.h"
#include "core/report/script_report.h"

#include <cmath>

namespace layerscope {
namespace {

Json tableRowJson(const HistoryTable& table, std::size_t row) {
    Json object = Json::object();
    for (std::size_t column = 0; column < table.columns.size(); ++column)
        object[table.columns[column].key] = cellJson(table.rows[row][column]);
    return object;
}

Json ranksJson(const Script& script) {
    const HistoryTable table = rankTable(script);
    Json ranks = Json::array();
    for (std::size_t place = 0; place < script.ranks.size(); ++place) {
        const ScriptRank& rank = script.ranks[place];
        Json item{{"rank", rank.rank.value_or(0)}, {"host", rank.host}, {"pid", rank.pid}, {"devices", Json::array()}};
        for (const Device& device : rank.devices)
            item["devices"].push_back(device.id);
        item.update(tableRowJson(table, place));
        item["slowest"] = script.slowestRank == place;
        ranks.push_back(std::move(item));
    }
    return ranks;
}

Json memoryFailureJson(const MemoryFailure& failure) {
    const auto known = [](std::int64_t number) { return number > 0 ? Json(number) : Json(); };
    return {{"step", failure.step},
            {"phase", failure.phase},
            {"layer", orNull(failure.layer)},
            {"file", orNull(failure.line.file)},
            {"line", known(failure.line.number)},
            {"device", failure.device.id},
            {"survived", failure.survived},
            {"requested_bytes", known(failure.requestedBytes)},
            {"held_bytes", known(failure.heldBytes)},
            {"weight_bytes", failure.weightBytes},
            {"gradient_bytes", failure.gradientBytes},
            {"optimizer_bytes", failure.optimizerBytes},
            {"saved_bytes", failure.savedBytes},
            {"other_tensor_bytes", failure.otherTensorBytes},
            {"batch", known(failure.batch)},
            {"fitting_batch", orNull(fittingBatch(failure))}};
}

} // namespace

void addScript(Json& report, const Script& script) {
    report["command"] = script.command;
    report["state"] = nameOf(script.state);
    report["exit_status"] = orNull(script.exitStatus);
    report["run_in_recording"] = script.shownRun;
    report["runs_in_recording"] = script.runs;
    report["optimizers"] = script.optimizers;
    report["total_steps"] = script.shown() ? script.shown()->whole.steps : 0;
    const HistoryTable epochs = scriptTable(script, XUnit::Epoch);
    for (std::size_t row = 0; row < epochs.rows.size(); ++row)
        report["epochs"][row].update(tableRowJson(epochs, row));

    Json steps = Json::array();
    const HistoryTable table = scriptTable(script, XUnit::Step);
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
        steps.push_back(tableRowJson(table, row));
        steps.back().update({{"steps", script.steps[row].steps}, {"sampled", script.steps[row].sampled}});
    }
    report["by_step"] = std::move(steps);

    for (const char* key : {"validations", "leaks", "host_waits"})
        report[key] = Json::array();
    for (const Period& pass : script.validations) {
        report["validations"].push_back({{"epoch", pass.number},
                                         {"batches", pass.batches},
                                         {"seconds", pass.seconds.total()},
                                         {"data_wait_seconds", pass.seconds.data},
                                         {"peak_allocated_bytes", orNull(pass.fullest().peakAllocated)}});
    }
    for (const Leak& leak : script.leaks) {
        report["leaks"].push_back({{"file", leak.line.file},
                                   {"line", leak.line.number},
                                   {"bytes_per_step", std::llround(leak.bytesPerStep)},
                                   {"device", orNull(leak.device)},
                                   {"keeps_graph", leak.graphNodesPerStep > 0},
                                   {"between_epochs", leak.betweenEpochs}});
    }
    for (const HostWait& wait : script.waits) {
        report["host_waits"].push_back({{"file", wait.line.file},
                                        {"line", wait.line.number},
                                        {"operator", wait.operatorName},
                                        {"calls_per_step", wait.calls},
                                        {"ms_per_step", wait.milliseconds}});
    }
    report["ranks"] = ranksJson(script);
    report["slowest_rank"] = script.slowestRank ? orNull(script.ranks[*script.slowestRank].rank) : Json();
    report["out_of_memory"] = script.outOfMemory ? memoryFailureJson(*script.outOfMemory) : Json();
}

} // namespace layerscope
