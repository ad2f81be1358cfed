// A run's headline figures, and its conditions in words.
#pragma once

#include "core/report/columns.h"

namespace layerscope {

struct Headline {
    std::string label;
    Cell value;
    Unit unit;
    std::string meaning;
};

/// The same figures for every run, unknown where it has not got that far.
std::vector<Headline> headlines(const Run& run);

/// "CPU: AMD EPYC, 24.0 GiB", or "GPU: unavailable (CPU-only build)".
std::string deviceText(const Device& device);
/// "TorchScript (traced) · measured on AMD EPYC, 2 threads · float32 · input 1x3x224x224".
std::string conditionsText(const Run& run);

std::string_view deviceKindName(DeviceKind kind);
std::string_view inputSourceName(InputSource source);

} // namespace layerscope
