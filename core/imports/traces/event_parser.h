// Parses the list of a trace's events, a piece of the file at a time.
#pragma once

#include "core/imports/traces/trace_builder.h"

#include <memory>

namespace layerscope {

class EventParser {
public:
    explicit EventParser(TraceBuilder& builder);
    ~EventParser();
    EventParser(const EventParser&) = delete;
    EventParser& operator=(const EventParser&) = delete;

    struct Result {
        /// How many bytes the whole events took. The rest belongs to the next piece.
        std::size_t used = 0;
        /// The list's closing bracket was among them.
        bool listEnded = false;
    };

    /// `piece` starts where an event, or the comma before one, does. It may end anywhere. Its first byte must be spare,
    /// and does not count as used.
    Result parse(std::string& piece);

private:
    struct State;
    std::unique_ptr<State> m_state;
};

} // namespace layerscope
