// The reports of a file's values: all of them, those of one tensor, and the check for NaN and Inf.
#pragma once

#include "core/model/layers/file_contents.h"
#include "core/model/layers/model.h"
#include "core/model/tensors/tensor_statistics.h"
#include "core/report/formats/report.h"

namespace layerscope {

std::vector<NamedValue> statisticsLines(const TensorStatistics& statistics);
/// "3 NaN, 1 Inf".
std::string faultText(const WeightCheck::Fault& fault);
/// The outcome in a sentence or two.
std::string checkText(const WeightCheck& check);

// These read from the model, which must have its contents and must outlive them.
Report valuesReport(const Model& model);
Report tensorReport(const std::string& path, const StoredTensor& tensor, const TensorStatistics& statistics);
Report checkReport(const Model& model, const WeightCheck& check);

} // namespace layerscope
