// What reading a training log takes and gives.
#pragma once

#include "core/base/error.h"
#include "core/model/memory.h"

namespace layerscope {

/// The user's choices, for a table whose memory column or unit cannot be inferred.
struct LogOptions {
    /// The memory column; "" to find it.
    std::string column;
    /// "MiB", "GB" and so on, for numbers written without one; "" to take it from the column's name.
    std::string unit;
};

struct Log {
    MemoryHistory history;
    Notices notes;
};

/// The log can be read once the user has chosen.
class LogQuestion : public Error {
public:
    enum class About { Column, Unit };

    LogQuestion(const std::string& message, About about, std::vector<std::string> choices)
        : Error(message, about == About::Column ? Remedy::ChooseColumn : Remedy::ChooseUnit), about(about),
          choices(std::move(choices)) {}

    About about;
    std::vector<std::string> choices;
};

} // namespace layerscope
