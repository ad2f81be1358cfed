// A table as RFC 4180 CSV, and as tab-separated text for the clipboard.
#pragma once

#include "core/report/tables/table.h"

namespace layerscope {

std::string csvText(const Table& table);
std::string tsvText(const Table& table);

} // namespace layerscope
