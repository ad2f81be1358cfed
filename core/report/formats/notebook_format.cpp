// A report as a piece of HTML for a notebook's cell: the answer, the main chart, and trees that fold. It runs no
// script, and takes its colours from the text around it.
#include "core/report/formats/formats.h"
#include "core/report/formats/markup.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace layerscope {
namespace {

constexpr std::size_t rowsInCell = 1000;
/// A tree opens to the deepest level at which it shows no more rows than this.
constexpr std::size_t rowsAtFirst = 24;

constexpr std::string_view cellHead = R"(<div class="layerscope"><style>
.layerscope { font: 13px/1.45 system-ui, sans-serif; max-width: 1100px }
.layerscope p { margin: .4em 0 !important } .layerscope .ls-muted { opacity: .75 }
.layerscope .ls-figures { display: flex; flex-wrap: wrap; gap: .5em 2.5em; margin: .7em 0 }
.layerscope .ls-figures b { display: block; font-size: 1.5em }
.layerscope .ls-finding { border-left: 3px solid #80808060; padding-left: .7em }
.layerscope .ls-problem { border-color: #d55e00 } .layerscope .ls-advice { border-color: #e69f00 }
.layerscope pre { white-space: pre-wrap; margin: .4em 0 !important; background: #80808018 !important; padding: .4em }
.layerscope .ls-table { overflow: auto; max-height: 42em; margin: .4em 0 }
.layerscope .ls-table > div { width: max-content; min-width: 100% }
.layerscope .ls-row { display: grid; grid-template-columns: var(--columns); column-gap: 1em; padding: 1px 4px;
  border-bottom: 1px solid #80808020; font-variant-numeric: tabular-nums; white-space: nowrap; list-style: none }
.layerscope .ls-row:hover { background: #80808020 } .layerscope summary { cursor: pointer }
.layerscope .ls-row > span { text-align: right; overflow: hidden; text-overflow: ellipsis }
.layerscope .ls-row > .ls-text { text-align: left } .layerscope .ls-titles > span { font-weight: 600 }
.layerscope .ls-row > :first-child::before { content: ""; display: inline-block; width: 1.1em }
.layerscope summary.ls-row > :first-child::before { content: "\25B8" }
.layerscope details[open] > summary.ls-row > :first-child::before { content: "\25BE" }
.layerscope .ls-section { margin: .5em 0 } .layerscope .ls-section > summary { display: list-item; font-weight: 600 }
</style>
)";

constexpr std::string_view mutedInCell = R"( class="ls-muted")";

std::string cellCode(const std::string& code) {
    return code.empty() ? "" : "<pre>" + markupText(code) + "</pre>\n";
}

/// A table as rows that nest. The columns of all rows line up, because each has a width of its own.
class FoldingTable {
public:
    explicit FoldingTable(Table table) : m_table(std::move(table)) {}

    std::string html() const {
        std::string html = fmt::format(R"(<div class="ls-table"><div style="--columns:{}">)", widths());
        html += "<div class=\"ls-row ls-titles\">";
        for (const TableColumn& column : m_table.columns)
            html += span(column, column.title, 0);
        html += "</div>\n";
        const int opened = depthAtFirst();
        std::vector<int> open;
        for (std::size_t row = 0; row < m_table.rows; ++row) {
            std::string spans;
            for (const TableColumn& column : m_table.columns)
                spans += span(column, textOf(column, row), isFirst(column) ? depthOf(row) : 0);
            // A table that starts indented has its sums below their parts, so it is no tree.
            if (depthOf(0) == 0 && depthOf(row + 1) > depthOf(row)) {
                open.push_back(depthOf(row));
                html += fmt::format("<details{}><summary class=\"ls-row\">{}</summary>\n",
                                    depthOf(row) < opened ? " open" : "", spans);
            } else {
                html += "<div class=\"ls-row\">" + spans + "</div>\n";
            }
            for (; !open.empty() && open.back() >= depthOf(row + 1); open.pop_back())
                html += "</details>";
        }
        return html + "</div></div>\n";
    }

private:
    bool isFirst(const TableColumn& column) const { return &column == &m_table.columns.front(); }
    int depthOf(std::size_t row) const { return m_table.depth && row < m_table.rows ? m_table.depth(row) : 0; }

    /// A layer goes by its own name, since the tree shows the rest of its path.
    std::string textOf(const TableColumn& column, std::size_t row) const {
        const std::string text = column.text(row);
        const bool isPath = m_table.depth && column.key == "path" && depthOf(row) > 1;
        return isPath && text == rawText(column.cell(row)) ? text.substr(text.rfind('.') + 1) : text;
    }

    static std::string span(const TableColumn& column, const std::string& text, int depth) {
        return fmt::format("<span{}{}>{}</span>", column.unit == Unit::Text ? " class=\"ls-text\"" : "",
                           depth > 0 ? fmt::format(" style=\"padding-left:{}ch\"", 2 * depth) : "", markupText(text));
    }

    std::string widths() const {
        std::string widths;
        for (const TableColumn& column : m_table.columns) {
            std::size_t letters = column.title.size();
            for (std::size_t row = 0; row < m_table.rows; ++row) {
                const auto indent = static_cast<std::size_t>(isFirst(column) ? 2 * depthOf(row) : 0);
                letters = std::max(letters, indent + textOf(column, row).size());
            }
            widths += fmt::format(" {}ch", letters + (isFirst(column) ? 3 : 1));
        }
        return widths;
    }

    int depthAtFirst() const {
        std::vector<std::size_t> rowsByDepth;
        for (std::size_t row = 0; row < m_table.rows; ++row) {
            const auto depth = static_cast<std::size_t>(depthOf(row));
            rowsByDepth.resize(std::max(rowsByDepth.size(), depth + 1));
            ++rowsByDepth[depth];
        }
        std::partial_sum(rowsByDepth.begin(), rowsByDepth.end(), rowsByDepth.begin());
        const auto levels = std::ranges::count_if(rowsByDepth, [](std::size_t rows) { return rows <= rowsAtFirst; });
        return std::max(1, static_cast<int>(levels) - 1);
    }

    Table m_table;
};

std::string cellAnswer(const Document& document) {
    std::string html = fmt::format("<p><b>{}</b> <span class=\"ls-muted\">{}</span></p>\n<div class=\"ls-figures\">",
                                   markupText(document.title), markupText(document.conditions));
    for (const Headline& headline : document.headlines) {
        if (numberIn(headline.value))
            html += fmt::format("<div><b>{}</b><span class=\"ls-muted\">{}</span></div>",
                                markupText(displayText(headline.value, headline.unit)), markupText(headline.label));
    }
    html += "</div>\n";
    for (const Finding& finding : document.findings) {
        html += fmt::format("<p class=\"ls-finding ls-{}\"><b>{}</b> {}</p>\n", nameOf(finding.severity),
                            markupText(finding.title), markupText(finding.text));
        html += cellCode(finding.source.empty() ? "" : lineText(finding.line) + ": " + finding.source);
    }
    return html + paragraphsHtml(document.notices, mutedInCell);
}

std::string cellChart(const Sections& sections) {
    for (const Section& section : sections) {
        for (const Drawing& drawing : section.drawings) {
            if (!drawing.svg.empty())
                return paragraphsHtml({drawing.title}, mutedInCell) + drawing.svg;
        }
    }
    return {};
}

} // namespace

std::string writeNotebook(const Report& report) {
    const Document document = report.document(Detail::FullWithCharts);
    std::string html = std::string(cellHead) + cellAnswer(document) + cellChart(document.sections);
    bool hasShownTable = false;
    for (const Section& section : document.sections) {
        const auto [table, note] = shortened(forPeople(section.table), rowsInCell);
        const std::string body =
            paragraphsHtml(section.paragraphs) + (table.rows > 0 ? FoldingTable(table).html() : "") +
            paragraphsHtml({note}, mutedInCell) + paragraphsHtml(section.notes, mutedInCell) + cellCode(section.code);
        if (body.empty() || section.heading.empty())
            html += body;
        else
            html +=
                fmt::format("<details class=\"ls-section\"{}><summary>{}</summary>\n{}</details>\n",
                            hasShownTable && section.code.empty() ? "" : " open", markupText(section.heading), body);
        hasShownTable |= table.rows > 0;
    }
    return html + "</div>\n";
}

} // namespace layerscope
