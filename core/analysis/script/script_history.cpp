#include "core/analysis/script/script_history.h"

#include "core/analysis/memory/growth.h"
#include "core/analysis/script/leaks.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {
namespace {

using collected::HostMemory;
using Figure = std::optional<std::int64_t> MemoryReading::*;

/// A process's memory creeps up by this much without any cause in the script.
constexpr std::int64_t processNoiseBytes = std::int64_t{32} << 20;

Epoch epochOf(const Period& period, const std::vector<std::string>& optimizers) {
    const MemoryReading memory = period.fullest();
    const double seconds = period.seconds.total();
    Epoch epoch{period.number, memory.peakAllocated, memory.peakReserved, memory.held, seconds};
    if (seconds > 0)
        epoch.batchesPerSecond = static_cast<double>(period.batches > 0 ? period.batches : period.steps) / seconds;
    epoch.meanLoss = period.meanLoss();
    for (std::size_t place = 0; optimizers.size() > 1 && period.stepsWithLoss > 0 && place < period.losses.size();
         ++place)
        epoch.averages.emplace_back(fmt::format("loss of optimizer {}", place + 1),
                                    period.losses[place] / static_cast<double>(period.stepsWithLoss));
    return epoch;
}

class SeriesMaker {
public:
    SeriesMaker(const Script& script, const std::vector<Tallies>& tallies, MemoryHistory& history)
        : m_script(script), m_tallies(tallies), m_history(history), m_device(script.shown()->devices.at(0)) {}

    void addAll(XUnit unit) {
        const std::vector<Period>& shown = unit == XUnit::Epoch ? m_script.epochs : m_script.steps;
        const bool onHost = m_device.kind == DeviceKind::Cpu;
        const Measures peak = onHost ? Measures::PeakProcess : Measures::PeakAllocated;
        const Reset reset = unit == XUnit::Epoch ? Reset::EachEpoch : Reset::EachStep;
        const bool isSeveral = m_script.ranks.size() > 1 || m_script.shown()->devices.size() > 1;
        if (!isSeveral || unit == XUnit::Epoch)
            add({isSeveral ? "the fullest" : "peak_allocated_bytes", peak, reset, unit}, shown,
                &MemoryReading::peakAllocated);
        for (std::size_t rank = 0; isSeveral && rank < m_script.ranks.size(); ++rank) {
            const auto& devices = m_script.ranks[rank].devices;
            for (std::size_t device = 0; device < devices.size(); ++device) {
                const std::string name = m_script.ranks.size() == 1 ? devices[device].id
                                         : devices.size() == 1      ? m_script.rankName(rank)
                                                               : m_script.rankName(rank) + ", " + devices[device].id;
                add({name, peak, reset, unit}, unit == XUnit::Epoch ? m_tallies[rank].epochs : m_tallies[rank].steps,
                    &MemoryReading::peakAllocated, device);
            }
        }
        add({"peak_reserved_bytes", Measures::PeakReserved, reset, unit}, shown, &MemoryReading::peakReserved);
        add({"held_bytes", onHost ? Measures::CurrentProcess : Measures::CurrentAllocated, Reset::NotAPeak, unit},
            shown, &MemoryReading::held);
        if (unit == XUnit::Epoch)
            add({"validation", peak, reset, unit}, m_script.validations, &MemoryReading::peakAllocated);
    }

private:
    /// Without a `device`, of the fullest.
    void add(MemorySeries series, const std::vector<Period>& periods, Figure figure,
             std::optional<std::size_t> device = std::nullopt) {
        for (const Period& period : periods) {
            const MemoryReading reading = !device                          ? period.fullest()
                                          : *device < period.memory.size() ? period.memory[*device]
                                                                           : MemoryReading();
            const auto x = static_cast<double>(period.number + (series.xUnit == XUnit::Step ? period.steps - 1 : 0));
            const auto bytes = reading.*figure;
            if (bytes && x > 0 && !series.points.empty() && series.points.back().x == x)
                series.points.back().bytes = std::max(series.points.back().bytes, *bytes);
            else if (bytes && x > 0)
                series.points.push_back({x, *bytes});
        }
        if (m_device.memoryBytes > 0)
            series.capacityBytes = m_device.memoryBytes;
        if (!series.points.empty())
            m_history.series.push_back(std::move(series));
    }

