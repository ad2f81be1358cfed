#include "core/imports/logs/values/timestamp.h"

#include "core/base/text.h"

#include <array>
#include <charconv>
#include <chrono>

namespace layerscope {
namespace {

/// From 1; 0 for any other word.
unsigned monthNamed(const std::string& word) {
    constexpr std::array<std::string_view, 12> months{"january",   "february", "march",    "april",
                                                      "may",       "june",     "july",     "august",
                                                      "september", "october",  "november", "december"};
    for (unsigned index = 0; index < months.size() && word.size() >= 3; ++index) {
        if (months.at(index).starts_with(word))
            return index + 1;
    }
    return 0;
}

/// Takes the text apart into a clock, a month's name and the other numbers, in whatever order they come.
class TimestampScanner {
public:
    explicit TimestampScanner(std::string_view text) : m_rest(text) {}

    std::optional<Timestamp> scan() {
        while (!m_rest.empty()) {
            const auto first = static_cast<unsigned char>(m_rest[0]);
            if (!(std::isdigit(first) ? readNumber() : std::isalpha(first) ? readWord() : readMark()))
                return std::nullopt;
        }
        if (m_count == 0 && m_month == 0)
            return m_clock ? std::optional(Timestamp{std::nullopt, *m_clock}) : std::nullopt;
        const auto found = date();
        return found ? std::optional(Timestamp{found, m_clock.value_or(0)}) : std::nullopt;
    }

private:
    template <typename Number>
    bool take(Number& number) {
        const auto [end, error] = std::from_chars(m_rest.data(), m_rest.data() + m_rest.size(), number);
        m_rest.remove_prefix(end - m_rest.data());
        return error == std::errc();
    }

    bool skip(char mark) {
        const bool found = m_rest.starts_with(mark);
        m_rest.remove_prefix(found ? 1 : 0);
        return found;
    }

    bool readNumber() {
        unsigned number = 0;
        if (!take(number))
            return false;
        if (!m_clock && skip(':'))
            return readClock(number);
        if (m_count == m_numbers.size())
            return false;
        m_dotted |= m_count == 0 && m_rest.starts_with('.');
        m_numbers.at(m_count++) = number;
        return true;
    }

    bool readClock(unsigned hours) {
        unsigned minutes = 0;
        double seconds = 0;
        if (!take(minutes) || (skip(':') && !take(seconds)))
            return false;
        // Python's logging writes milliseconds after a comma.
        if (unsigned milliseconds = 0; skip(',') && take(milliseconds))
            seconds += milliseconds / 1000.0;
        m_hours = hours;
        m_clock = (hours * 60.0 + minutes) * 60 + seconds;
        return true;
    }

    bool readOffset(double sign) {
        unsigned hours = 0;
        unsigned minutes = 0;
        const std::size_t before = m_rest.size();
        if (!take(hours))
            return false;
        if (before - m_rest.size() > 2) {
            minutes = hours % 100;
            hours /= 100;
        } else if (skip(':') && !take(minutes)) {
            return false;
        }
        m_clock = m_clock.value_or(0) - sign * (hours * 60.0 + minutes) * 60;
        return true;
    }

    bool readWord() {
        std::size_t length = 0;
        while (length < m_rest.size() && std::isalpha(static_cast<unsigned char>(m_rest[length])))
            ++length;
        const std::string word = lowercase(m_rest.substr(0, length));
        m_rest.remove_prefix(length);
        if (m_clock && (word == "am" || word == "pm"))
            *m_clock += 3600 * (m_hours % 12 + (word == "pm" ? 12.0 : 0.0) - m_hours);
        else if (const unsigned month = monthNamed(word))
            m_month = month;
        else // ISO's T, a weekday, an ordinal's ending, or a zone's name
            return word.size() <= 4 || word.ends_with("day");
        return true;
    }

    bool readMark() {
        const char mark = m_rest[0];
        m_rest.remove_prefix(1);
        const bool dateIsWhole = m_count + (m_month > 0 ? 1 : 0) == 3;
        if (m_clock && (mark == '+' || (mark == '-' && dateIsWhole)))
            return readOffset(mark == '+' ? 1 : -1);
        return contains(" /-.,_", {&mark, 1}) || mark < 0; // such as the narrow space before AM
    }

    std::optional<Date> date() const {
        const auto [first, second, third] = m_numbers;
        const auto year = [](unsigned number) { return static_cast<int>(number < 100 ? 2000 + number : number); };
        if (m_count != (m_month > 0 ? 2U : 3U))
            return std::nullopt;
        const Date found = m_month > 0
                               ? first > 31 ? Date{year(first), m_month, second} : Date{year(second), m_month, first}
                           : first > 31 ? Date{year(first), second, third}
                                        : Date{year(third), second, first, !m_dotted};
        const unsigned lower = found.orderUnknown ? std::min(found.month, found.day) : found.month;
        const bool exists = found.year >= 1900 && found.year < 3000 && std::min(found.month, found.day) >= 1 &&
                            std::max(found.month, found.day) <= 31 && lower <= 12;
        return exists ? std::optional(found) : std::nullopt;
    }

    std::string_view m_rest;
    std::array<unsigned, 3> m_numbers{};
    std::size_t m_count = 0;
    /// Wherever dates are written with points, the day comes first.
    bool m_dotted = false;
    unsigned m_month = 0;
    unsigned m_hours = 0;
    std::optional<double> m_clock;
};

} // namespace

std::optional<Timestamp> parseTimestamp(std::string_view text) {
    return TimestampScanner(trimmed(text)).scan();
}

double daysOf(const Date& date) {
    using namespace std::chrono;
    return static_cast<double>(
        sys_days(year(date.year) / month(date.month) / day(date.day)).time_since_epoch().count());
}

} // namespace layerscope
