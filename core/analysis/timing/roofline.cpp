#include "core/analysis/timing/roofline.h"

#include "core/analysis/timing/schedule.h"

#include <algorithm>

namespace layerscope {
namespace {

/// About what eager PyTorch takes to launch an operator. Work that needs less than that is bound by it.
constexpr double launchSeconds = 10e-6;

/// The type of its products.
DType workingType(const Run& run) {
    if (run.trace)
        return run.trace->precision.value_or(DType::Float32);
    const MixedPrecision mixed = run.training() ? run.training()->settings.mixedPrecision : run.settings.autocast;
    return mixed == MixedPrecision::Off        ? run.execution.value_or(Execution()).conditions.precision
           : mixed == MixedPrecision::BFloat16 ? DType::BFloat16
                                               : DType::Float16;
}

/// All of a measured operator's time goes to the one thing that would take longest at the card's limits.
TimeEstimate measuredEstimate(const Row& use, const Roof& roof) {
    TimeEstimate estimate;
    if (!use.time || !use.costs || !use.costs->hasTraffic)
        return estimate;
    const std::array seconds{static_cast<double>(use.costs->flops) / roof.flopsPerSecond,
                             static_cast<double>(use.costs->readBytes + use.costs->writtenBytes) / roof.bytesPerSecond,
                             launchSeconds * static_cast<double>(use.calls.value_or(1))};
    estimate.byBound.at(std::max_element(seconds.begin(), seconds.end()) - seconds.begin()) = use.time->milliseconds;
    return estimate;
}

void addMeasuredBounds(Run& run, const Roof& roof) {
    IndexedList<RowIndex, TimeEstimate> own(run.layers.size());
    IndexedList<RowIndex, TimeEstimate> ofOperators(run.operators.size());
    for (Row& use : run.operators) {
        if (!use.layer || !use.parent)
            continue;
        const TimeEstimate estimate = measuredEstimate(use, roof);
        own[use.layer] += estimate;
        use.bound = estimate.bound();
        run.operators[use.parent].bound = (ofOperators[use.parent] += estimate).bound();
    }
    for (Row& row : run.flatLayers)
        row.bound = row.layer ? own[row.layer].bound() : std::nullopt;
    for (std::size_t place = run.layers.size(); place-- > 0;) {
        run.layers[place].bound = own[place].bound();
        if (const RowIndex parent = run.layers[place].parent)
            own[parent] += own[place];
    }
}

} // namespace

std::optional<double> intensityOf(const Row& row) {
    const Costs costs = row.costs.value_or(Costs());
    const auto bytes = static_cast<double>(costs.readBytes + costs.writtenBytes);
    return costs.hasTraffic && costs.flops > 0 && bytes > 0 ? std::optional(static_cast<double>(costs.flops) / bytes)
                                                            : std::nullopt;
}

std::optional<double> flopsPerSecondOf(const Row& row) {
    if (!row.time || row.time->milliseconds <= 0 || !row.costs || !row.costs->hasArithmetic || row.costs->flops == 0)
        return std::nullopt;
    return 1000 * static_cast<double>(row.costs->flops) / row.time->milliseconds;
}

void addRoof(Run& run, const Card& card) {
    if (run.layers.empty() || !run.layers[topRow].time)
        return;
    const Tf32 tf32 = run.settings.tf32 ? Tf32::Always : Tf32::Convolutions;
    // In float32 the peak depends on whether most of the work is cuDNN's.
    const Family family = run.layers[topRow].family;
    const bool isCudnns = family == Family::Convolution || family == Family::Recurrent;
    const double peak =
        peakRateOf(card, isCudnns ? KernelKind::Convolution : KernelKind::Product, workingType(run), tf32);
    const Roof& roof = run.roof.emplace(Roof{card.name, peak, 1e9 * card.datasheet.value().gigabytesPerSecond});
    for (RowTree* table : {&run.layers, &run.flatLayers, &run.operators}) {
        for (Row& row : *table) {
            if (const auto rate = flopsPerSecondOf(row))
                row.peakPercent = 100 * *rate / roof.flopsPerSecond;
        }
    }
    if (run.origin != Origin::Forecast)
        addMeasuredBounds(run, roof);
}

} // namespace layerscope
