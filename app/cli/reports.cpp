#include "app/cli/reports.h"

#include "app/cli/wording.h"
#include "core/base/error.h"
#include "core/report/comparison_report.h"
#include "core/report/findings.h"
#include "core/report/formats/formats.h"
#include "core/report/graph/dot.h"
#include "core/report/graph/graph_json.h"
#include "core/report/graph/svg.h"
#include "core/report/kinds/kind.h"
#include "core/report/run_report.h"
#include "core/workspace/graphs.h"
#include "core/workspace/source_lines.h"

#include <QString>

#include <nlohmann/json.hpp>

#include <limits>

namespace layerscope::cli {
namespace {

ReportOptions reportOptionsOf(const Options& options) {
    ReportOptions result{options.by, options.depth, options.prices, withRemedy, graphDrawing, sourceLineOf};
    if (options.format == "notebook") // a cell shows only the main chart
        result.drawGraph = nullptr;
    return result;
}

Table edgesTable(const Picture& picture) {
    Table table{picture.arrows.size()};
    const auto addEnd = [&](const char* title, int Graph::Edge::*end) {
        table.columns.push_back({"", title, Unit::Text, [&picture, end](std::size_t row) {
                                     return picture.nodes[picture.graph.edges[row].*end].heading();
                                 }});
    };
    addEnd("From", &Graph::Edge::from);
    addEnd("To", &Graph::Edge::to);
    table.columns.push_back(
        {"", "Tensors", Unit::Text, [&picture](std::size_t row) { return picture.arrows[row].label; }});
    return table;
}

std::string graphOutput(const std::shared_ptr<const Run>& run, const Options& options) {
    const auto operatorLog = loadOperatorLog(*run);
    if (options.format == "json") {
        const ModelGraph model = exactGraph(run, *operatorLog);
        const Opening opening = openingToDepth(model, options.depth.value_or(std::numeric_limits<int>::max()));
        return writeJson({.json = [&] { return nodesAndEdgesJson(model, opening); }});
    }
    const ModelGraph model = foldedGraph(run, *operatorLog);
    const Picture picture = pictureOf(
        model, options.depth ? openingToDepth(model, *options.depth) : fittingOpening(model), {&usualCostOf(*run)});
    const auto document = [&](Detail detail) {
        Section section{.table = edgesTable(picture)};
        if (detail == Detail::FullWithCharts)
            section.drawings = {{"Graph", svgText(laidOut(picture), "")}};
        return Document{.title = run->name(), .conditions = conditionsText(*run), .sections = {section}};
    };
    const std::string text = options.format == "dot" ? dotText(picture)
                             : options.format == "svg"
                                 ? svgText(laidOut(picture), dotted({run->name(), conditionsText(*run)}))
                                 : formatted({document}, options);
    return QString::fromStdString(text).toStdString(); // a name need not be valid UTF-8
}

} // namespace

std::string formatted(const Report& report, const Options& options) {
    return formatNamed(options.format).write(report);
}

std::string runOutput(const std::shared_ptr<const Run>& run, const Options& options) {
    if (options.command == Command::Graph)
        return graphOutput(run, options);
    return formatted(runReport(run, reportOptionsOf(options)), options);
}

std::string comparisonOutput(const std::shared_ptr<const Comparison>& comparison, const std::vector<LimitCheck>& limits,
                             const Options& options) {
    const Column* cost = options.cost.empty() ? nullptr : &column(options.cost);
    for (const auto& run : comparison->runs) {
        if (cost && (run->layers.empty() || !numberIn(cost->cell(run->layers[topRow]))))
            throw Error(run->name() + " has no " + options.cost + " for its layers. Choose another cost.");
    }
    return formatted(comparisonReport(comparison, reportOptionsOf(options), {cost, limits}), options);
}

bool outputHasNotice(const Run& run, const Notice& notice, const Options& options) {
    return options.format == "table" && options.by != View::Batch &&
           (run.kind() == RunKind::Script || isFinding(notice.code));
}

} // namespace layerscope::cli
