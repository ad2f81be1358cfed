// Reads one graph of an exported program from its JSON.
#pragma once

#include "core/formats/io/helper_notes.h"
#include "core/formats/pt2/exported_program.h"

#include <nlohmann/json_fwd.hpp>

namespace layerscope {

ExportGraph parseExportGraph(const nlohmann::json& graph, const HelperNotes& notes);
/// From the number that the export format uses, which differs from LibTorch's own.
DType exportDType(std::int64_t number);

} // namespace layerscope
