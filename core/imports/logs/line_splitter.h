// Turns the bytes of a text file, as they arrive, into clean UTF-8 lines.
#pragma once

#include <functional>
#include <string>

namespace layerscope {

/// Whether a file that starts with these bytes is text, in UTF-8, UTF-16 or a one-byte encoding.
bool looksLikeText(std::string_view start);

/// A line ends at a line feed, or at the carriage return with which a progress bar redraws. Lines come without a byte
/// order mark or terminal escape codes, and empty ones are left out.
class LineSplitter {
public:
    using Receiver = std::function<void(std::string_view line)>;

    void feed(std::string_view bytes, const Receiver& receive);
    /// The text after the last line's end, which may be cut off.
    std::string rest() const;
    /// Of the line being received, counting line feeds from 1.
    std::int64_t lineNumber() const { return m_lineNumber; }

private:
    enum class Encoding { Undecided, Bytes, Utf16Little, Utf16Big };

    void decideEncoding(std::string_view& bytes);
    std::string decodeUtf16(std::string_view bytes);
    void split(std::string_view text, const Receiver& receive);
    void deliver(std::string_view line, const Receiver& receive);

    Encoding m_encoding = Encoding::Undecided;
    /// The start of a UTF-16 character whose end has not arrived.
    std::string m_undecoded;
    std::string m_unfinished;
    std::string m_cleaned;
    std::int64_t m_lineNumber = 1;
};

} // namespace layerscope
