// A report as a web page that needs no other file and runs no script.
#include "core/base/text.h"
#include "core/report/formats/formats.h"
#include "core/report/formats/markup.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {
namespace {

constexpr std::string_view pageHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 1.6em } p.muted, .figures span, figcaption { opacity: .75 } li { margin: .3em 0 }
.figures { display: flex; flex-wrap: wrap; gap: 1em 2.5em } .figures b { display: block; font-size: 1.5em }
figure { margin: 1em 0 } img { max-width: 100% } .table { overflow-x: auto }
table { border-collapse: collapse; margin: 1em 0; font-size: 13px }
th, td { padding: 2px 8px; text-align: right; white-space: nowrap }
.text { text-align: left; white-space: normal } .warning { background: #f0a01030; padding: .4em .8em }
.problem a { color: #d55e00 } pre { white-space: pre-wrap; margin: .3em 0 }
tr:nth-child(even) { background: #80808018 } tr:target { background: #ff900050 }
</style>
)";

std::string element(std::string_view tag, std::string_view text) {
    return fmt::format("<{0}>{1}</{0}>\n", tag, markupText(text));
}

/// The id of a section, or of the row in it that has this path.
std::string anchorOf(std::string_view heading, const std::string& path = {}) {
    std::string anchor = lowercase(heading) + (path.empty() ? "" : "-" + path);
    std::ranges::replace(anchor, ' ', '-');
    return markupText(anchor);
}

std::string findingsHtml(const Findings& findings) {
    std::string items;
    for (const Finding& finding : findings) {
        const std::string target = finding.layer
                                       ? anchorOf("Layers", *finding.layer)
                                       : anchorOf(finding.place == Finding::Place::Operators ? "Operators" : "Charts");
        items +=
            fmt::format("<li class=\"{}\"><a href=\"#{}\"><b>{}</b></a> {}{}</li>\n", nameOf(finding.severity), target,
                        markupText(finding.title), markupText(finding.text),
                        finding.source.empty() ? "" : element("pre", lineText(finding.line) + ": " + finding.source));
    }
    return items.empty() ? "" : "<h2>Findings</h2>\n<ul>\n" + items + "</ul>\n";
}

/// As an image, since a browser then keeps its ids and styles apart from the page's, and runs nothing in it.
std::string drawingHtml(const Drawing& drawing) {
    if (drawing.svg.empty())
        return element("p", drawing.title);
    std::string source = "data:image/svg+xml,";
    for (const char letter : drawing.svg) {
        if (std::string_view("%#<>&\"\n").find(letter) == std::string_view::npos)
            source += letter;
        else
            source += fmt::format("%{:02X}", static_cast<int>(letter));
    }
    return fmt::format("<figure><figcaption>{0}</figcaption><img alt=\"{0}\" src=\"{1}\"></figure>\n",
                       markupText(drawing.title), source);
}

std::string cellHtml(std::string_view tag, const std::string& text, Unit unit, int depth = 0) {
    return fmt::format("<{0}{1}{2}>{3}</{0}>", tag, unit == Unit::Text ? " class=\"text\"" : "",
                       depth > 0 ? fmt::format(" style=\"padding-left: {}px\"", 8 + 14 * depth) : "", markupText(text));
}

std::string tableHtml(const Table& table, const std::string& heading) {
    std::string html = "<div class=\"table\"><table><tr>";
    for (const TableColumn& each : table.columns)
        html += cellHtml("th", each.title, each.unit);
    const TableColumn& first = table.columns.at(0);
    for (std::size_t row = 0; row < table.rows; ++row) {
        const std::string path = first.key == "path" ? rawText(first.cell(row)) : "";
        html += path.empty() ? "</tr>\n<tr>" : "</tr>\n<tr id=\"" + anchorOf(heading, path) + "\">";
        for (const TableColumn& each : table.columns)
            html += cellHtml("td", each.text(row), each.unit, table.depth && &each == &first ? table.depth(row) : 0);
    }
    return html + "</tr></table></div>\n";
}

std::string sectionHtml(const Section& section) {
    std::string html;
    if (!section.heading.empty())
        html = fmt::format("<h2 id=\"{}\">{}</h2>\n", anchorOf(section.heading), markupText(section.heading));
    html += paragraphsHtml(section.paragraphs);
    for (const Drawing& drawing : section.drawings)
        html += drawingHtml(drawing);
    if (const auto [table, note] = shortened(forPeople(section.table), rowsOnPage); table.rows > 0)
        html += tableHtml(table, section.heading) + paragraphsHtml({note});
    return html + paragraphsHtml(section.notes) + (section.code.empty() ? "" : element("pre", section.code));
}

} // namespace

std::string writeHtml(const Report& report) {
    const Document document = report.document(Detail::FullWithCharts);
    std::string html = std::string(pageHead) + element("title", document.title) + "</head><body>\n" +
                       element("h1", document.title) + paragraphsHtml({document.conditions}, " class=\"muted\"") +
                       "<div class=\"figures\">\n";
    for (const Headline& headline : document.headlines)
        html += "<div>" + element("b", displayText(headline.value, headline.unit)) + element("span", headline.label) +
                "</div>\n";
    html += "</div>\n" + findingsHtml(document.findings) + paragraphsHtml(document.notices, " class=\"warning\"");
    for (const Section& section : document.sections)
        html += sectionHtml(section);
    return html + "</body></html>\n";
}

} // namespace layerscope
