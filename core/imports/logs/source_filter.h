// Tells the source code and settings that a program prints from the lines of its log.
#pragma once

#include "core/imports/logs/series/findings.h"

#include <string>
#include <utility>
#include <vector>

namespace layerscope {

/// A comment or an assignment could be a line of a log too, so it counts as source only after a line that surely is.
class SourceFilter {
public:
    /// Each with its number.
    using Lines = std::vector<std::pair<std::string, std::int64_t>>;

    /// For each line in turn. Those after triple quotes are held until the string ends.
    bool isSource(const Line& line);
    /// Whether so many are held that the quotes were a stray line of a traceback, and opened no string.
    bool holdsTooMany() const;
    /// Gives up the string, and returns its lines, which are the log's after all.
    Lines release();

private:
    bool continuesSource(std::string_view line, std::string_view text) const;

    /// Since the last line at the margin that was none.
    std::int64_t m_sourceLines = 0;
    /// The quotes that would end the open string; "" outside one.
    std::string_view m_openQuotes;
    Lines m_held;
    std::size_t m_heldBytes = 0;
};

/// A line such as "empty_unused_memory_level ....... 0", as Megatron and DeepSpeed list their settings.
bool isListedSetting(std::string_view line);

} // namespace layerscope
