// Reads the small pieces of JSON in a trace's events: their texts, and their operators' inputs.
#pragma once

#include "core/model/recording/profiler_trace.h"

namespace layerscope {

/// From between a string's quotes. Text with a bad escape, such as a Windows path, stays as it is.
std::string unescapedJson(std::string_view escaped);

/// From the lists "Input Dims", "Input type" and "Concrete Inputs", of which the last two may be "". Empty if they are
/// not what the profiler writes.
TracedInputs parseTracedInputs(std::string_view dimensions, std::string_view types, std::string_view values);

} // namespace layerscope
