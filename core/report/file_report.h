// What a file holds besides its layers, and what its tensors' values are like: in words, JSON and CSV.
#pragma once

#include "core/model/layers/file_contents.h"
#include "core/model/layers/model.h"
#include "core/model/tensors/tensor_statistics.h"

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
std::string contentsText(const Model& model, const Wording& wording);

/// Every value: its path, its type and its text.
std::string valuesText(const FileContents& contents);
std::string valuesCsv(const FileContents& contents);

/// The values that are no tensor and are outside the models and an optimizer's state: epoch, settings, metrics.
std::vector<int> plainValues(const FileContents& contents);

/// Titles with their figures.
std::vector<std::pair<std::string, std::string>> statisticsLines(const TensorStatistics& statistics);
std::string statisticsJson(const std::string& path, const StoredTensor& tensor, const TensorStatistics& statistics);

/// "3 NaN, 1 Inf".
std::string faultText(const WeightCheck::Fault& fault);
/// The outcome in a sentence or two.
std::string checkText(const WeightCheck& check);
std::string checkJson(const FileContents& contents, const WeightCheck& check);
std::string checkCsv(const FileContents& contents, const WeightCheck& check);

} // namespace layerscope
