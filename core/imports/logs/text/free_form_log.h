// Reads lines that state memory in their writer's own words, by making each a row of a table.
#pragma once

#include "core/imports/logs/tables/table_log.h"
#include "core/imports/logs/values/labelled_figures.h"

namespace layerscope {

class FreeFormLog {
public:
    explicit FreeFormLog(const LogOptions& options);

    /// Whether the line surely states memory: with a unit, or beside its epoch or step.
    bool read(const Line& line);
    /// Unset if no line had memory. Throws as TableLog::result does.
    std::optional<Log> result() const;
    /// The latest epoch and step.
    PositionText position() const { return {m_epoch, m_step}; }
    void setCard(const LoggedCard& card) { m_table.setCard(card); }
    /// The labels of the other numbers in lines that have an epoch or a step.
    const std::vector<std::string>& otherLabels() const { return m_otherLabels; }

private:
    bool readPosition();
    /// Returns whether it is memory with a unit.
    bool readFigure(const LabelledFigure& figure, const Line& line, bool isPlaced);
    void addField(std::string_view name, std::string value);
    void addStatedTotal();
    void addPosition(const Line& line);

    /// In lower case.
    std::string m_chosenLabel;
    TableLog m_table;
    /// The latest ones. A line with memory and neither of them is of the epoch and step before it.
    std::string m_epoch;
    std::string m_step;
    std::vector<std::string> m_otherLabels;
    int m_linesToNoteLabelsOf = 20;
    /// By the name of the memory, where it was first read, as "line N: 'TEXT'".
    std::map<std::string, std::string, std::less<>> m_examples;
    /// Reused from line to line.
    std::vector<LabelledFigure> m_figures;
    std::vector<std::pair<std::size_t, std::string>> m_values;
    std::vector<TableLog::Field> m_fields;
    bool m_memoryEndsLine = false;
};

} // namespace layerscope
