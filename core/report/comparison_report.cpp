#include "core/report/comparison_report.h"

#include "core/analysis/compare/comparison.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/charts/report_charts.h"
#include "core/report/compare/comparison_summary.h"
#include "core/report/compare/comparison_tables.h"
#include "core/report/formats/json_format.h"

#include <algorithm>

namespace layerscope {
namespace {

constexpr std::size_t leastGainingShown = 5;

void addSpeedup(Json& object, const Comparison& comparison, const ComparedLayer& layer, std::size_t run) {
    const auto speedup = comparison.speedup(layer, run);
    object["speedup"] = speedup ? Json(speedup->ratio) : Json();
    object["speedup_spread"] = speedup ? orNull(speedup->spread) : Json();
    if (speedup && speedup->range)
        object.update({{"speedup_low", speedup->range->low}, {"speedup_high", speedup->range->high}});
    object["within_noise"] = speedup && speedup->spread ? Json(speedup->withinNoise) : Json();
    if (const auto perSample = layer.isWholeModel() ? speedupPerSample(comparison, run) : std::nullopt)
        object["speedup_per_sample"] = *perSample;
    if (const std::string warning = speedupWarning(comparison, layer, run); !warning.empty())
        object["speedup_warning"] = warning;
}

Json comparedRunJson(const Comparison& comparison, std::size_t index, const std::string& label) {
    const Run& run = *comparison.runs[index];
    Json object{{"label", label}};
    addSource(object, run);
    kindOf(run)->addFigures(object);
    object["peak_bytes"] = orNull(run.peakBytes());
    addSpeedup(object, comparison, comparison.layers.at(0), index);
    object["unmatched_layers"] = unmatchedLayers(comparison, index);
    // No reference into the object is held, since a new key may move its values.
    object["gain_least"] = Json::array();
    object["overtakings"] = Json::array();
    if (index == 0)
        return object;
    for (const auto& layer : gainingLeast(layersAtDepth(comparison, comparison.deepest()), index, leastGainingShown))
        object["gain_least"].push_back(layer.path);
    for (const auto& [batch, byBaseline] : overtakings(*comparison.runs[0], run))
        object["overtakings"].push_back({{"batch", batch}, {"by_baseline", byBaseline}});
    return object;
}

Json comparisonJson(const Comparison& comparison) {
    const auto labels = runLabels(comparison.runs);
    Json report = Json::object();
    addSpeedup(report, comparison, comparison.layers.at(0), 1);
    report["notes"] = comparisonNotes(comparison);
    report["differences"] = Json::object();
    for (const auto& [what, values] : differences(comparison.runs))
        report["differences"][what] = values;
    for (std::size_t run = 0; run < labels.size(); ++run)
        report["runs"].push_back(comparedRunJson(comparison, run, labels[run]));
    for (const auto& layer : comparison.layers) {
        Json object{{"path", layer.path}, {"type", orNull(layer.type)}, {"depth", layer.depth}};
        addSpeedup(object, comparison, layer, 1);
        for (std::size_t run = 0; run < labels.size(); ++run) {
            const auto speedup = comparison.speedup(layer, run);
            object["speedups"].push_back(speedup ? Json(speedup->ratio) : Json());
            for (const auto key : comparedKeys)
                object[std::string(key)].push_back(cellJson(cellIn(layer, column(key), run)));
        }
        report["layers"].push_back(std::move(object));
    }
    return report;
}

Sections comparisonSections(const Comparison& comparison, std::optional<int> depth) {
    Sections sections{{.table = comparisonHeadlines(comparison)}, {.paragraphs = comparisonNotes(comparison)}};
    const auto labels = runLabels(comparison.runs);
    const auto layers = layersAtDepth(comparison, depth.value_or(suggestedDepth(comparison)));
    if (!layers.empty())
        sections.push_back({.heading = "Time by layer",
                            .table = differenceTable(std::make_shared<const std::vector<ComparedLayer>>(layers), labels,
                                                     column("time_ms"), false)});
    for (std::size_t run = 1; run < labels.size(); ++run) {
        std::vector<std::string> least;
        for (const auto& layer : gainingLeast(layers, run, leastGainingShown))
            least.push_back(layerLabel(layer) + " " + ratioText(layer.speedup(run)->ratio));
        if (!least.empty())
            sections.push_back({.paragraphs = {"Gaining least in " + labels[run] + ": " + join(least, ", ")}});
    }
    if (std::ranges::any_of(comparison.runs, [](const auto& run) { return !run->sweep.empty(); }))
        sections.push_back(sweepSection(comparison.runs));
    return sections;
}

} // namespace

Report comparisonReport(const Runs& runs, const ReportOptions& options) {
    const auto comparison = std::make_shared<const Comparison>(compareRuns(runs));
    const bool byBatch = options.by == View::Batch;
    const auto document = [=](Detail detail) {
        Sections sections = byBatch ? Sections{sweepSection(runs)} : comparisonSections(*comparison, options.depth);
        if (detail == Detail::FullWithCharts)
            sections.push_back(chartsSection(chartsOf(*comparison, options.depth)));
        return Document{.title = join(runLabels(runs), " against "), .sections = std::move(sections)};
    };
    return {document, [=] { return byBatch ? sweepSection(runs).table : comparisonTable(*comparison); },
            [=] { return comparisonJson(*comparison); }};
}

} // namespace layerscope
