#include "core/imports/logs/text/free_form_log.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {
namespace {

bool hasLetters(std::string_view text, std::string_view lower) {
    return std::search(text.begin(), text.end(), lower.begin(), lower.end(),
                       [](char a, char b) { return (a | ' ') == b; }) != text.end();
}

/// A logger's level is no part of a label.
std::string_view withoutLevel(std::string_view label) {
    const auto space = label.find(' ');
    const bool hasLevel = space != std::string_view::npos && isOneOf(label.substr(0, space), "INFO DEBUG WARNING");
    return hasLevel ? label.substr(space + 1) : label;
}

/// As a table would have it: with no commas, and a unit that says its base.
std::string amountText(std::string_view number, std::string_view unit) {
    std::string text(number);
    std::erase(text, ',');
    return text.append(unit).append(isByteUnit(unit) && !bytesPerUnit(unit) ? "B" : "");
}

/// The time that a logger has put at the start of the line, or "".
std::string_view leadingTime(std::string_view line) {
    line.remove_prefix(line.starts_with('[') ? 1 : 0);
    const auto colon = line.find(':');
    const auto time = line.substr(0, line.find_first_not_of("0123456789:.,", colon));
    return colon < 30 && parseTimestamp(time) ? time : std::string_view();
}

} // namespace

FreeFormLog::FreeFormLog(const LogOptions& options)
    : m_chosenLabel(lowercase(trimmed(options.column))), m_table(options, TableLog::Kind::FreeForm) {
    m_table.setDecimalMark('.');
}

bool FreeFormLog::readPosition() {
    const auto [epoch, step] = positionIn(m_figures);
    if (!epoch.empty())
        m_epoch = epoch;
    if (!step.empty())
        m_step = amountText(step, "");
    return !epoch.empty() || !step.empty();
}

void FreeFormLog::addField(std::string_view name, std::string value) {
    if (const auto index = m_table.column(name))
        m_values.emplace_back(*index, std::move(value));
}

/// Beside free memory, a total can only be the card's.
void FreeFormLog::addStatedTotal() {
    const auto total = std::ranges::find_if(m_figures, [](const LabelledFigure& figure) {
        return isByteUnit(figure.unit) && (hasLetters(figure.label, "total") || hasLetters(figure.after, "total"));
    });
    if (total != m_figures.end())
        addField("capacity_bytes", amountText(total->number, total->unit));
}

bool FreeFormLog::readFigure(const LabelledFigure& figure, const Line& line, bool isPlaced) {
    const bool hasUnit = isByteUnit(figure.unit);
    const bool mayBeMemory = hasUnit || !m_chosenLabel.empty() || hasLetters(figure.label, "mem") ||
                             hasLetters(figure.label, "vram") || hasLetters(figure.label, "alloc") ||
                             hasLetters(figure.label, "reserved") || endsWithLetters(figure.label, "b") ||
                             figure.label.ends_with("B)") || figure.label.ends_with("_free");
    const bool notesLabel = isPlaced && m_linesToNoteLabelsOf > 0;
    if ((!mayBeMemory && !notesLabel) || (!hasUnit && !figure.unit.empty()))
        return false;
    std::string name(withoutLevel(figure.label));
    if (!figure.after.empty() && figure.after.size() < 30)
        name.append(name.empty() ? "" : " ").append(figure.after);
    const auto index = mayBeMemory ? m_table.memoryColumn(name, hasUnit) : std::nullopt;
    if (!index) {
        const bool isPosition = figure.number == m_epoch || figure.number == m_step;
        if (notesLabel && !name.empty() && !isPosition && std::ranges::count(m_otherLabels, name) == 0)
            m_otherLabels.push_back(std::move(name));
        return false;
    }
    if (!m_examples.contains(name)) {
        const std::size_t end = figure.number.data() - line.text.data() + figure.number.size() + figure.unit.size() + 1;
        const std::size_t start = figure.label.empty() ? figure.number.data() - line.text.data()
                                                       : withoutLevel(figure.label).data() - line.text.data();
        m_examples[name] = fmt::format("'{}' on line {}", trimmed(line.text.substr(start, end - start)), line.number);
    }
    if (isByteUnit(figure.totalUnit))
        addField("capacity_bytes", amountText(figure.total, figure.totalUnit));
    else if (m_table.isFree(*index))
        addStatedTotal();
    m_values.emplace_back(*index, amountText(figure.number, figure.unit));
    m_memoryEndsLine = figure.endsLine && !figure.unit.ends_with('B');
    return hasUnit;
}

void FreeFormLog::addPosition(const Line& line) {
    if (!m_epoch.empty())
        addField("epoch", m_epoch);
    if (!m_step.empty())
        addField("step", m_step);
    if (const auto time = m_epoch.empty() && m_step.empty() ? leadingTime(line.text) : ""; !time.empty())
        addField("timestamp", std::string(time));
}

bool FreeFormLog::read(const Line& line) {
    findLabelledFigures(line.text, m_figures);
    const bool isPlaced = readPosition();
    m_values.clear();
    bool anyUnit = false;
    for (const LabelledFigure& figure : m_figures)
        anyUnit |= readFigure(figure, line, isPlaced);
    m_linesToNoteLabelsOf -= isPlaced && m_linesToNoteLabelsOf > 0 ? 1 : 0;
    if (m_values.empty())
        return false;
    // The memory stays last, because a row's last field is the one that a cut may have shortened.
    const auto figureCount = std::ssize(m_values);
    addPosition(line);
    std::rotate(m_values.begin(), m_values.begin() + figureCount, m_values.end());
    m_fields.assign(m_values.begin(), m_values.end());
    m_table.addRow(m_fields, line, m_memoryEndsLine);
    return anyUnit || isPlaced;
}

std::optional<Log> FreeFormLog::result() const {
    auto log = m_table.result("log");
    if (!log)
        return log;
    MemoryHistory& history = log->history;
    const MemorySeries& series = history.series.at(history.length() == 0 ? 1 : 0); // the first is empty if unknown
    // One figure with no epoch or step is a setting or a card's size, not a series.
    if (series.points.size() == 1 && series.xUnit > XUnit::Step)
        return std::nullopt;
    history.columns.insert(history.columns.end(), m_otherLabels.begin(), m_otherLabels.end());
    if (history.source != "log") // a tool's own labels need no explaining
        return log;
    history.source = "free-form log";
    const auto example = m_examples.find(series.name);
    log->notes.insert(log->notes.begin(),
                      {NoticeCode::LogReading,
                       fmt::format("This log is in no known format. Its memory is taken to be '{}', by {}, as in {}.",
                                   series.name, series.xUnit == XUnit::Second ? "time" : nameOf(series.xUnit),
                                   example == m_examples.end() ? "its lines" : example->second),
                       history.columns.size() > 1 ? Remedy::ChooseColumn : Remedy::None});
    return log;
}

} // namespace layerscope
