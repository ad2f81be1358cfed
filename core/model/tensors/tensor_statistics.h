// What the values of saved tensors are like.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace layerscope {

struct TensorStatistics {
    std::int64_t count = 0;
    std::int64_t zeros = 0;
    std::int64_t nans = 0;
    std::int64_t infinities = 0;
    /// Of the finite values; unset if there are none.
    std::optional<double> min;
    std::optional<double> max;
    std::optional<double> mean;
    /// Equal bins from min to max.
    std::vector<std::int64_t> histogram;
    /// What the figures are of, where that is not plainly the values.
    std::string note;
};

struct WeightCheck {
    struct Fault {
        /// Index in FileContents::values.
        int value = 0;
        std::int64_t nans = 0;
        std::int64_t infinities = 0;
    };

    std::int64_t checked = 0;
    /// Those whose values are not in the file, or are of a type that we cannot decode.
    std::int64_t skipped = 0;
    std::vector<Fault> faults;
};

} // namespace layerscope
