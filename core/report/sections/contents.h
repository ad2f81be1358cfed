// What a file holds besides its layers.
#pragma once

#include "core/model/layers/file_contents.h"
#include "core/model/layers/model.h"
#include "core/report/formats/report.h"

namespace layerscope {

struct ByteShare {
    std::string_view key;
    std::string_view title;
    std::int64_t ByteShares::*bytes;
};

const std::vector<ByteShare>& byteShares();

/// "state dict · zip archive from torch.save · archive 3, pickle protocol 2 · 97.8 MiB". `model.contents` must be set.
std::string formatText(const Model& model);

/// The format, the bytes, the imports, and the first values outside the models and the optimizer.
Sections contentsSections(const Model& model, const Wording& wording);
void addContents(Json& report, const Model& model);

/// The places of all values, each followed by those of its children.
std::vector<int> inTreeOrder(const FileContents& contents);
/// The path, type and text of the values at these places. It reads from `contents`, which must outlive it.
Table valuesTable(const FileContents& contents, std::vector<int> places);

} // namespace layerscope
