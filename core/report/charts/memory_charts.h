// Memory through one training step, through a snapshot's history, and against the size of a forecast's work.
#pragma once

#include "core/analysis/memory/snapshot_analysis.h"
#include "core/report/charts/chart.h"

namespace layerscope {

/// Series i is the stack up to part i of memoryParts(). Its items are places in Run::layers.
Chart stepChart(const std::shared_ptr<const Run>& run);

/// `levels` are those of `memory`. It runs along the events, or by their times. Its items are moments.
Chart snapshotChart(const Run& run, const DeviceMemory& memory, MemoryLevels levels, bool byTime = false);

/// Memory against the batch size, or for serving the number of sequences against their length.
Chart fitChart(const Run& run, const Forecast& forecast, Colour colour = Colour::ofSeries(0));

} // namespace layerscope
