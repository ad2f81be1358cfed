#include "core/report/comparison_report.h"

#include "core/analysis/compare/comparison.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/charts/report_charts.h"
#include "core/report/compare/comparison_summary.h"
#include "core/report/compare/comparison_tables.h"
#include "core/report/compare/model_changes.h"
#include "core/report/compare/verdict.h"
#include "core/report/findings.h"
#include "core/report/formats/json_format.h"
#include "core/report/sections/values.h"

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

constexpr std::size_t leastGainingShown = 5;
constexpr std::size_t mostMovesShown = 12;
/// A comment on a pull request has room for about this many.
constexpr std::size_t mostChangesShown = 60;

Table firstRows(Table table, std::size_t most) {
    table.rows = std::min(table.rows, most);
    return table;
}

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
    if (run.values)
        addValues(object, run);
    object["unmatched_layers"] = unmatchedLayers(comparison, index);
    // No reference into the object is held, since a new key may move its values.
    object["gain_least"] = Json::array();
    object["overtakings"] = Json::array();
    if (index == 0)
        return object;
    const LayerChanges changes = layerChangesOf(comparison, index);
    object.update(
        {{"added_layers", changes.added}, {"removed_layers", changes.removed}, {"reshaped_layers", changes.reshaped}});
    if (index < comparison.weightMoves.size() && !comparison.weightMoves[index].empty())
        object.update({{"weight_change", cellJson(comparison.weightMoves[index][0].distance)},
                       {"weight_changes", tableJson(weightMovesTable(comparison, index))}});
    for (const auto& layer : gainingLeast(layersAtDepth(comparison, comparison.deepest()), index, leastGainingShown))
        object["gain_least"].push_back(layer.path);
    for (const auto& [batch, byBaseline] : overtakings(*comparison.runs[0], run))
        object["overtakings"].push_back({{"batch", batch}, {"by_baseline", byBaseline}});
    return object;
}

/// Those of the limits come right after the verdict.
Findings findingsWithLimits(const Comparison& comparison, const ReportOptions& options, const ComparisonOptions& own) {
    Findings found = findingsOf(comparison, options);
    const Findings ofLimits = limitFindings(own.limits);
    found.insert(found.begin() + 1, ofLimits.begin(), ofLimits.end());
    return found;
}

