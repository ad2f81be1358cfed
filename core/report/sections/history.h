// Memory over epochs, steps or time, and within one step.
#pragma once

#include "core/model/run.h"
#include "core/report/formats/report.h"

namespace layerscope {

/// A row for each epoch; for a log with no epochs, one for each step or time. A series that matches no field of Epoch
/// gets an extra column at the end.
Table historyTable(const MemoryHistory& history);
Headline growthHeadline(const MemoryHistory& history);
void addHistory(Json& report, const MemoryHistory& history);

/// How fast its memory grows, as in "977 KiB a step"; "" if no leak has been seen.
std::string leakRateText(const Run& run);
/// Whether it was watched for long enough, and its memory stayed level.
bool isKnownNotToLeak(const Run& run);

/// "peak allocated, reset each epoch".
std::string seriesText(const MemorySeries& series);

/// "the backward pass of layer1.0.conv1 (convolution_backward)".
std::string momentText(const Run& run, const StepMoment& moment);

} // namespace layerscope
