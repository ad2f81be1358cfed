// Finds where a log's training loss became NaN or infinite, in any format that names it.
#pragma once

#include "core/imports/logs/series/findings.h"
#include "core/imports/logs/values/labelled_figures.h"

namespace layerscope {

class LossWatch {
public:
    /// For each piece of the file, before its lines. It spares the lines of a healthy log any search.
    void expect(std::string_view piece);
    /// A line of text or JSON.
    void readLine(const Line& line);
    void useColumns(const std::vector<std::string>& names);
    /// A row of the table whose columns were given last.
    void readRow(const std::vector<std::string_view>& cells, const Line& line);
    /// Unset if the loss is finite in the end, as after a step that a loss scaler has skipped.
    std::optional<Notice> notice() const;

private:
    bool isAlert();
    /// Returns whether it is the first of a row of values that are not finite.
    bool add(std::string_view value, const Line& line);

    bool m_pieceHasWord = false;
    /// The first line of a piece may have begun in the piece before.
    bool m_isFirstLine = true;
    std::optional<std::size_t> m_lossColumn;
    std::optional<std::size_t> m_epochColumn;
    std::optional<std::size_t> m_stepColumn;
    /// Of the values since the last finite one: how many there are, and what and where the first is.
    std::int64_t m_count = 0;
    bool m_isNan = false;
    std::int64_t m_line = 0;
    LinePosition m_position;
    bool m_hasRecovered = false;
};

} // namespace layerscope
