#include "core/model/run.h"

#include <algorithm>

namespace layerscope {

RunKind Run::kind() const {
    if (!origin)
        return RunKind::Index;
    switch (*origin) {
    case Origin::Log:
        return RunKind::Log;
    case Origin::Trace:
        return RunKind::Trace;
    case Origin::Snapshot:
        return RunKind::Snapshot;
    case Origin::Recorded:
        return RunKind::Script;
    case Origin::Forecast:
        return settings.serving() ? RunKind::Serving : RunKind::Forecast;
    default:
        return settings.as<TrainTask>()    ? RunKind::Training
               : settings.as<VerifyTask>() ? RunKind::Values
               : settings.as<TuneTask>()   ? RunKind::Tuning
                                           : RunKind::Profile;
    }
}

std::optional<Duration> Run::passTime() const {
    if (!trace)
        return latency();
    const Row& whole = layers.at(topRow);
    return Duration{whole.time.value_or(Duration()).milliseconds +
                    whole.backward.value_or(BackwardCosts()).time.value_or(Duration()).milliseconds};
}

bool Run::usesBFloat16() const {
    return settings.mixedPrecision() == MixedPrecision::BFloat16 ||
           (execution && execution->conditions.precision == DType::BFloat16);
}

std::optional<std::int64_t> Run::peakBytes() const {
    if (kind() == RunKind::Values) // its operators are the reference's
        return std::nullopt;
    if (snapshot)
        return snapshot->peakRequestedBytes;
    if (forecast)
        return forecast->peaks.allocatedBytes;

    if (history) {
        auto highest = history->highestBytes();
        // Without epochs no series is that of the fullest rank.
        for (std::size_t rank = 0; script && script->epochs.empty() && rank < script->ranks.size(); ++rank)
            highest = std::max(highest, script->ranks[rank].whole.fullest().peakAllocated);
        return highest;
    }
    const auto& costs = layers.at(0).costs;
    return costs && costs->peakBytes > 0 ? std::optional(costs->peakBytes) : std::nullopt;
}

std::shared_ptr<const Run> renamed(Run run, std::string name) {
    run.label.name = std::move(name);
    return std::make_shared<const Run>(std::move(run));
}

RowIndex Run::layerAt(std::string_view path) const {
    const auto found = std::find_if(layers.begin(), layers.end(), [&](const Row& row) { return row.path == path; });
    return found == layers.end() ? RowIndex() : found->layer;
}

} // namespace layerscope
