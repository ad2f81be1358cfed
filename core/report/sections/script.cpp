#include "core/report/sections/script.h"

#include "core/analysis/script/memory_failure.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/formats/json_format.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

namespace layerscope {
namespace {

/// `periodOf` gives the Period of an item.
template <typename Item>
void addMemoryColumns(ListTable<Item>& table, const Script& script, auto periodOf) {
    const bool isOnCpu =
        script.shown() && !script.shown()->devices.empty() && script.shown()->devices[0].kind == DeviceKind::Cpu;
    const auto add = [&](std::string_view key, std::string_view title, auto figure) {
        table.add(key, title, Unit::Bytes,
                  [=](const Item& it) { return cellOf(std::invoke(periodOf, it).fullest().*figure); });
    };
    add("peak_allocated_bytes", isOnCpu ? "Peak process" : "Peak allocated", &MemoryReading::peakAllocated);
    add("peak_reserved_bytes", "Peak reserved", &MemoryReading::peakReserved);
    add("held_bytes", "Held at end", &MemoryReading::held);
}

/// In seconds for the whole period, or else in milliseconds for one of its steps.
template <typename Item>
void addTimeColumns(ListTable<Item>& table, const Script& script, auto periodOf, bool ofOneStep) {
    const auto add = [&](const std::string& key, std::string_view title, auto seconds, bool isKnown) {
        table.add(key, title, ofOneStep ? Unit::Milliseconds : Unit::Seconds, [=](const Item& it) {
            const Period& period = std::invoke(periodOf, it);
            const double scale = ofOneStep ? period.millisecondsInStep(1) : 1;
            return isKnown ? Cell(scale * std::invoke(seconds, period.seconds)) : Cell();
        });
    };
    add(ofOneStep ? "step_ms" : "seconds", ofOneStep ? "Step time" : "Duration", &TimeSplit::total, true);
    for (const StepPart& part : stepParts)
        add(std::string(part.key) + (ofOneStep ? "_ms" : "_seconds"), part.title, part.seconds,
            part.seconds == &TimeSplit::data
                ? hasLoader(script)
                : !script.inference || (part.seconds != &TimeSplit::backward && part.seconds != &TimeSplit::optimizer));
    table.add("samples_per_second", "Samples/s", Unit::Rate,
              [=](const Item& it) { return cellOf(std::invoke(periodOf, it).samplesPerSecond()); });
}

void addValidationColumns(ListTable<Period>& table, const Script& script) {
    const auto byEpoch = std::make_shared<std::map<std::int64_t, Period>>();
    for (const Period& pass : script.validations)
        (*byEpoch)[pass.number] += pass;
    table.add("validation_seconds", "Validation", Unit::Seconds, [byEpoch](const Period& it) {
        return byEpoch->contains(it.number) ? Cell(byEpoch->at(it.number).seconds.total()) : Cell();
    });
    table.add("validation_peak_bytes", "Validation peak", Unit::Bytes, [byEpoch](const Period& it) {
        return byEpoch->contains(it.number) ? cellOf(byEpoch->at(it.number).fullest().peakAllocated) : Cell();
    });
}

Json ranksJson(const Script& script) {
    const Json figures = tableJson(scriptRanksTable(script));
    Json ranks = Json::array();
    for (std::size_t place = 0; place < script.ranks.size(); ++place) {
        const ScriptRank& rank = script.ranks[place];
        Json item{{"rank", rank.rank.value_or(0)}, {"host", rank.host}, {"pid", rank.pid}, {"devices", Json::array()}};
        for (const Device& device : rank.devices)
            item["devices"].push_back(device.id);
        item.update(figures[place]);
        item["slowest"] = script.slowestRank == place;
        ranks.push_back(std::move(item));
    }
    return ranks;
}

Json memoryFailureJson(const MemoryFailure& failure) {
    const auto known = [](std::int64_t number) { return number > 0 ? Json(number) : Json(); };
    return {{"step", failure.step},
            {"phase", failure.phase},
            {"in_validation", failure.inValidation},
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

std::string scriptStateText(const Script& script) {
    const std::int64_t steps = script.shown() ? script.shown()->whole.steps : 0;
    std::string extent = fmt::format("{} step{}", groupedText(steps), steps == 1 ? "" : "s");
    if (script.hasEpochs())
        extent += fmt::format(" in {} epochs", groupedText(std::ssize(script.epochs)));
    if (script.state == ScriptState::Ended)
        return (script.exitStatus.value_or(0) == 0
                    ? "Ended"
                    : fmt::format("Ended with status {}", script.exitStatus.value_or(0))) +
               " after " + extent;
    return (script.state == ScriptState::Running ? "Running: " : "Not known to have ended: ") + extent + " so far";
}

std::string commandText(const Script& script) {
    std::vector<std::string> words = script.command;
    if (words.size() == 3 && words[0].ends_with("sh") && words[1] == "-c")
        return words[2];
    if (!words.empty())
        words[0] = fileName(words[0]);
    return join(words, " ");
}

std::optional<std::int64_t> largestBatchOf(const Script& script) {
    std::optional<std::int64_t> largest;
    for (const Period& steps : script.steps) {
        if (steps.batches > 0 && steps.samples > 0)
            largest = std::max(largest.value_or(0), (steps.samples + steps.batches - 1) / steps.batches);
    }
    return largest;
}

bool hasLoader(const Script& script) {
    return script.shown() && script.shown()->whole.seconds.data > 0;
}

Table scriptTable(const Script& script, XUnit rows) {
    const bool bySteps = rows == XUnit::Step;
    ListTable table(bySteps ? script.steps : script.epochs);
    table.add(nameOf(rows), titleOf(rows), Unit::Number, &Period::number);
    addMemoryColumns(table, script, std::identity());
    addTimeColumns(table, script, std::identity(), bySteps);
    table.add("mean_loss", "Mean loss", Unit::Number, [](auto& it) { return cellOf(it.meanLoss()); });
    const bool areSingle = bySteps && table.rows > 0 && script.steps[0].steps == 1;
    table.add("steps", "Steps", Unit::Number, [areSingle](auto& it) { return areSingle ? Cell() : Cell(it.steps); });
    if (bySteps)
        table.add("sampled", [](auto& it) { return displayText(it.sampled, Unit::Text); });
    else
        addValidationColumns(table, script);
    return withEmptyColumnsHidden(std::move(table));
}

Table scriptRanksTable(const Script& script) {
    std::vector<std::string> names;
    while (names.size() < script.ranks.size())
        names.push_back(script.rankName(names.size()));
    ListTable table(script.ranks);
    table.columns.push_back({"name", "Process", Unit::Text, [names](std::size_t row) { return names[row]; }});
    table.add("steps", "Steps", Unit::Number, [](auto& it) { return it.whole.steps; });
    addMemoryColumns(table, script, &ScriptRank::whole);
    addTimeColumns(table, script, &ScriptRank::steady, true);
    return withEmptyColumnsHidden(std::move(table));
}

void addScript(Json& report, const Script& script) {
    report["command"] = script.command;
    report["task"] = !script.shown() ? Json() : Json(script.inference ? "inference" : "training");
    if (const auto& inference = script.inference; inference && inference->latency) {
        report.update({{"latency_p50_ms", inference->latency->milliseconds},
                       {"latency_p90_ms", inference->p90Milliseconds},
                       {"latency_p99_ms", inference->p99Milliseconds}});
        if (inference->firstPass)
            report.update({{"first_pass_ms", inference->firstPass->milliseconds},
                           {"later_pass_ms", inference->latency->milliseconds}});
    }
    report["state"] = nameOf(script.state);
    report["exit_status"] = orNull(script.exitStatus);
    report["run_in_recording"] = script.shownRun;
    report["runs_in_recording"] = script.runs;
    report["optimizers"] = script.optimizers;
    report["total_steps"] = script.shown() ? script.shown()->whole.steps : 0;
    const Json epochs = tableJson(scriptTable(script, XUnit::Epoch));
    for (std::size_t row = 0; row < epochs.size(); ++row)
        report["epochs"][row].update(epochs[row]);
    Json steps = tableJson(scriptTable(script, XUnit::Step));
    for (std::size_t row = 0; row < steps.size(); ++row)
        steps[row].update({{"steps", script.steps[row].steps}, {"sampled", script.steps[row].sampled}});
    report["by_step"] = std::move(steps);

    for (const char* key : {"validations", "leaks", "host_waits", "causes"})
        report[key] = Json::array();
    for (const Period& pass : script.validations) {
        report["validations"].push_back({{"epoch", pass.number},
                                         {"batches", pass.batches},
                                         {"seconds", pass.seconds.total()},
                                         {"data_wait_seconds", pass.seconds.data},
                                         {"peak_allocated_bytes", orNull(pass.fullest().peakAllocated)}});
    }
    for (const Leak& leak : script.leaks) {
        report["leaks"].push_back(
            {{"file", leak.line.file},
             {"line", leak.line.number},
             {"bytes_per_step", std::llround(leak.bytesPerStep)},
             {"device", orNull(leak.device)},
             {"keeps_graph", leak.graphNodesPerStep > 0},
             {"between_epochs", leak.betweenEpochs},
             {"holder", orNull(leak.holder.name)},
             {"holder_kind", orNull(leak.holder.kind)},
             {"keeps", nameOf(leak.holder.keeps)},
             {"freed_after_steps", leak.freedAfterSteps > 0 ? Json(leak.freedAfterSteps) : Json()}});
    }
    for (const ScriptCause& cause : script.causes) {
        report["causes"].push_back({{"code", nameOf(cause.code)},
                                    {"file", orNull(cause.line.file)},
                                    {"line", cause.line.file.empty() ? Json() : Json(cause.line.number)},
                                    {"seconds", orNull(cause.seconds)},
                                    {"bytes", orNull(cause.bytes)}});
    }
    for (const HostWait& wait : script.waits) {
        report["host_waits"].push_back({{"file", wait.line.file},
                                        {"line", wait.line.number},
                                        {"operator", wait.operatorName},
                                        {"calls_per_step", wait.calls},
                                        {"ms_per_step", wait.milliseconds}});
    }
    report["first_nonfinite"] = nullptr;
    if (const auto& first = script.firstNotFinite) {
        const CodeLine& line = first->birth.line;
        report["first_nonfinite"] = {{"step", first->step},
                                     {"phase", nameOf(first->phase)},
                                     {"layer", orNull(first->birth.layer)},
                                     {"operator", orNull(first->birth.operatorName)},
                                     {"file", orNull(line.file)},
                                     {"line", line.file.empty() ? Json() : Json(line.number)}};
    }
    report["ranks"] = ranksJson(script);
    report["slowest_rank"] = script.slowestRank ? orNull(script.ranks[*script.slowestRank].rank) : Json();
    report["out_of_memory"] = script.outOfMemory ? memoryFailureJson(*script.outOfMemory) : Json();
}

} // namespace layerscope
