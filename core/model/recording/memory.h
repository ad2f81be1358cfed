// Memory over the epochs of a training run or a log, and within one training step.
#pragma once

#include "core/base/names.h"
#include "core/model/tensors/indices.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace layerscope {

/// Whatever is unset is unknown.
struct Epoch {
    std::int64_t number = 0;
    std::optional<std::int64_t> peakAllocatedBytes;
    std::optional<std::int64_t> peakReservedBytes;
    /// Still allocated at its end.
    std::optional<std::int64_t> heldBytes;
    std::optional<double> seconds;
    std::optional<double> batchesPerSecond;
    std::optional<double> meanLoss;
    /// Other averages that a log gives, by name.
    std::vector<std::pair<std::string, double>> averages;
};

enum class Measures {
    Unknown,
    PeakAllocated,
    PeakReserved,
    CurrentAllocated,
    CurrentReserved,
    WholeDevice,
    /// A peak, where the log does not say whether of allocated or reserved memory.
    Peak,
    /// The resident memory of a process on the CPU.
    PeakProcess,
    CurrentProcess,
};

constexpr auto namesOf(Measures /*measures*/) {
    return std::to_array<EnumName>({{"unknown"},
                                    {"peak allocated"},
                                    {"peak reserved"},
                                    {"current allocated"},
                                    {"current reserved"},
                                    {"whole device"},
                                    {"peak"},
                                    {"peak process"},
                                    {"current process"}});
}

/// When a peak starts again from zero.
enum class Reset { Unknown, NotAPeak, EachEpoch, EachLine, EachStep, Never };

constexpr auto namesOf(Reset /*reset*/) {
    return std::to_array<EnumName>(
        {{"unknown"}, {"not a peak"}, {"each epoch"}, {"each line"}, {"each step"}, {"never"}});
}

/// A sample is a row of a table that has no other position.
enum class XUnit { Epoch, Step, Second, Sample };

constexpr auto namesOf(XUnit /*unit*/) {
    return std::to_array<EnumName>({{"epoch", "Epoch"}, {"step", "Step"}, {"second", "Time"}, {"sample", "Sample"}});
}

struct MemoryPoint {
    double x = 0;
    std::int64_t bytes = 0;
};

struct MemorySeries {
    std::string name;
    Measures measures = Measures::Unknown;
    Reset reset = Reset::Unknown;
    XUnit xUnit = XUnit::Epoch;
    /// In order of x, with the largest value at each.
    std::vector<MemoryPoint> points;
    /// Of its device, where that is known. One log can have several.
    std::optional<std::int64_t> capacityBytes;
};

enum class Trend {
    /// Too few points to tell.
    TooShort,
    Level,
    /// What rises is a peak that is, or may be, never reset.
    CannotTell,
    Growing,
};

constexpr auto namesOf(Trend /*trend*/) {
    return std::to_array<EnumName>({{"too short"}, {"level"}, {"cannot tell"}, {"growing"}});
}

/// A steady rise of a series.
struct Growth {
    /// Index in MemoryHistory::series.
    std::size_t series = 0;
    /// For each unit of its x.
    double bytesPerX = 0;
    /// The x at which memory would be full, where the capacity is known.
    std::optional<double> fullAt;
    /// The x at which it began, if the series was level for long before.
    std::optional<double> fromX;
};

struct MemoryHistory {
    /// The log's format, or where a training run's batches came from.
    std::string source;
    /// "" where a log does not say.
    std::string device;
    /// What the user may choose as a log's memory. It is not saved, since choosing reads the log again.
    std::vector<std::string> columns;
    std::vector<Epoch> epochs;
    /// The most telling one first.
    std::vector<MemorySeries> series;
    Trend trend = Trend::TooShort;
    /// Set if the trend is Growing.
    std::optional<Growth> growth;
    /// Where and why a training run ended early; "" if it did not.
    std::string ending;

    /// The points of its first series.
    std::size_t length() const { return series.empty() ? 0 : series[0].points.size(); }
    /// The highest point of the first series.
    std::optional<std::int64_t> highestBytes() const;
    std::optional<std::int64_t> capacityBytes() const {
        return series.empty() ? std::nullopt : series[0].capacityBytes;
    }
};

enum class Phase { Forward, Backward, Optimizer };

constexpr auto namesOf(Phase /*phase*/) {
    return std::to_array<EnumName>({{"forward"}, {"backward"}, {"optimizer"}});
}

/// What is in memory at the peak of one operator of a training step.
struct StepMoment {
    Phase phase = Phase::Forward;
    /// In Run::layers; none in the loss and in the optimizer.
    RowIndex layer;
    std::string operatorName;
    std::int64_t weights = 0;
    std::int64_t gradients = 0;
    std::int64_t optimizerState = 0;
    /// Includes the model's inputs.
    std::int64_t savedActivations = 0;
    std::int64_t temporaries = 0;

    std::int64_t total() const { return weights + gradients + optimizerState + savedActivations + temporaries; }
};

/// One of the parts that a StepMoment is made of.
struct MemoryPart {
    std::string_view key;
    std::string_view title;
    std::int64_t StepMoment::*bytes;
};

/// From the bottom of the stack to its top.
const std::vector<MemoryPart>& memoryParts();
/// The moment with the highest total, the first if several tie; null if there are no moments.
const StepMoment* peakOf(const std::vector<StepMoment>& moments);

/// The member of Epoch that corresponds to this series; null if none does.
std::optional<std::int64_t> Epoch::*epochFigureOf(const MemorySeries& series);
bool isPeak(Measures measures);

} // namespace layerscope
