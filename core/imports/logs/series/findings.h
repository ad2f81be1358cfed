// What a reader of lines has found so far, and how that becomes a Log.
#pragma once

#include "core/imports/logs/series/log.h"
#include "core/imports/logs/series/series_builder.h"

#include <map>

namespace layerscope {

struct Line {
    std::string_view text;
    std::int64_t number = 0;
    /// False for a last line with no ending, whose last value may lack digits.
    bool whole = true;
};

/// The card that a line of the log describes.
struct LoggedCard {
    std::string name;
    std::int64_t bytes = 0;
    std::int64_t line = 0;
};

struct Findings {
    Log log;
    /// What is known of epochs apart from their memory.
    std::map<std::int64_t, Epoch> epochs;
    bool thinned = false;
    bool droppedCutLine = false;

    /// The epoch with this number, or a throwaway one once there are absurdly many.
    Epoch& epoch(std::int64_t number);
    void addSeries(MemorySeries series, const SeriesBuilder& points);
    /// Fills in each epoch's memory from the series that are true peaks, and adds the notes.
    Log finish() &&;

private:
    Epoch m_overflow;
};

} // namespace layerscope
