#include "core/analysis/timing/calibration.h"

#include "core/analysis/timing/fitting.h"
#include "core/analysis/timing/workload.h"
#include "core/base/error.h"

#include <algorithm>

namespace layerscope {
namespace {

/// A shorter time may be that of its launch.
constexpr double leastMilliseconds = 0.05;
constexpr std::size_t leastCases = 12;

Datasheet bestRatesOf(const std::vector<TimedCase>& cases, bool hasTf32) {
    constexpr double usualShare = 0.8; // of a datasheet's rate, that the best kernels reach
    Datasheet sheet{.source = "The best rates that Calibrate measured, over 0.8"};
    for (const auto& [kernels, milliseconds] : cases) {
        const Kernel& kernel = kernels.front();
        const auto raise = [&, seconds = milliseconds / 1000](double& rate, double work) {
            rate = std::max(rate, work / seconds / usualShare);
        };
        if (kernel.kind == KernelKind::Product)
            raise(kernel.isHalf() ? sheet.halfTeraflops : sheet.float32Teraflops, kernel.flops / 1e12);
        if (kernel.kind == KernelKind::ElementWise)
            raise(sheet.gigabytesPerSecond, kernel.bytes / 1e9);
    }
    sheet.tf32Teraflops = hasTf32 ? sheet.halfTeraflops / 2 : 0;
    return sheet;
}

} // namespace

std::vector<TimedCase> timedCases(const Run& measured, const OperatorLog& onShapes) {
    std::map<std::string, Kernels> byLayer;
    for (const Launch& launch : workloadOf(onShapes)) {
        const CallIndex call = onShapes.operations[launch.operation].call;
        Kernels& kernels = byLayer[call ? onShapes.calls.at(call).path : ""];
        kernels.insert(kernels.end(), launch.kernels.begin(), launch.kernels.end());
    }
    std::vector<TimedCase> cases;
    for (const Row& row : measured.layers) {
        if (row.path.ends_with(".timed") && row.time && !byLayer[row.path].empty())
            cases.push_back({byLayer[row.path], row.time->milliseconds});
    }
    return cases;
}

Card calibrated(Card card, const CardTuning& general, std::vector<TimedCase> cases) {
    std::erase_if(cases, [](const TimedCase& it) { return it.milliseconds < leastMilliseconds; });
    if (!card.hasSpeed())
        card.datasheet = bestRatesOf(cases, card.computeCapability >= 8);
    if (cases.size() < leastCases || !card.hasSpeed())
        throw Error(
            "Too few operators ran long enough on this device to calibrate it. Free its memory, and try again.");
    std::vector<Observation> observations;
    observations.reserve(cases.size());
    Observations all;
    for (const auto& [kernels, milliseconds] : cases)
        all.push_back(&observations.emplace_back(kernels, card, Tf32::Convolutions, milliseconds));
    card.tuning = fitOneCard(all, general);
    // A few single operators tell less of a whole model than measurements of whole models do.
    card.tuning.whereMeasured.whole = general.whereMeasured.layer;
    return card;
}

} // namespace layerscope
