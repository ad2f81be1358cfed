#include "core/analysis/memory/history.h"

#include "core/analysis/memory/growth.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {
namespace {

bool seriesContinues(const MemorySeries& earlier, const MemorySeries& later, bool sameBytes) {
    if (later.name != earlier.name || later.xUnit != earlier.xUnit || later.points.size() < earlier.points.size())
        return false;
    for (std::size_t i = 0; i < earlier.points.size(); ++i) {
        const MemoryPoint& before = earlier.points[i];
        const MemoryPoint& after = later.points[i];
        // The last epoch may have been unfinished, and its peak may have risen since.
        const bool agrees = i + 1 == earlier.points.size() ? after.bytes >= before.bytes : after.bytes == before.bytes;
        if (after.x != before.x || (sameBytes && !agrees))
            return false;
    }
    return true;
}

} // namespace

MemoryHistory trainingHistory(const Conditions& conditions, const std::vector<Epoch>& epochs) {
    MemoryHistory history{
        .source = conditions.training.value_or(TrainingSetup()).data, .device = conditions.device.id, .epochs = epochs};
    const auto addSeries = [&](MemorySeries series) {
        const auto figure = epochFigureOf(series);
        for (const auto& epoch : epochs) {
            if (const auto bytes = epoch.*figure)
                series.points.push_back({static_cast<double>(epoch.number), *bytes});
        }
        if (conditions.device.memoryBytes > 0)
            series.capacityBytes = conditions.device.memoryBytes;
        if (!series.points.empty())
            history.series.push_back(std::move(series));
    };
    addSeries({"peak_allocated_bytes", Measures::PeakAllocated, Reset::EachEpoch});
    addSeries({"peak_reserved_bytes", Measures::PeakReserved, Reset::EachEpoch});
    addSeries({"held_bytes", Measures::CurrentAllocated, Reset::NotAPeak});
    assessGrowth(history);
    return history;
}

std::string endingText(Ending ending, std::int64_t finished, int planned) {
    if (finished >= planned)
        return {};
    const char* how = ending == Ending::Stopped       ? "was stopped"
                      : ending == Ending::Failed      ? "failed"
                      : ending == Ending::OutOfMemory ? "ran out of memory"
                                                      : "had not ended when this was last saved,";
    return fmt::format("Training {} in epoch {} of {}. {}", how, finished + 1, planned,
                       finished == 0   ? "No epoch had finished."
                       : finished == 1 ? "The finished epoch is kept."
                                       : fmt::format("The {} finished epochs are kept.", finished));
}

bool continues(const MemoryHistory& earlier, const MemoryHistory& later, bool sameBytes) {
    return std::all_of(earlier.series.begin(), earlier.series.end(), [&](const MemorySeries& before) {
        return std::any_of(later.series.begin(), later.series.end(),
                           [&](const MemorySeries& after) { return seriesContinues(before, after, sameBytes); });
    });
}

} // namespace layerscope
