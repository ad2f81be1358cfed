// Dates and times as programs, people and spreadsheets write them.
#pragma once

#include <optional>
#include <string_view>

namespace layerscope {

struct Date {
    int year = 0;
    unsigned month = 0;
    unsigned day = 0;
    /// It is written like 01/02/2026, so `day` and `month` are only its first and its second number.
    bool orderUnknown = false;
};

struct Timestamp {
    /// Unset for a time of day alone.
    std::optional<Date> date;
    /// Since midnight, in UTC where an offset is given.
    double seconds = 0;
};

/// Reads a date, a time of day, or both: "2026-03-10T10:00:00.5+01:00", "10.03.2026 10:00", "3/10/26 10:00 AM",
/// "10-Mar-26", "Tue Mar 10 10:00:00 UTC 2026". Unset for anything else, such as a plain number.
std::optional<Timestamp> parseTimestamp(std::string_view text);

/// Since 1970.
double daysOf(const Date& date);

} // namespace layerscope
