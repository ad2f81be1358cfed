// Finds the weights and constants of an exported program, in any of the layouts that PyTorch has used.
#pragma once

#include "core/formats/io/archive.h"
#include "core/model/layers/file_contents.h"

#include <nlohmann/json_fwd.hpp>

#include <set>

namespace layerscope {

/// The entries of an exported program.
struct ExportLayout {
    std::string graph;
    /// A config in JSON from PyTorch 2.9 on, and before that what torch.save wrote. They may be absent.
    std::string weights;
    std::string constants;
    std::string examples;
};

/// Throws Error if the archive holds no graph.
ExportLayout exportLayout(const Archive& archive);

/// By dotted name.
std::unordered_map<std::string, StoredTensor> readPayloads(const Archive& archive, const ExportLayout& layout);

/// The Python names in the archive's pickles, which torch.export.load would import.
std::set<std::string> exportImports(const Archive& archive, const ExportLayout& layout);

/// From a "tensor_meta", without a storage.
StoredTensor parseTensorMeta(const nlohmann::json& meta);
/// A size as it was in the example.
std::int64_t exampleSize(const nlohmann::json& size);

} // namespace layerscope
