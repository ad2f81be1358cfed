#include "core/model/recording/memory.h"

#include <algorithm>

namespace layerscope {

std::optional<std::int64_t> MemoryHistory::highestBytes() const {
    std::optional<std::int64_t> highest;
    for (std::size_t i = 0; !series.empty() && i < series[0].points.size(); ++i)
        highest = std::max(highest.value_or(0), series[0].points[i].bytes);
    return highest;
}

const std::vector<MemoryPart>& memoryParts() {
    static const std::vector<MemoryPart> parts{
        {"weight_bytes", "Weights", &StepMoment::weights},
        {"optimizer_bytes", "Optimizer state", &StepMoment::optimizerState},
        {"gradient_bytes", "Gradients", &StepMoment::gradients},
        {"saved_bytes", "Saved activations", &StepMoment::savedActivations},
        {"temporary_bytes", "Temporaries", &StepMoment::temporaries},
    };
    return parts;
}

const StepMoment* peakOf(const std::vector<StepMoment>& moments) {
    const auto lower = [](const StepMoment& a, const StepMoment& b) { return a.total() < b.total(); };
    return moments.empty() ? nullptr : &*std::max_element(moments.begin(), moments.end(), lower);
}

std::optional<std::int64_t> Epoch::*epochFigureOf(const MemorySeries& series) {
    if (series.xUnit != XUnit::Epoch)
        return nullptr;
    if (series.measures == Measures::PeakAllocated)
        return &Epoch::peakAllocatedBytes;
    if (series.measures == Measures::PeakReserved)
        return &Epoch::peakReservedBytes;
    return series.name == "held_bytes" ? &Epoch::heldBytes : nullptr;
}

bool isPeak(Measures measures) {
    return measures == Measures::PeakAllocated || measures == Measures::PeakReserved || measures == Measures::Peak ||
           measures == Measures::PeakProcess;
}

} // namespace layerscope
