#include "core/imports/logs/log_parser.h"

#include "core/base/text.h"
#include "core/imports/logs/csv_record.h"
#include "core/imports/logs/json_line.h"

#include <algorithm>
#include <utility>

namespace layerscope {
namespace {

constexpr std::string_view howToLog =
    "To get one, log torch.cuda.max_memory_allocated() each epoch, as layerscope_meter.py does, or run "
    "'nvidia-smi --query-gpu=timestamp,memory.used,memory.total --format=csv -l 5' beside the training.";

/// No real field is this long, so a quote that is still open after this many bytes is a stray character.
constexpr std::size_t longestRecord = 1 << 20;

} // namespace

void LogParser::feed(std::string_view utf8) {
    m_lines.feed(utf8, [this](std::string_view text) { read({text, m_lines.lineNumber()}); });
}

void LogParser::read(const Line& line) {
    if (m_separator != 0) {
        readCsvLine(line);
        return;
    }
    if (readJson(line) || m_text.read(line))
        return;
    // A title or a preamble may come before a header, but not pages of it.
    constexpr std::int64_t longestPreamble = 200;
    if (++m_unknownLines > longestPreamble)
        return;
    // A spreadsheet writes a title that was wrapped in its cell over several lines.
    const std::string record =
        m_openRecord.empty() ? std::string(line.text) : std::exchange(m_openRecord, {}) + "\n" + std::string(line.text);
    const bool isOpen = std::count(record.begin(), record.end(), '"') % 2 == 1;
    if ((!isOpen && readHeader(record)) || (record.size() > line.text.size() && readHeader(line.text)))
        return;
    if (isOpen && record.size() < longestRecord)
        m_openRecord = record;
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
    // A JSON array on one line holds several objects.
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
        splitCsvRecord(text, candidate, m_cells);
        if (m_cells.size() > names.size()) {
            separator = candidate;
            names.assign(m_cells.begin(), m_cells.end());
        }
    }
    for (std::string& name : names)
        std::replace(name.begin(), name.end(), '\n', ' ');
    if (!m_table.isHeader(names)) {
        // Prose has commas too, so after the first line only an epoch or step column suggests a table.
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

void LogParser::readCsvLine(const Line& line) {
    if (m_openRecord.empty()) {
        if (line.text.starts_with('#'))
            return;
        if (splitCsvRecord(line.text, m_separator, m_cells))
            return readCsvRow(line);
        m_openRecord = line.text;
        m_openLineNumber = line.number;
        return;
    }
    m_openRecord.append("\n").append(line.text);
    if (m_openRecord.size() > longestRecord)
        refuseOpenQuote();
    if (contains(line.text, "\"") && splitCsvRecord(m_openRecord, m_separator, m_cells)) {
        const std::string record = std::exchange(m_openRecord, {});
        readCsvRow({record, m_openLineNumber, line.whole});
    }
}

void LogParser::refuseOpenQuote() const {
    throw Error("A quote opens on line " + std::to_string(m_openLineNumber) +
                " and is never closed, so the rows after it cannot be told apart. Close or remove it.");
}

/// The row's fields are already in m_cells.
void LogParser::readCsvRow(const Line& line) {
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
    if (m_separator != 0 && !all.m_openRecord.empty()) {
        if (contains(all.m_openRecord, "\n"))
            all.refuseOpenQuote();
        all.m_table.noteCutLine();
    }
    auto log = all.m_text.result();
    if (log && !(m_options.column.empty() && m_options.unit.empty()))
        log->notes.push_back({NoticeCode::LogReading, "The column and unit that were given are not used: " +
                                                          log->history.source + "'s are known."});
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
