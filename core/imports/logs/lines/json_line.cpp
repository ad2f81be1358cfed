#include "core/imports/logs/lines/json_line.h"

namespace layerscope {
namespace {

class Scanner {
public:
    Scanner(std::string_view line, const JsonField& field)
        : m_at(line.data()), m_end(m_at + line.size()), m_field(field) {}

    bool object(const std::string& prefix, int depth) {
        constexpr int deepest = 16;
        if (depth > deepest || !take('{'))
            return false;
        if (take('}'))
            return true;
        do {
            std::string_view key;
            if (!string(key) || !take(':'))
                return false;
            if (!(prefix.empty() ? value(key, depth) : value(prefix + std::string(key), depth)))
                return false;
        } while (take(',') && peek() != '}');
        return take('}');
    }

    std::string_view rest() const { return {m_at, m_end}; }

private:
    char peek() {
        while (m_at < m_end && (*m_at == ' ' || *m_at == '\t'))
            ++m_at;
        return m_at < m_end ? *m_at : '\0';
    }

    bool take(char wanted) {
        if (peek() != wanted)
            return false;
        ++m_at;
        return true;
    }

    /// Escapes stay as they are written. Single quotes are for a printed Python dict.
    bool string(std::string_view& text) {
        const char quote = peek();
        if (quote != '"' && quote != '\'')
            return false;
        const char* start = ++m_at;
        while (m_at < m_end && *m_at != quote)
            m_at += *m_at == '\\' && m_at + 1 < m_end ? 2 : 1;
        text = {start, m_at};
        return take(quote);
    }

    bool skipArray() {
        int depth = 0;
        do {
            const char c = peek();
            if (std::string_view ignored; c == '"' && string(ignored))
                continue;
            if (m_at == m_end)
                return false;
            depth += c == '[' ? 1 : c == ']' ? -1 : 0;
            ++m_at;
        } while (depth > 0);
        return true;
    }

    bool value(std::string_view key, int depth) {
        const char first = peek();
        if (first == '{')
            return object(std::string(key) + ".", depth + 1);
        if (first == '[')
            return skipArray();
        std::string_view text;
        if (!string(text)) {
            const char* start = m_at;
            while (m_at < m_end && *m_at != ',' && *m_at != '}')
                ++m_at;
            text = {start, m_at};
        }
        m_field(key, text);
        return true;
    }

    const char* m_at;
    const char* m_end;
    const JsonField& m_field;
};

} // namespace

bool readJsonObject(std::string_view& line, const JsonField& field) {
    Scanner scanner(line, field);
    const bool whole = scanner.object("", 0);
    line = scanner.rest();
    return whole;
}

} // namespace layerscope