Json comparisonJson(const Comparison& comparison, const ReportOptions& options, const ComparisonOptions& own) {
    const auto labels = runLabels(comparison.runs);
    Json report = Json::object();
    addSpeedup(report, comparison, comparison.layers.at(0), 1);
    report["findings"] = findingsJson(findingsWithLimits(comparison, options, own));
    report["limits"] = tableJson(limitsTable(own.limits));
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

/// A count is shown only for the layers in which it has changed, if there are any.
Section layerCostsSection(const Comparison& comparison, std::vector<ComparedLayer> layers, const Column& cost) {
    const auto labels = runLabels(comparison.runs);
    const bool isTime = cost.key == "time_ms";
    const auto largestChange = [&](const ComparedLayer& layer) {
        double largest = 0;
        for (std::size_t run = 1; run < labels.size(); ++run)
            largest = std::max(largest, std::abs(changeIn(layer, cost, run).value_or(0)));
        return largest;
    };
    const std::size_t all = layers.size();
    if (!isTime && std::ranges::any_of(layers, [&](const ComparedLayer& it) { return largestChange(it) > 0; })) {
        std::erase_if(layers, [&](const ComparedLayer& it) { return largestChange(it) == 0; });
        if (layers.size() > mostChangesShown)
            std::ranges::stable_sort(layers, std::greater(), largestChange);
    }
    const std::size_t changed = layers.size();
    layers.resize(isTime ? changed : std::min(changed, mostChangesShown));
    Section section{.heading = std::string(cost.title) + " by layer"};
    if (!isTime)
        section.paragraphs = {std::string(cost.title) +
                              (changed < all ? " of the layers that have changed:" : " of each layer:")};
    if (layers.size() < changed)
        section.notes = {groupedText(static_cast<std::int64_t>(changed - layers.size())) + " more are left out here."};
    section.table =
        differenceTable(std::make_shared<const std::vector<ComparedLayer>>(std::move(layers)), labels, cost, !isTime);
    if (!isTime)
        std::erase_if(section.table.columns, [](const TableColumn& each) { return each.title == speedupTitle; });
    return section;
}

Sections comparisonSections(const Comparison& comparison, std::optional<int> depth, const ComparisonOptions& own) {
    Sections sections{{.heading = "Runs", .table = comparisonHeadlines(comparison)},
                      {.paragraphs = comparisonNotes(comparison)}};
    if (!own.limits.empty())
        sections.insert(sections.begin(), {.heading = "Limits", .table = limitsTable(own.limits)});
    const auto labels = runLabels(comparison.runs);
    const auto layers = layersAtDepth(comparison, depth.value_or(suggestedDepth(comparison)));
    const bool areOfWeights =
        labels.size() == 2 && weightMovesTable(comparison, 1).rows > 0 && !comparison.runs[1]->passTime();
    if (!layers.empty() && (own.cost || !areOfWeights))
        sections.push_back(layerCostsSection(comparison, layers, own.cost ? *own.cost : sharedCostOf(comparison.runs)));
    for (std::size_t run = 1; run < labels.size(); ++run) {
        if (Table moves = weightMovesTable(comparison, run); moves.rows > 0)
            sections.push_back(
                {.heading = "Weights of " + labels[run], .table = firstRows(std::move(moves), mostMovesShown)});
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

/// What the Compare page has besides: the memory of each run, its conditions, and where there is room every layer.
void addWholeComparison(Sections& sections, const std::shared_ptr<const Comparison>& comparison, bool hasRoom) {
    const auto labels = runLabels(comparison->runs);
    const std::shared_ptr<const std::vector<ComparedLayer>> layers(comparison, &comparison->layers);
    for (const Column* cost : {&column("time_ms"), &column("flops"), &column("params"), &column("peak_bytes")}) {
        const auto changes = [&](const ComparedLayer& layer) {
            for (std::size_t run = 1; run < labels.size(); ++run) {
                if (changeIn(layer, *cost, run).value_or(0) != 0)
                    return true;
            }
            return false;
        };
        if (!hasRoom || std::ranges::none_of(*layers, changes))
            continue;
        Table table = differenceTable(layers, labels, *cost, true);
        table.depth = [layers](std::size_t row) { return (*layers)[row].depth; };
        if (cost->key != "time_ms")
            std::erase_if(table.columns, [](const TableColumn& each) { return each.title == speedupTitle; });
        sections.push_back({.heading = std::string(cost->title) + " of every layer", .table = std::move(table)});
    }
    Section conditions{.heading = "Conditions"};
    for (std::size_t place = 0; place < labels.size(); ++place) {
        const Run& run = *comparison->runs[place];
        if (const Sections own = run.history ? kindOf(run)->memory({}, Detail::Full).sections : Sections();
            !own.empty())
            sections.push_back({.heading = "Memory of " + labels[place],
                                .table = hasRoom ? own[0].table : shortened(own[0].table, mostMovesShown).table});
        std::ranges::move(run.values ? valueSections(run) : Sections(), std::back_inserter(sections));
        conditions.paragraphs.push_back(labels[place] + ": " + dotted({run.subject(), conditionsText(run)}));
    }
    sections.push_back(std::move(conditions));
}

} // namespace

Findings findingsOf(const Comparison& comparison, const ReportOptions& options) {
    Findings found = findingsBetween(comparison);
    const auto labels = runLabels(comparison.runs);
    for (std::size_t run = 0; run < labels.size(); ++run) {
        for (Finding& finding : findingsOf(*comparison.runs[run], options)) {
            if (finding.severity == Severity::Problem || finding.code == nameOf(NoticeCode::LaunchBound) ||
                finding.place == Finding::Place::Values || finding.code == "weak evidence") {
                finding.title = labels[run] + ": " + finding.title;
                finding.trial.reset(); // it would be made of whichever run is current
                found.push_back(std::move(finding));
            }
        }
    }
    std::stable_sort(found.begin() + 1, found.end(),
                     [](const auto& a, const auto& b) { return a.severity < b.severity; });
    return found;
}

Report comparisonReport(const Runs& runs, const ReportOptions& options) {
    return comparisonReport(std::make_shared<const Comparison>(compareRuns(runs)), options);
}

Report comparisonReport(const std::shared_ptr<const Comparison>& comparison, const ReportOptions& options,
                        const ComparisonOptions& own) {
    const Runs runs = comparison->runs;
    const bool byBatch = options.by == View::Batch;
    const auto document = [=](Detail detail) {
        Sections sections =
            byBatch ? Sections{sweepSection(runs)} : comparisonSections(*comparison, options.depth, own);
        if (detail == Detail::FullWithCharts)
            sections.insert(sections.begin(), chartsSection(chartsOf(*comparison, options.depth)));
        if (detail != Detail::Summary && !byBatch)
            addWholeComparison(sections, comparison, detail == Detail::FullWithCharts);
        return Document{.title = join(runLabels(runs), " against "),
                        .headlines = verdictFigures(*comparison),
                        .findings = byBatch ? Findings() : findingsWithLimits(*comparison, options, own),
                        .sections = std::move(sections)};
    };
    return {document, [=] { return byBatch ? sweepSection(runs).table : comparisonTable(*comparison); },
            [=] { return comparisonJson(*comparison, options, own); }};
}

} // namespace layerscope
