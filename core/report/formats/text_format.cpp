#include "core/report/formats/text_format.h"

#include "core/base/text.h"
#include "core/report/formats/formats.h"

#include <algorithm>

namespace layerscope {
namespace {

std::size_t characterCount(std::string_view text) {
    return std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xC0) != 0x80; }); // UTF-8
}

std::string terminalLines(const std::vector<std::string>& lines) {
    std::string text;
    for (const std::string& line : lines)
        text += line.empty() ? "" : printable(line) + '\n';
    return text;
}

/// Text goes to the left of its column, and numbers to the right.
std::string alignedTable(const Table& table) {
    const std::size_t titles = table.needsTitles ? 1 : 0;
    std::vector<std::string> lines(table.columns.empty() ? 0 : titles + table.rows);
    for (const TableColumn& each : table.columns) {
        const bool isIndented = table.depth && &each == &table.columns.front();
        std::vector<std::string> texts(titles, each.title);
        for (std::size_t row = 0; row < table.rows; ++row)
            texts.push_back(each.text(row).insert(0, isIndented ? 2 * table.depth(row) : 0, ' '));

        std::size_t width = 0;
        for (const std::string& text : texts)
            width = std::max(width, characterCount(text));
        for (std::size_t line = 0; line < lines.size(); ++line) {
            const std::size_t padding = width - characterCount(texts[line]);
            const std::size_t before = each.unit == Unit::Text ? 0 : padding;
            lines[line].append(before, ' ').append(texts[line]).append(padding - before + 2, ' ');
        }
    }
    for (std::string& line : lines)
        line.erase(line.find_last_not_of(' ') + 1);
    return terminalLines(lines);
}

std::string terminalHead(const Document& document) {
    if (document.conditions.empty())
        return {};
    std::vector<std::string> figures;
    for (const Headline& headline : document.headlines) {
        if (numberIn(headline.value))
            figures.push_back(displayText(headline.value, headline.unit) + " " + headline.label);
    }
    return printable(document.title + ": " + document.conditions) + '\n' +
           (figures.empty() ? "" : printable(join(figures, "   ")) + '\n');
}

std::string terminalFindings(const Findings& findings) {
    std::vector<std::string> lines;
    for (const Finding& finding : findings) {
        lines.push_back((finding.severity == Severity::Info ? "" : std::string(titleOf(finding.severity)) + ": ") +
                        finding.sentences());
        if (!finding.source.empty())
            lines.push_back("    " + lineText(finding.line) + ": " + finding.source);
    }
    return terminalLines(lines);
}

} // namespace

std::string writeText(const Report& report) {
    const Document document = report.document(Detail::Summary);
    std::vector<std::string> blocks{terminalHead(document)};
    for (const Section& section : document.sections) {
        const auto [table, note] = shortened(forPeople(section.table), section.rowsInTerminal);
        blocks.push_back(terminalLines(section.paragraphs) + alignedTable(table) +
                         (note.empty() ? "" : "(" + note + ")\n") + terminalLines(section.notes) +
                         (section.code.empty() ? "" : "\n" + indentedCode(section.code)));
    }
    blocks.push_back(terminalFindings(document.findings) + terminalLines(document.notices));
    std::erase(blocks, "");
    return join(blocks, "\n");
}

std::string indentedCode(const std::string& code) {
    std::string text;
    for (const std::string_view line : split(trimmed(code), '\n'))
        text += line.empty() ? "\n" : "    " + printable(std::string(line)) + '\n';
    return text;
}

std::string printable(std::string text) {
    std::replace_if(
        text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
    return text;
}

} // namespace layerscope
