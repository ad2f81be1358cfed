// Turns a table's times into seconds since its first row.
#pragma once

#include "core/imports/logs/series/log.h"
#include "core/imports/logs/values/timestamp.h"

namespace layerscope {

/// What 01/02/2026 or 46091.4 means may show only in a later row. So each time becomes a reading at first, which
/// keeps neighbours together, and seconds once all rows are in.
class LogClock {
public:
    explicit LogClock(std::optional<DateOrder> order) : m_chosenOrder(order) {}

    double reading(const Timestamp& time, std::string_view text);
    /// `column` is the name of the column that the number is from.
    double reading(double number, std::string_view column);

    /// Throws LogQuestion if day and month cannot be told apart, and it matters.
    void check() const;
    double seconds(double reading) const;
    /// Whether its numbers are days since 1900, as a spreadsheet stores dates.
    bool countsDays() const;

private:
    DateOrder order() const;
    double absoluteSeconds(double reading) const;

    std::optional<DateOrder> m_chosenOrder;
    std::optional<double> m_first;
    double m_last = 0;
    bool m_sawTimestamp = false;
    /// For times of day with no date: the midnights that have passed.
    int m_midnights = 0;

    /// Of dates such as 01/02/2026: the order that one of them shows, the first, and the first that is another day.
    std::optional<DateOrder> m_shownOrder;
    std::string m_firstOpenDate;
    std::string m_otherOpenDate;
    double m_firstOpenDay = 0;

    /// What speaks for days, in a column of plain numbers.
    bool m_mayBeDays = true;
    bool m_namedAsDate = false;
    bool m_hasFractions = false;
    bool m_onWholeMinutes = true;
    bool m_hasTinyGap = false;
};

} // namespace layerscope
