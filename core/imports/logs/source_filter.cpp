#include "core/imports/logs/source_filter.h"

#include "core/base/text.h"
#include "core/imports/logs/values/labelled_figures.h"
#include "core/imports/logs/values/quantity.h"

#include <algorithm>
#include <array>

namespace layerscope {
namespace {

constexpr auto nowhere = std::string_view::npos;

bool isInName(char c) {
    return isDigit(c) || isLetter(c) || c == '_' || c == '.';
}

/// The dotted name that the text starts with.
std::string_view leadingName(std::string_view text) {
    return {text.begin(), std::ranges::find_if_not(text, isInName)};
}

/// Python's and the shell's, by the first word and something that prose with this word would lack.
bool isStatement(std::string_view text) {
    struct Statement {
        std::string_view start;
        std::string_view part;
        std::string_view end;
    };
    static constexpr auto statements = std::to_array<Statement>({
        {"import "},
        {"from ", " import "},
        {"def ", "("},
        {"class ", "", ":"},
        {"for ", " in ", ":"},
        {"while ", "", ":"},
        {"if ", "", ":"},
        {"with ", "(", ":"},
        {"export ", "="},
        {"#!/"},
        {"#SBATCH "},
    });
    return std::ranges::any_of(statements, [&](const Statement& it) {
        return text[0] == it.start[0] && text.starts_with(it.start) && contains(text, it.part) &&
               trimmed(text.substr(0, text.find(" #"))).ends_with(it.end);
    });
}

/// An f-string, or arithmetic on a call's result. They tell source even behind a prefix such as a rank.
bool hasExpression(std::string_view text) {
    for (auto at = text.find('('); at != nowhere; at = text.find('(', at + 1)) {
        const std::string_view rest = text.substr(at + 1);
        if (rest.starts_with("f\"") || rest.starts_with("f'") || rest.starts_with(") /") || rest.starts_with(")/") ||
            rest.starts_with(") *") || rest.starts_with(") >>"))
            return true;
    }
    return false;
}

/// Whether a number has a unit of bytes, which code has only in a string or a comment.
bool hasAmount(std::string_view text) {
    std::vector<LabelledFigure> figures;
    findLabelledFigures(text.substr(0, text.find_first_of("\"'#")), figures);
    return std::ranges::any_of(figures, isByteUnit, &LabelledFigure::unit);
}

bool hasOddCount(std::string_view text, std::string_view quotes) {
    bool isOdd = false;
    for (auto at = text.find(quotes); at != nowhere; at = text.find(quotes, at + quotes.size()))
        isOdd = !isOdd;
    return isOdd;
}

/// The triple quotes of a string that the line opens and does not end; "" if there is none.
std::string_view openedQuotes(std::string_view text) {
    for (const std::string_view quotes : {R"(""")", "'''"}) {
        if (hasOddCount(text, quotes))
            return quotes;
    }
    return {};
}

bool startsDocstring(std::string_view text) {
    text.remove_prefix(text.starts_with('r') ? 1 : 0);
    // A CSV field may start with three quotes too.
    return text.starts_with("'''") || (text.starts_with(R"(""")") && !contains(text, "\",") && !contains(text, "\";"));
}

} // namespace

bool SourceFilter::continuesSource(std::string_view line, std::string_view text) const {
    if (m_sourceLines == 0)
        return false;
    // A warning quotes one line of code, and an indented table may follow that. Code has no such wide gaps.
    constexpr std::int64_t fewestOfAScript = 3;
    if (m_sourceLines >= fewestOfAScript && (line.starts_with("    ") || line.starts_with('\t')) &&
        !contains(text.substr(0, text.find('#')), "   ") && !hasAmount(text))
        return true;
    const std::string_view name = leadingName(text);
    const std::string_view rest = text.substr(name.size());
    if (name.empty() ? contains("#@)]}\"'", text.substr(0, 1)) && !contains(text, "\",\"")
                     : isOneOf(name, "return yield assert raise del elif else try except finally echo"))
        return true;
    const bool isCall = !name.empty() && rest.starts_with('(') && contains("),(\"'", text.substr(text.size() - 1));
    // A log's "step=1 loss=2" has several, and its "step 1 mem=2" has a number before the first.
    const auto code = rest.substr(0, rest.find_first_of("({\"'#"));
    const bool isAssignment = !name.empty() && std::ranges::count(code, '=') == 1 &&
                              std::ranges::none_of(code.substr(0, code.find('=')), isDigit);
    return (isCall || isAssignment) && !hasAmount(text);
}

bool SourceFilter::isSource(const Line& line) {
    const std::string_view text = trimmed(line.text);
    if (text.empty())
        return false;
    if (!m_openQuotes.empty()) {
        m_held.emplace_back(line.text, line.number);
        m_heldBytes += line.text.size();
        if (hasOddCount(text, m_openQuotes))
            release();
        return true;
    }
    const bool isCode =
        startsDocstring(text) || isStatement(text) || hasExpression(text) || continuesSource(line.text, text);
    if (isCode || m_sourceLines > 0)
        m_openQuotes = text.starts_with('#') ? "" : openedQuotes(text);
    if (isCode || !m_openQuotes.empty()) {
        ++m_sourceLines;
        return true;
    }
    m_sourceLines = line.text[0] == ' ' || line.text[0] == '\t' ? m_sourceLines : 0;
    return false;
}

bool SourceFilter::holdsTooMany() const {
    constexpr std::size_t longestString = 200'000;
    return m_heldBytes > longestString;
}

SourceFilter::Lines SourceFilter::release() {
    m_openQuotes = {};
    m_heldBytes = 0;
    return std::exchange(m_held, {});
}

bool isListedSetting(std::string_view line) {
    const auto rest = textAfter(line, " ...");
    if (!rest)
        return false;
    const std::string_view before = line.substr(0, line.size() - rest->size() - 4);
    const std::string_view value = trimmed(rest->substr(std::min(rest->find_first_not_of('.'), rest->size())));
    return contains(before.substr(before.rfind(' ') + 1), "_") && !contains(value, " ") && !hasAmount(value);
}

} // namespace layerscope
