// Cells and tables as JSON. The keys are a contract, which docs/json.md lists.
#pragma once

#include "core/report/formats/finding.h"
#include "core/report/formats/report.h"
#include "core/report/tables/table.h"

#include <nlohmann/json.hpp>

namespace layerscope {

template <typename Value>
Json orNull(const std::optional<Value>& value) {
    return value ? Json(*value) : Json();
}
/// Null for "".
Json orNull(std::string_view text);

Json cellJson(const Cell& cell);
/// An array with an object for each row.
Json tableJson(const Table& table);
Json findingsJson(const Findings& findings);

} // namespace layerscope
