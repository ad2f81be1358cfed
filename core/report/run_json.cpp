#include "core/report/run_json.h"

#include "core/report/findings.h"
#include "core/report/formats/json_format.h"
#include "core/report/kinds/layer_table.h"
#include "core/report/sections/conditions.h"
#include "core/report/sections/history.h"
#include "core/report/sections/values.h"

namespace layerscope {
namespace {

void addWholeModel(Json& report, const Run& run, std::initializer_list<const char*> keys) {
    for (const char* key : keys)
        report[key] = cellJson(column(key).cell(run.layers.at(topRow)));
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
    report["memory"] = kindOf(run)->memoryName();
    report["ended_early"] = orNull(run.history ? run.history->ending : "");
    addWholeModel(report, run, {"backward_macs", "backward_flops", "saved_bytes"});
    Json& atPeak = report["step_peak"];
    if (const StepMoment* peak = peakOf(run.step)) {
        atPeak = {{"phase", nameOf(peak->phase)},
                  {"layer", peak->layer ? Json(run.layers[peak->layer].path) : Json()},
                  {"total_bytes", peak->total()}};
        for (const auto& part : memoryParts())
            atPeak[std::string(part.key)] = peak->*part.bytes;
    }
}

void addModel(Json& report, const Run& run) {
    if (const auto& build = run.model->build) {
        report["built"] = build->how;
        report["architectures"] = build->architectures;
        report["missing_keys"] = build->missingKeys;
        report["unexpected_keys"] = build->unexpectedKeys;
    }
    addWholeModel(report, run, {"params", "buffers", "weight_bytes"});
    if (const Quantization kind = weightQuantization(run); kind != Quantization::None)
        report.update({{"weight_precision", nameOf(kind)}, {"weight_bits", bitsOf(kind)}});
    if (run.layers.at(topRow).sizes.value_or(Sizes()).pruned > 0)
        addWholeModel(report, run, {"sparsity_percent"});
    if (run.activeParams)
        report["active_params"] = *run.activeParams;
}

void addLayerTables(Json& report, const Run& run) {
    const auto known = columnsOf(run);
    Json& layers = report["layers"] = tableJson(layerTable(run, Grouping::Tree, known));
    for (std::size_t row = 0; run.model && run.model->kind == FileKind::PickledModule && row < layers.size(); ++row) {
        if (const LayerIndex layer = run.model->tree.find(run.layers[row].path))
            layers[row]["settings"] = run.model->tree.layers()[layer].settings;
    }
    if (run.origin)
        report["operators"] = tableJson(downToDepth(layerTable(run, Grouping::Operator, known), 0));
    for (const Row& row : run.kernels) {
        if (row.depth > 0 && row.kernels)
            report["by_kernel"].push_back({{"operator", row.type},
                                           {"name", row.path},
                                           {"kernels", row.kernels->count},
                                           {"kernel_ms", row.kernels->milliseconds}});
    }
}

} // namespace

Json runJson(const Run& run, const ReportOptions& options) {
    Json report;
    addSource(report, run);
    report["findings"] = findingsJson(findingsOf(run, options));
    report["warnings"] = Json::array();
    report["notices"] = Json::array();
    for (const Notice& notice : run.notices) {
        report["warnings"].push_back(options.wording(notice));
        report["notices"].push_back(
            {{"code", nameOf(notice.code)}, {"text", notice.text}, {"remedy", nameOf(notice.remedy)}});
    }
    if (run.roof)
        report.update({{"peak_flops_per_second", run.roof->flopsPerSecond},
                       {"peak_percent", orNull(run.layers.at(topRow).peakPercent)}});
    if (run.history)
        addHistory(report, *run.history);
    if (run.training())
        addTraining(report, run);
    if (run.model)
        addModel(report, run);
    if (run.values)
        addValues(report, run);
    const auto kind = kindOf(run);
    kind->addFigures(report);
    kind->addDetails(report, options);
    if (!run.layers.empty())
        addLayerTables(report, run);
    return report;
}

} // namespace layerscope
