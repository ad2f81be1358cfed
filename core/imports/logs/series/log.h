// What reading a training log takes and gives.
#pragma once

#include "core/base/error.h"
#include "core/model/recording/memory.h"

namespace layerscope {

/// What 01/02/2026 means.
enum class DateOrder { DayFirst, MonthFirst };

constexpr auto namesOf(DateOrder /*order*/) {
    return std::to_array<EnumName>({{"day-first"}, {"month-first"}});
}

/// The user's choices. Each wins over what the log suggests.
struct LogOptions {
    /// The column, key, tag or label of the memory; "" to find it.
    std::string column;
    /// "MiB", "GB" and so on; "" to take it from the log.
    std::string unit;
    std::optional<DateOrder> dates;

    bool operator==(const LogOptions&) const = default;
};

struct Log {
    MemoryHistory history;
    Notices notes;
};

/// The log can be read once the user has chosen.
class LogQuestion : public Error {
public:
    /// `about` is ChooseColumn, ChooseUnit or ChooseDateOrder.
    LogQuestion(const std::string& message, Remedy about, std::vector<std::string> choices)
        : Error(message, about), about(about), choices(std::move(choices)) {}

    Remedy about;
    std::vector<std::string> choices;
};

} // namespace layerscope
