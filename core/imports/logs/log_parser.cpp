#include "core/imports/logs/log_parser.h"

#include "core/base/text.h"
#include "core/imports/logs/lines/csv_record.h"
#include "core/imports/logs/lines/json_line.h"
#include "core/imports/logs/tables/headerless_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

namespace layerscope {
namespace {

constexpr std::string_view howToLog =
    "To get one, record the script with Layerscope, log torch.cuda.max_memory_allocated() each epoch, or run "
    "'nvidia-smi --query-gpu=timestamp,index,memory.used,memory.total --format=csv -l 5' beside the training.";

/// No real field is this long, so a quote that is still open after this many bytes is a stray character.
constexpr std::size_t longestRecord = 1 << 20;

} // namespace

void LogParser::feed(std::string_view utf8) {
    m_loss.expect(utf8);
    m_lines.feed(utf8, [this](std::string_view text) { read({text, m_lines.lineNumber()}); });
}

void LogParser::read(const Line& line) {
    // Once a format is known, nothing else is taken for its lines.
    const bool isSettled = m_table.hasMemory() || (m_text.hasMemory() && m_options.column.empty());
    if (!isSettled && m_source.isSource(line)) {
        // What seemed a header was code, and a script is no part of the preamble that a table may have.
        m_separator = 0;
        m_openRecord.clear();
        m_unknownLines = std::min<std::int64_t>(m_unknownLines, 1);
        if (m_source.holdsTooMany())
            readHeldLines();
    } else if (isSettled || !isListedSetting(line.text)) {
        readLogLine(line);
    }
}

void LogParser::readHeldLines() {
    for (const auto& [text, number] : m_source.release())
        readLogLine({text, number});
}

void LogParser::readLogLine(const Line& line) {
    if (m_separator == 0)
        m_loss.readLine(line);
    // Until it has a row, a header may have been prose with commas.
    if (m_separator != 0 && !m_table.hasMemory() && m_openRecord.empty() &&
        (m_text.read(line) || m_reports.read(line, {})))
        m_separator = 0;
    else if (m_separator != 0)
        readCsvLine(line);
    else if (!readJson(line) && !readText(line))
        lookForTable(line);
}

bool LogParser::readText(const Line& line) {
    const bool isKnown = m_text.read(line);
    if (const auto& card = m_text.card(); isKnown && card && card->line == line.number) {
        m_table.setCard(*card);
        m_freeForm.setCard(*card);
        return true;
    }
    if (!isKnown && !m_text.hasMemory() && m_reports.read(line, m_freeForm.position()))
        return true;
    // A known format has said all there is, unless the user wants another of its figures.
    const bool isWanted = !m_options.column.empty() || !(m_text.hasMemory() || m_table.hasMemory());
    return (isWanted && m_freeForm.read(line)) || isKnown;
}

void LogParser::lookForTable(const Line& line) {
    if (m_mention.empty() && !m_text.hasMemory() && (textAfter(line.text, "mem") || textAfter(line.text, "Mem")))
        m_mention = fmt::format("line {}: '{}'", line.number, trimmed(line.text).substr(0, 80));
    // A title or a preamble may come before a header, but not pages of it.
    constexpr std::int64_t longestPreamble = 200;
    if (++m_unknownLines > longestPreamble || (line.number == 1 && readFirstRow(line)))
        return;
    // A spreadsheet writes a title that was wrapped in its cell over several lines.
    const std::string record =
        m_openRecord.empty() ? std::string(line.text) : std::exchange(m_openRecord, {}) + "\n" + std::string(line.text);
    const bool isOpen = std::count(record.begin(), record.end(), '"') % 2 == 1;
    if ((!isOpen && readHeader(record)) || (record.size() > line.text.size() && readHeader(line.text)))
        return;
    if (isOpen && record.size() < longestRecord)
        m_openRecord = record;
}

bool LogParser::readJson(const Line& line) {
    if (!m_table.hasMemory() && textAfter(line.text, "\"log_history\"")) {
        m_isTrainerState = true;
        m_table.setKind(TableLog::Kind::ByStep);
    }
    if (m_indented.wants(line.text)) {
        if (const auto object = m_indented.read(line.text))
            readJsonObjects(*object, line);
        if (!line.text.ends_with('{') && contains(line.text, "{")) // an item on a line of its own
            readJsonObjects(line.text.substr(line.text.find('{')), line);
        if (m_mention.empty() && textAfter(line.text, "mem"))
            m_mention = fmt::format("line {}: '{}'", line.number, trimmed(line.text).substr(0, 80));
        return m_sawJson = true;
    }
    m_indented = {};
    // After a prefix such as a time or a rank, a brace starts an object only if a key follows it.
    const auto brace = line.text.find('{');
    if (brace == std::string_view::npos || line.text.find_first_of("\"'", brace) > brace + 2)
        return false;
    m_sawJson |= brace < 2;
    // The rows may be a list inside the object, as in a trainer's state that is saved on one line.
    const auto list = m_table.hasMemory() && !m_isTrainerState
                          ? std::string_view::npos
                          : std::min(line.text.find("\": [{"), line.text.find("\":[{"));
    if (list != std::string_view::npos && textAfter(line.text.substr(list, line.text.find('}', list) - list), "mem"))
        return readJsonObjects(line.text.substr(line.text.find('{', list)), line);
    return readJsonObjects(line.text.substr(brace), line) && (m_table.hasMemory() || brace < 2);
}

bool LogParser::readJsonObjects(std::string_view text, const Line& line) {
    if (!m_table.hasMemory() && textAfter(text, "\"data_time\"") && textAfter(text, "\"memory\""))
        m_table.declareColumn("memory", openMmLabMemory(textAfter(text, "\"mode\"").has_value()));
    if (!m_table.hasMemory() && textAfter(text, "memory(GiB)") &&
        (textAfter(text, "global_step/max_steps") || textAfter(text, "train_speed(")))
        m_table.declareColumn("memory(GiB)", swiftMemory());
    const JsonField keep = [this](std::string_view key, std::string_view value) {
        if (const auto index = m_table.column(key))
            m_fields.emplace_back(*index, trimmed(value));
    };
    bool anyRow = false;
    // A JSON array on one line holds several objects.
    for (auto rest = text; !rest.empty(); rest.remove_prefix(std::min(rest.find('{'), rest.size()))) {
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
        if (trimmed(rest).starts_with(']')) // what follows the list is no row of it
            break;
    }
    return anyRow;
}

bool LogParser::readHeader(std::string_view text) {
    if (contains(text, "\": ") || (std::ranges::count(text, '=') > 1 && !contains(text, "\"") &&
                                   contains(text, " "))) // JSON, or a list of settings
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
    useColumns(names, separator);
    return true;
}

bool LogParser::readFirstRow(const Line& line) {
    splitCsvRecord(line.text, ',', m_cells);
    const std::vector<std::string> names = namesForRow(m_cells);
    const bool hasMemory = std::ranges::any_of(names, [&](const std::string& name) {
        return m_table.isHeader({name, "step"});
    });
    if (!hasMemory) {
        m_otherColumns = names.size() > 1 ? names : m_otherColumns;
        return false;
    }
    m_table.setKind(TableLog::Kind::Headerless);
    useColumns(names, ',');
    readCsvRow(line);
    return true;
}

void LogParser::useColumns(const std::vector<std::string>& names, char separator) {
    m_separator = separator;
    m_loss.useColumns(names);
    m_columnOfField.clear();
    for (const auto& name : names)
        m_columnOfField.push_back(m_table.column(name));
    if (separator == ',')
        m_table.setDecimalMark('.');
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
    m_loss.readRow(m_cells, line);
    m_fields.clear();
    bool anyNumber = false;
    std::size_t lastUsed = 0;
    for (std::size_t i = 0; i < std::min(m_cells.size(), m_columnOfField.size()); ++i) {
        if (m_columnOfField[i] && !m_cells[i].empty()) {
            m_fields.emplace_back(*m_columnOfField[i], m_cells[i]);
            anyNumber |= isDigit(m_cells[i][0]);
            lastUsed = i;
        }
    }
    if (anyNumber)
        m_table.addRow(m_fields, line,
                       lastUsed + 1 == m_cells.size() && !line.text.ends_with('"') && !line.text.ends_with('B'));
    else if (!m_table.hasMemory() && m_freeForm.read(line))
        m_separator = 0;
    else if (!m_fields.empty()) // a resumed run writes its header again, perhaps with other columns
        readHeader(line.text);
}

Log LogParser::result() const {
    LogParser all = *this;
    all.readHeldLines();
    if (const std::string rest = m_lines.rest(); !trimmed(rest).empty()) {
        all.m_loss.expect(rest);
        all.read({rest, m_lines.lineNumber(), false});
    }
    if (m_separator != 0 && !all.m_openRecord.empty()) {
        if (contains(all.m_openRecord, "\n"))
            all.refuseOpenQuote();
        all.m_table.noteCutLine();
    }
    auto log = all.firstFound();
    if (!log)
        all.explainAbsence();
    // An epoch's mean loss that is not finite has a finding of its own.
    const auto isFinite = [](const Epoch& epoch) { return std::isfinite(epoch.meanLoss.value_or(0)); };
    if (const auto notice = all.m_loss.notice(); notice && std::ranges::all_of(log->history.epochs, isFinite))
        log->notes.push_back(*notice);
    if (m_lines.shortenedLine())
        log->notes.push_back({NoticeCode::LogReading, "Of a line that is longer than 1 MiB, only the start is read."});
    return std::move(*log);
}

/// What the log has in a table or in its writer's own words.
std::optional<Log> LogParser::ownMemory() const {
    auto log = m_table.result(m_separator != 0 ? "CSV" : m_isTrainerState ? "trainer state" : "JSON Lines");
    return log ? log : m_freeForm.result();
}

/// Whichever has more of the training's GPU memory.
Log LogParser::reportsOrOwnMemory(Log reports) const {
    try {
        auto own = ownMemory();
        if (own && own->history.length() > m_reports.trainingPoints() &&
            !memoryMeaning(own->history.series[0].name).isOfHost) {
            std::ranges::copy(reports.history.columns, std::back_inserter(own->history.columns));
            return std::move(*own);
        }
        if (own)
            std::ranges::copy(own->history.columns, std::back_inserter(reports.history.columns));
    } catch (const Error& error) {
        reports.notes.push_back(
            {NoticeCode::LogReading, std::string("The log's other memory is left out. ") + error.what()});
    }
    return reports;
}

std::optional<Log> LogParser::firstFound() const {
    if (!m_text.hasMemory()) {
        if (auto reports = m_reports.result())
            return reportsOrOwnMemory(std::move(*reports));
        auto log = ownMemory();
        return log ? log : m_text.result();
    }
    auto known = m_text.result();
    if (!known || m_options.column.empty() ||
        lowercase(m_options.column) == lowercase(known->history.series.at(0).name))
        return known;
    if (auto chosen = m_freeForm.result())
        return chosen;
    known->notes.push_back({NoticeCode::LogReading, fmt::format("No line has a figure '{}', so {}'s own is shown.",
                                                                m_options.column, known->history.source)});
    return known;
}

void LogParser::explainAbsence() const {
    const auto& names = m_otherColumns;
    const auto& labels = m_freeForm.otherLabels();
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
                    (!names.empty()    ? " Its columns are: " + join(names, ", ") + "."
                     : !labels.empty() ? " Its figures are: " + shortList(labels, 20) + "."
                                       : ""));
    }
    if (m_isTrainerState && contains(m_mention, "_mem_"))
        throw Error(
            "It is a Hugging Face trainer_state.json whose memory keys are changes over a whole stage, not a series. " +
            std::string(howToLog));
    if (m_isTrainerState)
        throw Error("It is a Hugging Face trainer_state.json, which holds no memory series. " + std::string(howToLog));
    if (any([](const auto& name) { return name.starts_with("metrics/") || name == "lr/pg0"; })) {
        throw Error("It is an Ultralytics results.csv, which holds no memory series. Its console output does: save it "
                    "with 'yolo train ... 2>&1 | tee train.log' and open that.");
    }
    if (any([](const auto& name) { return name == "column 1" || name == "column 2"; }))
        throw LogQuestion("It is a table with no header, so nothing says which is the memory: " + join(names, ", ") +
                              ".",
                          Remedy::ChooseColumn, names);
    if (!labels.empty() && !m_sawJson) {
        throw LogQuestion("Its lines have epochs or steps, but no figure that is named as memory: " +
                              shortList(labels, 20) + ". " + std::string(howToLog),
                          Remedy::ChooseColumn, labels);
    }
    if (!names.empty()) {
        throw LogQuestion("None of its columns is named as memory: " + join(names, ", ") + ". " + std::string(howToLog),
                          Remedy::ChooseColumn, names);
    }
    if (!m_mention.empty())
        throw Error("It speaks of memory, first on " + m_mention +
                    ", but has no series of amounts beside epochs, steps or times.");
    if (m_sawJson)
        throw Error("It is JSON, but none of its keys is named as memory. " + std::string(howToLog));
    throw Error("It is text, but neither a model nor a log that states memory. " + std::string(howToLog));
}

} // namespace layerscope
