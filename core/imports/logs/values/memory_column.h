// What the name of a table's column says about it.
#pragma once

#include "core/model/recording/memory.h"

namespace layerscope {

enum class ColumnRole {
    Other,
    Epoch,
    Step,
    Time,
    /// Which of several GPUs a row is about.
    Gpu,
    /// MMCV's "train" or "val".
    Mode,
    Memory,
    Capacity,
    DeviceName,
    Seconds,
    Speed,
    Loss,
};

struct ColumnMeaning {
    ColumnRole role = ColumnRole::Other;
    /// For memory and capacity: the unit in its name, or "".
    std::string unit;
    Measures measures = Measures::Unknown;
    Reset reset = Reset::Unknown;
    /// The tool that writes a memory column of exactly this name; "" if the name only suggests memory.
    std::string_view tool;
    /// Of several columns with one role, only those with the lowest rank are used.
    int rank = 0;
    /// For a time, the seconds in its unit.
    double scale = 1;
    /// It is what is free of a GPU's memory, and `measures` is of the rest.
    bool isFree = false;
    bool isOfHost = false;
};

/// The tool of a column that has no name, and values in MiB.
constexpr std::string_view headerlessTool = "nvidia-smi, headerless";

/// With `valuesHaveUnit`, a name such as "reserved" is enough for memory.
ColumnMeaning columnMeaning(std::string_view name, bool valuesHaveUnit = false);
/// Of the key "memory" in the JSON logs of MMCV and MMEngine.
ColumnMeaning openMmLabMemory(bool isMmcv);
/// Of the key "memory(GiB)" in the logs of ms-swift.
ColumnMeaning swiftMemory();
/// The name of a figure that a tool writes under two: "gb_free" for "train_gb_free". Any other name stays as it is.
std::string_view usualName(std::string_view name);
/// Weights & Biases has percentages under names that sound like sizes.
bool isPercentOfWandB(std::string_view name);
/// For a column that the user says is memory, whatever its name.
ColumnMeaning memoryMeaning(std::string_view name);

} // namespace layerscope
