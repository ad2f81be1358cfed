#include "app/cli/reports.h"

#include "app/cli/wording.h"
#include "core/analysis/compare/comparison.h"
#include "core/analysis/memory/snapshot_analysis.h"
#include "core/base/error.h"
#include "core/report/comparison_report.h"
#include "core/report/csv.h"
#include "core/report/forecast_report.h"
#include "core/report/graph/dot.h"
#include "core/report/graph/graph_json.h"
#include "core/report/graph/svg.h"
#include "core/report/json_report.h"
#include "core/report/script_report.h"
#include "core/report/snapshot_report.h"
#include "core/report/text_report.h"
#include "core/workspace/graphs.h"

#include <QString>

#include <limits>

namespace layerscope::cli {
namespace {

std::string snapshotReport(const Run& run, const Options& options) {
    const Snapshot& snapshot = snapshotOf(run);
    const DeviceMemory& memory = snapshot.devices.at(0);
    if (options.format != Format::Csv)
        return headingText(run) + snapshotText(snapshot);
    return options.byMemory ? levelsCsv(memory)
                            : liveLinesCsv(snapshot, stateAt(snapshot, memory, levelsOf(memory).peakMoment()));
}

std::string graphReport(const std::shared_ptr<const Run>& run, const Options& options) {
    const auto operatorLog = loadOperatorLog(*run);
    if (options.format == Format::Json) {
        const ModelGraph model = exactGraph(run, *operatorLog);
        return nodesAndEdgesJson(model, openingToDepth(model, options.depth.value_or(std::numeric_limits<int>::max())));
    }
    const ModelGraph model = foldedGraph(run, *operatorLog);
    const Picture picture = pictureOf(
        model, options.depth ? openingToDepth(model, *options.depth) : fittingOpening(model), {&usualCostOf(*run)});
    // Through QString, since a name need not be valid UTF-8.
    return QString::fromStdString(options.format == Format::Dot
                                      ? dotText(picture)
                                      : svgText(laidOut(picture), run->name() + " \u00b7 " + conditionsText(*run)))
        .toStdString();
}

} // namespace

std::string runReport(const std::shared_ptr<const Run>& result, const Options& options) {
    const Run& run = *result;
    if (options.command == Command::Graph)
        return graphReport(result, options);
    if (options.format == Format::Json)
        return runJson(run, withRemedy, options.prices);
    if (run.snapshot)
        return snapshotReport(run, options);
    if (run.script && options.format == Format::Csv && (!options.grouping || options.byMemory))
        return historyCsv(run, options.scriptRows);
    if (run.script && reportHasNotices(run, options))
        return scriptText(run, *run.script, options.scriptRows, withRemedy);
    if (run.script && run.layers.empty())
        throw Error("This script trained no model, so it has no layers.");
    if (options.byBatch)
        return options.format == Format::Csv ? sweepCsv({result}) : sweepText({result});
    if (run.forecast && !options.grouping && !run.forecast->cards.empty())
        return options.format == Format::Csv ? cardsCsv(run, options.prices) : cardsText(run, options.prices);
    if (run.forecast && !options.grouping)
        return options.format == Format::Csv
                   ? forecastCsv(run)
                   : forecastText(run) + (run.sweep.empty() ? "" : "\n" + sweepText({result}));
    if (options.byMemory || (run.history && !run.trace && !options.grouping))
        return options.format == Format::Csv ? historyCsv(run) : historyText(run);
    const Grouping grouping = options.grouping.value_or(Grouping::Tree);
    if (options.format == Format::Csv)
        return runCsv(run, grouping);
    const int depth = options.depth.value_or(grouping == Grouping::Operator ? 0 : std::numeric_limits<int>::max());
    return runText(run, grouping, depth, withRemedy) + (run.sweep.empty() ? "" : "\n" + sweepText({result}));
}

std::string comparisonReport(Runs runs, const Options& options) {
    if (options.byBatch && options.format != Format::Json)
        return options.format == Format::Csv ? sweepCsv(runs) : sweepText(runs);
    const Comparison comparison = compareRuns(std::move(runs));
    return options.format == Format::Json ? comparisonJson(comparison)
           : options.format == Format::Csv
               ? comparisonCsv(comparison)
               : comparisonText(comparison, options.depth.value_or(suggestedDepth(comparison)));
}

bool reportHasNotices(const Run& run, const Options& options) {
    return run.script && options.format == Format::Table && (!options.grouping || options.byMemory);
}

} // namespace layerscope::cli
