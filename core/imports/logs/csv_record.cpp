#include "core/imports/logs/csv_record.h"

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

bool splitCsvRecord(std::string_view text, char separator, std::vector<std::string>& fields) {
    static thread_local CsvParser parser;
    CsvOutput output{fields};
    csv_set_delim(&parser, static_cast<unsigned char>(separator));
    csv_parse(&parser, text.data(), text.size(), takeField, takeEnd, &output);
    csv_parse(&parser, "\n", 1, takeField, takeEnd, &output);
    csv_fini(&parser, nullptr, nullptr, nullptr);
    fields.resize(output.count);
    return output.ended || trimmed(text).empty();
}

} // namespace layerscope