    const Script& m_script;
    const std::vector<Tallies>& m_tallies;
    MemoryHistory& m_history;
    const Device& m_device;
};

/// Sets the trend from what is held between steps. A peak also follows the size of each batch.
void assessHeldMemory(MemoryHistory& history) {
    const auto isHeld = [](const MemorySeries& it) { return it.xUnit == XUnit::Step && it.name == "held_bytes"; };
    const auto held = std::find_if(history.series.begin(), history.series.end(), isHeld);
    if (held == history.series.end())
        return;
    MemoryHistory alone{.series = {*held}};
    assessGrowth(alone);
    history.trend = alone.trend;
    history.growth = alone.growth;
    if (!history.growth)
        return;
    Growth& growth = *history.growth;
    growth.series = held - history.series.begin();
    // It is the peak that reaches the limit, and that lies above what is held.
    const std::int64_t peak = history.series[0].points.back().bytes;
    if (growth.fullAt && peak > held->points.back().bytes) {
        growth.fullAt = std::max(
            held->points.back().x + 1,
            std::floor(*growth.fullAt - static_cast<double>(peak - held->points.back().bytes) / growth.bytesPerX));
    }
}

/// The least that is in use of a rise in the process's memory since that step. Freed tensors leave holes in the heap,
/// which stay resident: so a healthy script's memory wanders by many times the size of its activations.
std::int64_t riseInUse(std::int64_t rise, std::int64_t sinceStep, std::span<const HostMemory> host) {
    const HostMemory* first = nullptr;
    const HostMemory* last = nullptr;
    for (const HostMemory& each : host) {
        if (each.heapBytes < 0 || each.freeHeapBytes < 0)
            continue;
        first = !first || each.step <= sinceStep ? &each : first;
        last = &each;
    }
    // Python's small objects are not on that heap, so a rise that the holes cannot hold is in use too.
    return last && rise > 0 ? std::max(last->heapBytes - first->heapBytes, rise - last->freeHeapBytes) : rise;
}

/// Says what memory rises for, when no line was seen to leak. If that is harmless, the trend is level.
std::optional<Notice> explainRise(const Script& script, std::span<const HostMemory> host, MemoryHistory& history) {
    const Period& early = script.steps[script.steps.size() / 5];
    const Period& late = script.steps.back();
    const MemoryReading before = early.fullest();
    const MemoryReading after = late.fullest();
    const std::int64_t rise = after.held.value_or(0) - before.held.value_or(0);
    const bool onHost = script.shown()->devices.at(0).kind == DeviceKind::Cpu;
    const auto byElements = [](const Period& a, const Period& b) { return a.elements < b.elements; };
    const auto half = script.steps.begin() + std::ssize(script.steps) / 2;
    const std::int64_t earlyElements = std::max_element(script.steps.begin(), half, byElements)->elements;
    const std::int64_t lateElements = std::max_element(half, script.steps.end(), byElements)->elements;
    const bool batchesGrow = earlyElements > 0 && lateElements > earlyElements + earlyElements / 5;
    const std::int64_t noise = std::max(processNoiseBytes, before.held.value_or(0) / 20);
    const bool risesSteadily =
        history.growth && history.growth->bytesPerX >= leastLeakBytes && !batchesGrow && (!onHost || rise > noise);

    if (risesSteadily && (!onHost || riseInUse(rise, early.number, host) > noise)) {
        return Notice{NoticeCode::Growth,
                      fmt::format("Held memory grows by {} a step, but no line was seen to keep its tensors. {}",
                                  bytesText(history.growth->bytesPerX),
                                  onHost ? "It may be Python objects, NumPy arrays or a cache of limited size."
                                         : "It may be a cache of limited size, or tensors that C++ code keeps.")};
    }
    history.growth.reset();
    history.trend = std::min(history.trend, Trend::Level);
    if (risesSteadily) {
        return Notice{NoticeCode::NoLeak,
                      fmt::format("The process's memory has risen by {}, but the part of it that is in use has not. "
                                  "That is freed memory which the C library keeps, and no leak.",
                                  bytesText(rise))};
    }
    if (batchesGrow && after.peakAllocated > before.peakAllocated) {
        return Notice{NoticeCode::NoLeak,
                      fmt::format("Memory rises with the batches, whose largest grew from {} to {} elements. No line "
                                  "was seen to keep its tensors, so that is no leak.",
                                  groupedText(earlyElements), groupedText(lateElements))};
    }
    if (const std::int64_t cached = after.peakReserved.value_or(0) - before.peakReserved.value_or(0);
        before.peakReserved && cached > std::max(rise, std::int64_t{0}) + *before.peakReserved / 5) {
        return Notice{NoticeCode::NoLeak,
                      fmt::format("Reserved memory has risen by {} while held memory has not. That is the allocator's "
                                  "cache, which batches of varying size fill, and no leak.",
                                  bytesText(cached))};
    }
    return std::nullopt;
}

} // namespace

ScriptHistory scriptHistory(const Script& script, const std::vector<Tallies>& tallies,
                            std::span<const HostMemory> host) {
    ScriptHistory made{{.source = script.title()}};
    if (!script.shown() || script.shown()->devices.empty())
        return made;
    MemoryHistory& history = made.history;
    history.device = script.shown()->devices[0].id;
    for (const Period& epoch : script.epochs)
        history.epochs.push_back(epochOf(epoch, script.optimizers));
    SeriesMaker series(script, tallies, history);
    for (const XUnit unit :
         {script.hasEpochs() ? XUnit::Epoch : XUnit::Step, script.hasEpochs() ? XUnit::Step : XUnit::Epoch})
        series.addAll(unit);

    assessHeldMemory(history);
    if (script.leaks.empty() && script.steps.size() > 1) {
        if (auto notice = explainRise(script, host, history))
            made.notices.push_back(std::move(*notice));
    }
    return made;
}

} // namespace layerscope
