#include "core/report/html_report.h"

#include "core/base/text.h"
#include "core/report/cards_report.h"
#include "core/report/findings.h"
#include "core/report/forecast_report.h"
#include "core/report/markup.h"
#include "core/report/script_report.h"
#include "core/report/snapshot_report.h"
#include "core/report/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace layerscope {
namespace {

constexpr std::size_t mostReportRows = 5000;

constexpr std::string_view pageHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2024; max-width: 1100px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 1.6em } p.muted, .figures span, figcaption { color: #555b63 } li { margin: .3em 0 }
.figures { display: flex; flex-wrap: wrap; gap: 1em 2.5em } .figures b { display: block; font-size: 1.5em }
figure { margin: 1em 0 } img { max-width: 100% } pre { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-size: 13px } th { position: sticky; top: 0; background: #fff }
th, td { padding: 2px 8px; text-align: right; white-space: nowrap }
.text { text-align: left; white-space: normal } .warning { background: #fdf0d5; padding: .4em .8em }
tr:nth-child(even) { background: #f3f4f6 } tr:target { background: #ffe2bd }
</style>
)";

std::string element(std::string_view tag, std::string_view text) {
    return fmt::format("<{0}>{1}</{0}>\n", tag, markupText(text));
}

std::string findingsHtml(const Run& run, bool hasPictures) {
    std::string items;
    for (const Finding& finding : findingsOf(run)) {
        const std::string target = finding.place == Finding::Place::Layer
                                       ? fmt::format("row{}", run.layerAt(finding.layer).place())
                                   : finding.place == Finding::Place::Operators ? "operators"
                                   : hasPictures                                ? "charts"
                                                                                : "conditions";
        items += fmt::format("<li><a href=\"#{}\"><b>{}</b></a>. {}</li>\n", target, markupText(finding.title),
                             markupText(finding.text));
    }
    return items.empty() ? "" : "<h2>Findings</h2>\n<ul>\n" + items + "</ul>\n";
}

std::string cellHtml(std::string_view tag, const std::string& text, Unit unit) {
    return fmt::format("<{0}{1}>{2}</{0}>", tag, unit == Unit::Text ? " class=\"text\"" : "", markupText(text));
}

/// The deepest level down to which the table is not too long.
int depthThatFits(const RowTree& table) {
    std::map<int, std::size_t> rowsAtDepth;
    for (const Row& row : table)
        ++rowsAtDepth[row.depth];
    int depth = 0;
    for (std::size_t rows = rowsAtDepth[0];
         rowsAtDepth[depth + 1] > 0 && rows + rowsAtDepth[depth + 1] <= mostReportRows;)
        rows += rowsAtDepth[++depth];
    return depth;
}

std::string rowsHtml(const Run& run, Grouping grouping) {
    const bool isTree = grouping == Grouping::Tree;
    const RowTree& table = tableOf(run, grouping);
    std::vector<const Column*> shown = columnsOf(run);
    std::erase_if(shown, [&](const Column* each) {
        return each->key == "path" || !each->isDefault(run) ||
               (!isTree && isOneOf(each->key, "type output_shapes params"));
    });
    std::string html = "<table><tr>" + cellHtml("th", isTree ? "Layer" : "Operator", Unit::Text);
    for (const Column* each : shown)
        html += cellHtml("th", each->titleFor(run), each->unit);
    const int depth = isTree ? depthThatFits(table) : 0;
    bool isCut = false;
    std::vector<std::reference_wrapper<const Row>> rows(table.begin(), table.end());
    if (!isTree) // they come by FLOPs, which stays the order without times
        std::stable_sort(rows.begin(), rows.end(),
                         [](const Row& a, const Row& b) { return a.timePercent > b.timePercent; });
    for (const Row& row : rows) {
        isCut |= isTree && row.depth > depth;
        if (row.depth > depth)
            continue;
        html += fmt::format("</tr>\n<tr{}><td class=\"text\" style=\"padding-left: {}px\">{}</td>",
                            isTree ? fmt::format(" id=\"row{}\"", row.layer.place()) : "", 8 + 14 * row.depth,
                            markupText(isTree && !row.path.empty() ? row.path : rowName(run, row, grouping)));
        for (const Column* each : shown)
            html += cellHtml("td", displayText(each->cell(row), each->unit), each->unit);
    }
    return html + "</tr></table>\n" +
           (isCut ? element("p", fmt::format("Layers below depth {} are left out.", depth)) : "");
}

std::string historyHtml(const HistoryTable& table) {
    const auto shown = table.columnsWithValues();
    std::string html = "<h2>Memory over time</h2>\n<table><tr>";
    for (const std::size_t place : shown)
        html += cellHtml("th", table.columns[place].title, table.columns[place].unit);
    const std::size_t stride = table.rows.size() / mostReportRows + 1;
    for (std::size_t row = 0; row < table.rows.size(); row += stride) {
        html += "</tr>\n<tr>";
        for (const std::size_t place : shown)
            html += cellHtml("td", displayText(table.rows[row][place], table.columns[place].unit),
                             table.columns[place].unit);
    }
    return html + "</tr></table>\n" + (stride > 1 ? element("p", fmt::format("One row in {} is shown.", stride)) : "");
}

} // namespace

std::string htmlReport(const Run& run, const std::vector<ReportPicture>& pictures) {
    std::string html = std::string(pageHead) + element("title", run.name()) + "</head><body>\n" +
                       element("h1", run.name()) + "<p class=\"muted\">" + markupText(conditionsText(run)) +
                       "</p>\n<div class=\"figures\">\n";
    for (const Headline& headline : headlines(run))
        html += "<div>" + element("b", displayText(headline.value, headline.unit)) + element("span", headline.label) +
                "</div>\n";
    html += "</div>\n" + findingsHtml(run, !pictures.empty());
    for (const Notice& notice : run.notices)
        html += "<p class=\"warning\">" + markupText(notice.text) + "</p>\n";
    if (run.forecast)
        html += "<h2>Forecast</h2>\n" +
                element("pre", run.forecast->cards.empty() ? forecastText(run) : cardsText(run, {}));
    if (run.snapshot && run.snapshot->contents)
        html += "<h2>At the peak</h2>\n" + element("pre", snapshotText(*run.snapshot->contents));
    html += pictures.empty() ? "" : "<h2 id=\"charts\">Charts</h2>\n";
    for (const auto& [title, source] : pictures)
        html += source.empty()
                    ? element("p", title)
                    : fmt::format("<figure><figcaption>{0}</figcaption><img alt=\"{0}\" src=\"{1}\"></figure>\n",
                                  markupText(title), markupText(source));
    if (const HistoryTable table = tableOverTime(run); !table.rows.empty())
        html += historyHtml(table);
    if (!run.layers.empty())
        html += "<h2>Layers</h2>\n" + rowsHtml(run, Grouping::Tree);
    if (!run.operators.empty())
        html += "<h2 id=\"operators\">Operators</h2>\n" + rowsHtml(run, Grouping::Operator);
    html += "<h2 id=\"conditions\">Conditions</h2>\n<ul>\n" + element("li", "File: " + fileName(run.file)) +
            element("li", conditionsText(run));
    if (!run.label.date.empty())
        html += element("li", "Started: " + run.label.date);
    if (run.execution)
        html += element("li", "PyTorch " + run.execution->conditions.libTorchVersion);
    return html + "</ul>\n</body></html>\n";
}

} // namespace layerscope
