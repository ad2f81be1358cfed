// Splits one record of CSV into its fields.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace layerscope {

/// Fills `fields`, trimmed and without their quotes. They point into `text`, or into a buffer that lasts until this
/// thread's next call. Returns false if the text ends inside quotes, so that the record goes on in the next line; the
/// last field is then missing.
bool splitCsvRecord(std::string_view text, char separator, std::vector<std::string_view>& fields);

} // namespace layerscope
