#include "core/imports/logs/line_splitter.h"

#include <algorithm>

namespace layerscope {
namespace {

/// No log line is this long, so the rest of a longer one is dropped, which bounds memory.
constexpr std::size_t longestLine = 1 << 20;
constexpr char escape = '\x1b';

/// Whether every second byte from `first` is mostly zero, as in Latin text in UTF-16.
bool zerosFrom(std::string_view start, std::size_t first) {
    start = start.substr(0, 512);
    std::size_t zeros = 0;
    for (std::size_t i = first; i < start.size(); i += 2) {
        if (start[i] == '\0' && (i ^ 1U) < start.size() && start[i ^ 1U] != '\0')
            ++zeros;
    }
    return start.size() >= 2 && 3 * zeros > start.size();
}

void withoutEscapes(std::string_view line, std::string& clean) {
    clean.clear();
    for (auto at = line.find(escape); at != std::string_view::npos; at = line.find(escape)) {
        clean.append(line.substr(0, at));
        std::size_t end = at + 1;
        if (end < line.size() && line[end] == '[') { // parameters, then one letter
            for (++end; end < line.size() && line[end] < '@';)
                ++end;
        }
        line.remove_prefix(std::min(end + 1, line.size()));
    }
    clean.append(line);
}

void appendUtf8(char32_t code, std::string& text) {
    const int following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    const char32_t lead = following == 0 ? 0 : (0xFF80U >> following) & 0xFFU;
    text += static_cast<char>(lead | code >> (6 * following));
    for (int i = following; i-- > 0;)
        text += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F));
}

} // namespace

bool looksLikeText(std::string_view start) {
    if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF") || zerosFrom(start, 0) || zerosFrom(start, 1))
        return true;
    const auto isBinary = [](unsigned char c) { return c < '\a' || (c > '\r' && c < escape); };
    return !start.empty() && std::none_of(start.begin(), start.end(), isBinary);
}

void LineSplitter::feed(std::string_view bytes, const Receiver& receive) {
    if (m_encoding == Encoding::Undecided && !bytes.empty())
        decideEncoding(bytes);
    if (m_encoding == Encoding::Bytes)
        split(bytes, receive);
    else
        split(decodeUtf16(bytes), receive);
}

std::string LineSplitter::rest() const {
    std::string clean;
    withoutEscapes(m_unfinished, clean);
    return clean;
}

void LineSplitter::decideEncoding(std::string_view& bytes) {
    m_encoding = bytes.starts_with("\xFF\xFE") || zerosFrom(bytes, 1)   ? Encoding::Utf16Little
                 : bytes.starts_with("\xFE\xFF") || zerosFrom(bytes, 0) ? Encoding::Utf16Big
                                                                        : Encoding::Bytes;
}

std::string LineSplitter::decodeUtf16(std::string_view bytes) {
    m_undecoded.append(bytes);
    const std::size_t high = m_encoding == Encoding::Utf16Little ? 1 : 0;
    const auto unitAt = [&](std::size_t at) -> char32_t {
        return static_cast<unsigned char>(m_undecoded[at + high]) << 8 |
               static_cast<unsigned char>(m_undecoded[at + 1 - high]);
    };
    std::string text;
    text.reserve(m_undecoded.size() / 2);
    std::size_t at = 0;
    for (; at + 2 <= m_undecoded.size(); at += 2) {
        char32_t code = unitAt(at);
        if (code >= 0xD800 && code < 0xDC00) { // the first of a pair
            if (at + 4 > m_undecoded.size())
                break;
            at += 2;
            code = 0x10000 + ((code & 0x3FF) << 10) + (unitAt(at) & 0x3FF);
        }
        appendUtf8(code, text);
    }
    m_undecoded.erase(0, at);
    return text;
}

void LineSplitter::split(std::string_view text, const Receiver& receive) {
    // Each kind of ending is searched for on its own, and only once passed, because memchr is so fast.
    auto feed = text.find('\n');
    auto redraw = text.find('\r');
    std::size_t start = 0;
    for (auto end = std::min(feed, redraw); end != std::string_view::npos; end = std::min(feed, redraw)) {
        const std::string_view line = text.substr(start, end - start);
        if (m_unfinished.empty()) {
            deliver(line, receive);
        } else {
            deliver(m_unfinished.append(line), receive);
            m_unfinished.clear();
        }
        start = end + 1;
        if (end == feed) {
            ++m_lineNumber;
            feed = text.find('\n', start);
        } else {
            redraw = text.find('\r', start);
        }
    }
    m_unfinished.append(text.substr(start, longestLine - std::min(longestLine, m_unfinished.size())));
}

void LineSplitter::deliver(std::string_view line, const Receiver& receive) {
    // Not only at the start: logs get joined end to end.
    if (constexpr std::string_view mark = "\xEF\xBB\xBF"; line.starts_with(mark))
        line.remove_prefix(mark.size());
    if (line.find(escape) != std::string_view::npos) {
        withoutEscapes(line, m_cleaned);
        line = m_cleaned;
    }
    if (!line.empty())
        receive(line);
}

} // namespace layerscope
