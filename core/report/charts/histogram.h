// How the values of one tensor are spread.
#pragma once

#include "core/model/tensors/tensor_statistics.h"
#include "core/report/charts/chart.h"

namespace layerscope {

/// Of the tensor at `path` in `file`. Empty if it has no finite values.
Chart histogramChart(const TensorStatistics& statistics, const std::string& file, const std::string& path);

} // namespace layerscope
