// Cuts UTF-8 text, as it arrives, into clean lines.
#pragma once

#include <functional>
#include <string>

namespace layerscope {

/// A line ends at a line feed, or at the carriage return with which a progress bar redraws. Lines come without a byte
/// order mark or terminal escape codes, and empty ones are left out.
class LineSplitter {
public:
    using Receiver = std::function<void(std::string_view line)>;

    void feed(std::string_view text, const Receiver& receive);
    /// The text after the last line's end, which may be cut off.
    std::string rest() const;
    /// Of the line being received, counting line feeds from 1.
    std::int64_t lineNumber() const { return m_lineNumber; }
    /// Whether a line was so long that its end was dropped.
    bool shortenedLine() const { return m_shortenedLine; }

private:
    void deliver(std::string_view line, const Receiver& receive);

    std::string m_unfinished;
    std::string m_cleaned;
    std::int64_t m_lineNumber = 1;
    bool m_shortenedLine = false;
};

} // namespace layerscope
