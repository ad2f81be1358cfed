#include "core/imports/logs/lines/csv_record.h"

#include "core/base/text.h"

#include <csv.h>

namespace layerscope {
namespace {

/// Its buffer is reused from record to record.
struct CsvParser : csv_parser {
    CsvParser() : csv_parser() { csv_init(this, 0); }
    ~CsvParser() { csv_free(this); }
    CsvParser(const CsvParser&) = delete;
    CsvParser& operator=(const CsvParser&) = delete;
};

struct CsvOutput {
    std::vector<std::string>& fields;
    std::size_t count = 0;
    bool ended = false;
};

void takeField(void* text, std::size_t size, void* output) {
    auto& [fields, count, ended] = *static_cast<CsvOutput*>(output);
    if (count == fields.size())
        fields.emplace_back();
    fields[count++] = trimmed({static_cast<const char*>(text), size});
}

void takeEnd(int /*terminator*/, void* output) {
    static_cast<CsvOutput*>(output)->ended = true;
}

} // namespace

bool splitCsvRecord(std::string_view text, char separator, std::vector<std::string_view>& fields) {
    fields.clear();
    // Nearly every line of a log has no quote, and libcsv, which copies each byte, takes twice as long over it.
    if (text.find('"') == std::string_view::npos) {
        for (std::size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
            end = std::min(text.find(separator, start), text.size());
            std::string_view field = text.substr(start, end - start);
            const bool padded = !field.empty() && (field.front() <= ' ' || field.back() <= ' ');
            fields.push_back(padded ? trimmed(field) : field);
        }
        return true;
    }
    static thread_local CsvParser parser;
    static thread_local std::vector<std::string> unquoted;
    CsvOutput output{unquoted};
    csv_set_delim(&parser, static_cast<unsigned char>(separator));
    csv_parse(&parser, text.data(), text.size(), takeField, takeEnd, &output);
    csv_parse(&parser, "\n", 1, takeField, takeEnd, &output);
    csv_fini(&parser, nullptr, nullptr, nullptr);
    fields.assign(unquoted.begin(), unquoted.begin() + static_cast<std::ptrdiff_t>(output.count));
    return output.ended;
}

} // namespace layerscope
