#include "core/imports/logs/tables/log_clock.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <cmath>

namespace layerscope {
namespace {

constexpr double secondsInDay = 86400;
/// A date of unknown order is read in a calendar of 32 months of 32 days, in which both orders exist. It starts at a
/// number of seconds that no real time reaches.
constexpr int openCalendarSide = 32;
constexpr double openCalendarStart = 1e7 * secondsInDay;

} // namespace

double LogClock::reading(const Timestamp& time, std::string_view text) {
    double start = 0;
    if (!time.date) {
        const bool isNextDay = m_first && time.seconds + m_midnights * secondsInDay < m_last - secondsInDay / 2;
        m_midnights += isNextDay ? 1 : 0;
        start = m_midnights * secondsInDay;
    } else if (const auto [year, second, first, orderUnknown] = *time.date; orderUnknown) {
        start =
            openCalendarStart + ((1.0 * year * openCalendarSide + second) * openCalendarSide + first) * secondsInDay;
        if (std::max(first, second) > 12)
            m_shownOrder = first > 12 ? DateOrder::DayFirst : DateOrder::MonthFirst;
        if (m_firstOpenDate.empty()) {
            m_firstOpenDate = text;
            m_firstOpenDay = start;
        } else if (m_otherOpenDate.empty() && start != m_firstOpenDay) {
            m_otherOpenDate = text;
        }
    } else {
        start = daysOf(*time.date) * secondsInDay;
    }
    m_sawTimestamp = true;
    m_last = start + time.seconds;
    m_first = m_first.value_or(m_last);
    return m_last;
}

double LogClock::reading(double number, std::string_view column) {
    if (!m_first) {
        const std::string name = lowercase(column);
        m_namedAsDate = contains(name, "date");
        m_mayBeDays = m_namedAsDate || isOneOf(name, "timestamp time");
    }
    constexpr double year2000 = 36526;
    constexpr double year2050 = 54789;
    m_mayBeDays &= number >= year2000 && number < year2050;
    if (m_mayBeDays) {
        const double minutes = number * secondsInDay / 60;
        m_hasFractions |= number != std::floor(number);
        m_onWholeMinutes &= std::abs(minutes - std::round(minutes)) < 0.01;
        // As seconds, that would be fifty rows a second.
        m_hasTinyGap |= m_first && number > m_last && number - m_last < 0.02;
    }
    m_last = number;
    m_first = m_first.value_or(number);
    return number;
}

bool LogClock::countsDays() const {
    return m_first && !m_sawTimestamp && m_mayBeDays &&
           (m_namedAsDate || (m_hasFractions && (m_onWholeMinutes || m_hasTinyGap)));
}

void LogClock::check() const {
    if (!m_otherOpenDate.empty() && !m_shownOrder && !m_chosenOrder) {
        throw LogQuestion(fmt::format("Its dates, such as '{}' and '{}', may have the day or the month first.",
                                      m_firstOpenDate, m_otherOpenDate),
                          Remedy::ChooseDateOrder,
                          {std::string(nameOf(DateOrder::DayFirst)), std::string(nameOf(DateOrder::MonthFirst))});
    }
}

DateOrder LogClock::order() const {
    return m_shownOrder.value_or(m_chosenOrder.value_or(DateOrder::DayFirst)); // there is no thirteenth month
}

double LogClock::absoluteSeconds(double reading) const {
    if (countsDays())
        return reading * secondsInDay;
    if (m_firstOpenDate.empty() || reading < openCalendarStart)
        return reading;
    const auto days = static_cast<unsigned>((reading - openCalendarStart) / secondsInDay);
    Date date{static_cast<int>(days / openCalendarSide / openCalendarSide), days / openCalendarSide % openCalendarSide,
              days % openCalendarSide};
    if (order() == DateOrder::MonthFirst)
        std::swap(date.day, date.month);
    return daysOf(date) * secondsInDay + std::fmod(reading, secondsInDay);
}

double LogClock::seconds(double reading) const {
    const double first = absoluteSeconds(m_first.value_or(0));
    // A number of over a year is a date, and any other is already a duration.
    const bool isDate = m_sawTimestamp || first > 365 * secondsInDay;
    return std::round((absoluteSeconds(reading) - (isDate ? first : 0)) * 1000) / 1000;
}

} // namespace layerscope
