#include "core/imports/logs/lines/line_splitter.h"

#include "core/base/terminal_text.h"

#include <algorithm>

namespace layerscope {
namespace {

/// No log line is this long, so the rest of a longer one is dropped, which bounds memory.
constexpr std::size_t longestLine = 1 << 20;
constexpr char escape = '\x1b';

} // namespace

std::string LineSplitter::rest() const {
    return withoutEscapes(m_unfinished);
}

void LineSplitter::feed(std::string_view text, const Receiver& receive) {
    // Two separate memchr searches are faster than one scan for both endings. Each is repeated only once its match has
    // been passed.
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
    m_shortenedLine |= m_unfinished.size() + text.size() - start > longestLine;
    m_unfinished.append(text.substr(start, longestLine - std::min(longestLine, m_unfinished.size())));
}

void LineSplitter::deliver(std::string_view line, const Receiver& receive) {
    // A byte order mark can start any line, because logs get concatenated.
    if (constexpr std::string_view mark = "\xEF\xBB\xBF"; line.starts_with(mark))
        line.remove_prefix(mark.size());
    if (line.find(escape) != std::string_view::npos) {
        m_cleaned = withoutEscapes(line);
        line = m_cleaned;
    }
    if (!line.empty())
        receive(line);
}

} // namespace layerscope
