#include "core/report/formats/csv_format.h"

#include "core/report/formats/formats.h"

#include <iomanip>
#include <sstream>

namespace layerscope {
namespace {

std::string csvField(const Cell& cell, char separator) {
    std::string text = rawText(cell);
    if (numberIn(cell))
        return text;
    // A spreadsheet would run such text as a formula; the apostrophe marks it as text.
    if (text.find_first_of("=+-@\t\r") == 0)
        text.insert(0, "'");
    if (text.find_first_of(std::string("\"\r\n;") + separator) == std::string::npos)
        return text;
    return (std::ostringstream() << std::quoted(text, '"', '"')).str();
}

std::string separatedText(const Table& table, char separator, std::string_view lineEnd) {
    std::string text;
    for (std::size_t line = 0; line <= table.rows; ++line) {
        for (const TableColumn& each : table.columns) {
            if (&each != &table.columns.front())
                text += separator;
            text += csvField(line == 0 ? Cell(each.key) : each.cell(line - 1), separator);
        }
        text += lineEnd;
    }
    return text;
}

} // namespace

std::string csvText(const Table& table) {
    return separatedText(forPrograms(table), ',', "\r\n");
}

std::string tsvText(const Table& table) {
    return separatedText(forPrograms(table), '\t', "\n");
}

std::string writeCsv(const Report& report) {
    return csvText(report.table());
}

} // namespace layerscope
