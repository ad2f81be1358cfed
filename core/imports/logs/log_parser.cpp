#include "core/imports/logs/log_parser.h"

#include "core/imports/logs/json_line.h"
#include "core/base/text.h"

#include <algorithm>

namespace layerscope {
namespace {

constexpr std::string_view howToLog =
    "To get one, log torch.cuda.max_memory_allocated() each epoch, as layerscope_meter.py does, or run "
    "'nvidia-smi --query-gpu=timestamp,memory.used,memory.total --format=csv -l 5' beside the training.";

/// The fields of one line of CSV, trimmed and without their quotes. Doubled quotes inside one stay doubled.
void splitCsv(std::string_view line, char separator, std::vector<std::string_view>& cells) {
    cells.clear();
    for (std::size_t start = 0; start <= line.size();) {
        while (start < line.size() && line[start] == ' ')
            ++start;
        std::size_t end = start;
        for (bool quoted = false; end < line.size() && (quoted || line[end] != separator); ++end)
            quoted ^= line[end] == '"' && line[start] == '"';
        std::string_view cell = line.substr(start, end - start);
        while (cell.ends_with(' '))
            cell.remove_suffix(1);
        if (cell.size() >= 2 && cell.front() == '"' && cell.back() == '"')
            cell = trimmed(cell.substr(1, cell.size() - 2));
        cells.push_back(cell);
        start = end + 1;
    }
}

} // namespace

void LogParser::feed(std::string_view bytes) {
    m_lines.feed(bytes, [this](std::string_view text) { read({text, m_lines.lineNumber()}); });
}

void LogParser::read(const Line& line) {
    if (m_separator != 0) {
        readCsvRow(line);
        return;
    }
    if (readJson(line) || m_text.read(line))
        return;
    // A title or a preamble may come before a header, but not pages of it.
    constexpr std::int64_t longestPreamble = 200;
    if (++m_unknownLines <= longestPreamble && !readHeader(line.text))
        m_isTrainerState |= contains(line.text, "\"log_history\"");
}

bool LogParser::readJson(const Line& line) {
    // After a prefix such as a time or a rank, a brace starts an object only if a key follows it.
    const auto brace = line.text.find('{');
    if (brace == std::string_view::npos || line.text.find_first_of("\"'", brace) > brace + 2)
        return false;
    const JsonField keep = [this](std::string_view key, std::string_view value) {
        if (const auto index = m_table.column(key))
            m_fields.emplace_back(*index, trimmed(value));
    };
    bool anyRow = false;
    // An array on one line has several.
    for (auto rest = line.text.substr(brace); !rest.empty();
         rest.remove_prefix(std::min(rest.find('{'), rest.size()))) {
        m_fields.clear();
        if (!readJsonObject(rest, keep)) {
            if (!line.whole && !m_fields.empty())
                m_table.noteCutLine();
            break;
        }
        if (!m_fields.empty()) {
            m_table.setDecimalMark('.');
            m_table.addRow(m_fields, line, false);
            anyRow = true;
        }
    }
    return anyRow;
}

bool LogParser::readHeader(std::string_view text) {
    if (contains(text, "\": ")) // a line of indented JSON
        return false;
    if (text.starts_with('#'))
        text.remove_prefix(1);
    // The separator that makes the most fields.
    char separator = ',';
    std::vector<std::string> names;
    for (const char candidate : {',', ';', '\t', '|'}) {
        splitCsv(text, candidate, m_cells);
        if (m_cells.size() > names.size()) {
            separator = candidate;
            names.assign(m_cells.begin(), m_cells.end());
        }
    }
    if (!m_table.isHeader(names)) {
        // Prose has commas too, so past the first line it takes an epoch or a step to make a table.
        const auto suggestsTable = [this](const std::string& name) {
            const ColumnRole role = columnMeaning(name).role;
            return role == ColumnRole::Epoch || role == ColumnRole::Step ||
                   (m_unknownLines == 1 && role != ColumnRole::Other && name.size() < 40);
        };
        if (m_otherColumns.empty() && names.size() > 1 && std::any_of(names.begin(), names.end(), suggestsTable))
            m_otherColumns = names;
        return false;
    }
    m_separator = separator;
    m_columnOfField.clear();
    for (const auto& name : names)
        m_columnOfField.push_back(m_table.column(name));
    if (separator == ',')
        m_table.setDecimalMark('.');
    return true;
}

void LogParser::readCsvRow(const Line& line) {
    if (line.text.starts_with('#'))
        return;
    splitCsv(line.text, m_separator, m_cells);
    if (!line.whole && m_cells.size() < m_columnOfField.size()) {
        m_table.noteCutLine();
        return;
    }
    m_fields.clear();
    bool anyNumber = false;
    std::size_t lastUsed = 0;
    for (std::size_t i = 0; i < std::min(m_cells.size(), m_columnOfField.size()); ++i) {
        if (m_columnOfField[i] && !m_cells[i].empty()) {
            m_fields.emplace_back(*m_columnOfField[i], m_cells[i]);
            anyNumber |= m_cells[i][0] >= '0' && m_cells[i][0] <= '9';
            lastUsed = i;
        }
    }
    if (anyNumber)
        m_table.addRow(m_fields, line,
                       lastUsed + 1 == m_cells.size() && !line.text.ends_with('"') && !line.text.ends_with('B'));
    else if (!m_fields.empty()) // a resumed run writes its header again, perhaps with other columns
        readHeader(line.text);
}

Log LogParser::result() const {
    LogParser all = *this;
    if (const std::string rest = m_lines.rest(); !trimmed(rest).empty())
        all.read({rest, m_lines.lineNumber(), false});
    auto log = all.m_text.result();
    if (log && !(m_options.column.empty() && m_options.unit.empty()))
        log->notes.push_back("The column and unit that were given are not used: " + log->history.source +
                             "'s are known.");
    if (!log)
        log = all.m_table.result(m_separator != 0 ? "CSV" : "JSON Lines");
    if (!log)
        all.explainAbsence();
    return std::move(*log);
}

void LogParser::explainAbsence() const {
    const auto& names = m_otherColumns;
    if (m_separator != 0)
        throw Error("Its memory column has no values beside an epoch, a step or a time.");
    const auto any = [&](auto predicate) { return std::any_of(names.begin(), names.end(), predicate); };
    if (any([this](const auto& name) { return m_table.isHeader({name, "epoch"}); }))
        throw Error(
            "It has memory, but no column to chart it against. Name one 'epoch', 'step' or 'time' (in seconds).");
    if (any(isPercentOfWandB))
        throw Error("Its memory is a percentage. Export the panel 'GPU Memory Allocated (Bytes)' instead.");
    if (!m_options.column.empty()) {
        throw Error("It has no column '" + m_options.column + "'." +
                    (names.empty() ? "" : " Its columns are: " + join(names, ", ") + "."));
    }
    if (m_isTrainerState)
        throw Error("It is a Hugging Face trainer_state.json, which holds no memory series. " + std::string(howToLog));
    if (any([](const auto& name) { return name.starts_with("metrics/") || name == "lr/pg0"; })) {
        throw Error("It is an Ultralytics results.csv, which holds no memory series. Its console output does: save it "
                    "with 'yolo train ... 2>&1 | tee train.log' and open that.");
    }
    if (!names.empty()) {
        throw LogQuestion("None of its columns is named as memory: " + join(names, ", ") + ". " + std::string(howToLog),
                          LogQuestion::About::Column, names);
    }
    throw Error("It is text, but neither a model nor a log, CSV or JSON Lines file with a memory series. " +
                std::string(howToLog));
}

} // namespace layerscope
