// Tells by content what kind of log a stream of bytes is, and hands its lines to the right reader.
#pragma once

#include "core/imports/logs/lines/indented_json.h"
#include "core/imports/logs/lines/line_splitter.h"
#include "core/imports/logs/series/loss_watch.h"
#include "core/imports/logs/source_filter.h"
#include "core/imports/logs/text/free_form_log.h"
#include "core/imports/logs/text/memory_reports.h"
#include "core/imports/logs/text/text_log.h"

namespace layerscope {

class LogParser {
public:
    explicit LogParser(const LogOptions& options)
        : m_options(options), m_text(options), m_table(options), m_freeForm(options), m_reports(options) {}

    void feed(std::string_view utf8);
    /// What has been fed so far; more may follow. Throws LogQuestion or Error, neither of which names the file.
    Log result() const;

private:
    void read(const Line& line);
    void readHeldLines();
    void readLogLine(const Line& line);
    bool readText(const Line& line);
    void lookForTable(const Line& line);
    bool readJson(const Line& line);
    bool readJsonObjects(std::string_view text, const Line& line);
    bool readHeader(std::string_view text);
    bool readFirstRow(const Line& line);
    void useColumns(const std::vector<std::string>& names, char separator);
    void readCsvLine(const Line& line);
    void readCsvRow(const Line& line);
    [[noreturn]] void refuseOpenQuote() const;
    std::optional<Log> firstFound() const;
    std::optional<Log> ownMemory() const;
    Log reportsOrOwnMemory(Log reports) const;
    [[noreturn]] void explainAbsence() const;

    LogOptions m_options;
    LineSplitter m_lines;
    TextLog m_text;
    TableLog m_table;
    FreeFormLog m_freeForm;
    MemoryReports m_reports;
    SourceFilter m_source;
    LossWatch m_loss;
    IndentedJson m_indented;
    /// Of the CSV table, once its header is found.
    char m_separator = 0;
    /// For each field of a CSV row, its column in m_table.
    std::vector<std::optional<std::size_t>> m_columnOfField;
    /// The names of the first table that lacked memory or a position.
    std::vector<std::string> m_otherColumns;
    bool m_isTrainerState = false;
    bool m_sawJson = false;
    /// The first line that speaks of memory and was not understood, as "line N: 'TEXT'".
    std::string m_mention;
    std::int64_t m_unknownLines = 0;
    /// The lines so far of a record that has a line break between quotes, and the number of the first.
    std::string m_openRecord;
    std::int64_t m_openLineNumber = 0;
    /// Reused from line to line.
    std::vector<std::string_view> m_cells;
    std::vector<TableLog::Field> m_fields;
};

} // namespace layerscope
