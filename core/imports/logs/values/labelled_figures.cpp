#include "core/imports/logs/values/labelled_figures.h"

#include "core/base/text.h"
#include "core/imports/logs/values/quantity.h"

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

bool endsLabel(char c) {
    return c == ',' || c == ';' || c == '|' || c == '\t' || c == '{' || c == '}' || c == '<' || c == '>' || c < 0;
}

/// From the first letter to the last letter, digit or closing bracket.
std::string_view withoutMarks(std::string_view text) {
    while (!text.empty() && !isLetter(text.front()))
        text.remove_prefix(1);
    while (!text.empty() && !isLetter(text.back()) && !isDigit(text.back()) && text.back() != ')' &&
           (text.back() != ']' || !contains(text, "[")))
        text.remove_suffix(1);
    return text;
}

/// `before` is all since the figure before. The label starts after whatever last set words apart.
std::string_view labelIn(std::string_view before) {
    before = withoutMarks(before);
    for (std::size_t at = before.size(); at > 1; --at) {
        const char c = before[at - 2];
        const bool isGap = before[at - 1] == ' ' && (c == ' ' || c == '-' || c == ':' || c == ']');
        if (isGap || c == '=')
            return withoutMarks(before.substr(at - 1));
    }
    return before;
}

/// Whether the label ends in one of these words, and is no setting or rate such as "max_iter" or "time/step".
bool isCounter(std::string_view label, std::initializer_list<std::string_view> words) {
    return std::any_of(words.begin(), words.end(), [&](std::string_view word) {
        if (!endsWithLetters(label, word))
            return false;
        std::string_view before = label.substr(0, label.size() - word.size());
        if (before.empty())
            return true;
        if (!contains(" _/.[(-", before.substr(before.size() - 1)))
            return false;
        before.remove_suffix(1);
        return !isOneOf(
            lowercase(before.substr(before.find_last_of(" _/.[(-") + 1)),
            "max num n total warmup per every save log eval start last best time s ms sec tokens samples micro");
    });
}

class FigureScanner {
public:
    explicit FigureScanner(std::string_view line) : m_line(line) {}

    void scan(std::vector<LabelledFigure>& figures) {
        for (std::size_t labelStart = 0; m_at < m_line.size();) {
            const char c = m_line[m_at];
            if (isLetter(c) || c == '_') { // digits inside a word, as in gpu0_mem, are no figure
                while (isLetter(peek()) || isDigit(peek()) || peek() == '_')
                    ++m_at;
            } else if (isDigit(c)) {
                figures.push_back(figure(labelIn(m_line.substr(labelStart, m_at - labelStart))));
                labelStart = m_at;
            } else if (++m_at; endsLabel(c)) {
                labelStart = m_at;
            }
        }
    }

private:
    char peek(std::size_t ahead = 0) const { return m_at + ahead < m_line.size() ? m_line[m_at + ahead] : '\0'; }

    std::string_view number() {
        const std::size_t start = m_at;
        const auto skipDigits = [this] {
            while (isDigit(peek()))
                ++m_at;
        };
        skipDigits();
        const bool mayBeGrouped = m_at - start <= 3;
        while (mayBeGrouped && peek() == ',' && isDigit(peek(1)) && isDigit(peek(2)) && isDigit(peek(3)) &&
               !isDigit(peek(4)))
            m_at += 4;
        if (peek() == '.' && isDigit(peek(1))) {
            ++m_at;
            skipDigits();
        }
        if ((peek() == 'e' || peek() == 'E') && (peek(1) == '+' || peek(1) == '-') && isDigit(peek(2))) {
            m_at += 2;
            skipDigits();
        }
        return m_line.substr(start, m_at - start);
    }

    /// Any letters that touch the number, or after a space a unit of bytes.
    std::string_view unit() {
        const std::size_t gap = peek() == ' ' ? 1 : 0;
        std::size_t length = peek(gap) == '%' ? 1 : 0;
        while (isLetter(peek(gap + length)))
            ++length;
        const std::string_view word = m_line.substr(std::min(m_at + gap, m_line.size()), length);
        const char next = peek(gap + length);
        if (gap > 0 && word != "%" && (!isByteUnit(word) || next == '_' || next == '=' || next == ':'))
            return {};
        m_at += gap + length;
        if (next == '/' && isLetter(peek(1))) { // a rate
            while (isLetter(peek(1)))
                ++m_at;
            return m_line.substr(m_at++, 1);
        }
        return word;
    }

    LabelledFigure figure(std::string_view label) {
        LabelledFigure found{label, number(), unit()};
        std::size_t slash = peek() == ' ' ? 1 : 0;
        if (peek(slash) == '/') {
            for (++slash; peek(slash) == ' ';)
                ++slash;
            if (isDigit(peek(slash))) {
                m_at += slash;
                found.total = number();
                found.totalUnit = unit();
                found.unit = found.unit.empty() ? found.totalUnit : found.unit;
            }
        }
        found.endsLine = m_at >= m_line.size();
        if (isByteUnit(found.unit)) {
            std::size_t length = 0;
            while (isLetter(peek(length)) || peek(length) == ' ')
                ++length;
            const char next = peek(length);
            if (next == '\0' || next == '.' || next == '(' || next == ')' || next == '/' || endsLabel(next))
                found.after = trimmed(m_line.substr(m_at, length));
        }
        return found;
    }

    std::string_view m_line;
    std::size_t m_at = 0;
};

} // namespace

void findLabelledFigures(std::string_view line, std::vector<LabelledFigure>& figures) {
    figures.clear();
    FigureScanner(line).scan(figures);
}

LinePosition PositionText::numbers() const {
    const auto numberIn = [](std::string_view text) -> std::optional<double> {
        const auto quantity = text.empty() ? std::nullopt : parseQuantity(text);
        if (!quantity)
            return std::nullopt;
        return quantity->doubtful && contains(text, ",") ? std::round(quantity->number * 1000) : quantity->number;
    };
    return {numberIn(epoch), numberIn(step)};
}

PositionText positionIn(const std::vector<LabelledFigure>& figures) {
    PositionText found;
    for (const LabelledFigure& figure : figures) {
        if (!figure.unit.empty() || figure.label.empty())
            continue;
        if (found.epoch.empty() && isCounter(figure.label, {"epoch", "ep"}))
            found.epoch = figure.number;
        else if (found.step.empty() &&
                 (isCounter(figure.label, {"step", "iter", "iteration", "it", "batch"}) ||
                  figure.label == "num_updates") &&
                 !contains(figure.number, "."))
            found.step = figure.number;
    }
    return found;
}

bool isByteUnit(std::string_view unit) {
    return unit == "G" || unit == "M" || unit == "Gi" || unit == "Mi" ||
           (!unit.empty() && unit.size() <= 5 && (unit.back() == 'B' || unit.back() == 'b' || unit == "bytes") &&
            bytesPerUnit(unit));
}

} // namespace layerscope
