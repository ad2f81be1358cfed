// A report as GitHub-flavoured Markdown.
#include "core/base/text.h"
#include "core/report/formats/formats.h"
#include "core/report/formats/text_format.h"

#include <algorithm>
#include <iterator>

namespace layerscope {
namespace {

/// Escapes whatever GitHub would take for markup, a link, an emoji or a mention.
std::string markdownText(std::string_view raw) {
    const std::string text = printable(std::string(trimmed(raw)));
    const std::size_t afterNumber = text.find_first_not_of("0123456789");
    std::string safe;
    for (std::size_t place = 0; place < text.size(); ++place) {
        const char letter = text[place];
        const auto isIn = [letter](std::string_view letters) { return letters.find(letter) != std::string_view::npos; };
        const bool endsWord = place + 1 == text.size() || text[place + 1] == ' ';
        const bool startsList = (place == 0 && isIn("-+=")) || (place == afterNumber && isIn(".)") && endsWord);
        const bool startsLink = (letter == ':' && !endsWord) || (letter == '.' && safe.ends_with("www"));
        if (isIn("\\`*_[]<>|#~&$") || startsList || startsLink)
            safe += '\\';
        safe += letter;
        if (letter == '@') // no backslash stops a mention, but a space of no width does
            safe += "&#8203;";
    }
    return safe;
}

std::string markdownTable(const Table& table) {
    std::string titles = "|";
    std::string rule = "|";
    for (const TableColumn& each : table.columns) {
        titles += " " + markdownText(each.title) + " |";
        rule += each.unit == Unit::Text ? ":--|" : "--:|";
    }
    std::string text = titles + '\n' + rule;
    for (std::size_t row = 0; row < table.rows; ++row) {
        text += "\n| ";
        for (int level = table.depth ? table.depth(row) : 0; level > 0; --level)
            text += "&emsp;";
        for (const TableColumn& each : table.columns)
            text += markdownText(each.text(row)) + " | ";
        text.pop_back();
    }
    return text;
}

/// Markdown has a blank line between any two of these.
using MarkdownBlocks = std::vector<std::string>;

void addMarkdownHead(MarkdownBlocks& blocks, const Document& document) {
    std::vector<std::string> figures;
    for (const Headline& headline : document.headlines)
        figures.push_back("**" + markdownText(displayText(headline.value, headline.unit)) + "** " +
                          markdownText(headline.label));
    blocks.insert(blocks.end(),
                  {"# " + markdownText(document.title), markdownText(document.conditions), join(figures, " \u00b7 ")});

    std::vector<std::string> findings;
    for (const Finding& finding : document.findings)
        findings.push_back(
            "- **" + markdownText(finding.title) + "** " + markdownText(finding.text) +
            (finding.source.empty() ? "" : "\n  > " + markdownText(lineText(finding.line) + ": " + finding.source)));
    if (!findings.empty())
        blocks.insert(blocks.end(), {"## Findings", join(findings, "\n")});
    for (const std::string& notice : document.notices)
        blocks.push_back("> " + markdownText(notice));
}

void addMarkdownSection(MarkdownBlocks& blocks, const Section& section) {
    if (!section.heading.empty())
        blocks.push_back("## " + markdownText(section.heading));
    std::ranges::transform(section.paragraphs, std::back_inserter(blocks), markdownText);
    if (const auto [table, note] = shortened(forPeople(section.table), rowsOnPage); table.rows > 0)
        blocks.insert(blocks.end(), {markdownTable(table), note});
    std::ranges::transform(section.notes, std::back_inserter(blocks), markdownText);
    if (const std::string code = indentedCode(section.code); !section.code.empty())
        blocks.push_back(code.substr(0, code.size() - 1));
}

} // namespace

/// It has no charts, since GitHub shows no picture that is inside the text.
std::string writeMarkdown(const Report& report) {
    const Document document = report.document(Detail::Full);
    MarkdownBlocks blocks;
    addMarkdownHead(blocks, document);
    for (const Section& section : document.sections)
        addMarkdownSection(blocks, section);
    std::erase(blocks, "");
    return join(blocks, "\n\n") + '\n';
}

} // namespace layerscope
