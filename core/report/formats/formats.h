// The formats in which a report can be written. To add one, declare its writer here and give it a row.
#pragma once

#include "core/report/formats/report.h"

#include <array>

namespace layerscope {

std::string writeText(const Report& report);
std::string writeCsv(const Report& report);
std::string writeJson(const Report& report);
std::string writeMarkdown(const Report& report);
std::string writeHtml(const Report& report);
std::string writeNotebook(const Report& report);

struct Format {
    /// The value of --format.
    std::string_view name;
    /// The extensions of --output that choose it, with spaces between them.
    std::string_view extensions;
    std::string (*write)(const Report&);
    /// It has every row, so --depth does not apply.
    bool isForPrograms = false;
};

/// The first is the default.
inline constexpr auto reportFormats = std::to_array<Format>({
    {"table", "txt", writeText},
    {"csv", "csv", writeCsv, true},
    {"json", "json", writeJson, true},
    {"markdown", "md markdown", writeMarkdown},
    {"html", "html htm", writeHtml},
    {"notebook", "", writeNotebook},
});

/// Throws std::out_of_range for a name that no format has.
const Format& formatNamed(std::string_view name);
/// Null for an extension that no format has.
const Format* formatWithExtension(std::string_view extension);

} // namespace layerscope
