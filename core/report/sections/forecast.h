// A forecast in words and tables.
#pragma once

#include "core/model/run.h"
#include "core/report/tables/table.h"

namespace layerscope {

/// A peak that a forecast expects in every epoch.
struct MemoryLevel {
    std::string_view name;
    Measures measures;
    std::int64_t bytes = 0;
    /// As many as were asked for.
    int epochs = 0;
    /// For a script that leaks: by epoch, or by step if it has only one. It ends soon after the card is full.
    std::shared_ptr<const MemorySeries> rising;
};

/// Allocated and reserved; none but for a forecast of training, or of a script.
std::vector<MemoryLevel> forecastLevels(const Run& run);

// Each of the following takes a run that has its forecast.

/// "RTX 4090 (24.0 GiB)" or "8.00 GiB"; "a GPU" without a card.
std::string cardText(const Run& run);

/// "Batch 32 fits in 8.00 GiB, with 1.20 GiB to spare." Without a card, the peaks.
std::string verdictText(const Run& run);

/// "The largest batch that fits is 85", or why that is not known; "" while it is being looked for.
std::string largestBatchText(const Run& run);

/// "A step would take about 120 ms (104 to 139 ms): 267 samples a second."; "" without a time.
std::string speedText(const Run& run);

/// What a script's torch.compile may gain, with a space before it. It is empty if there is none.
std::string compilingText(const Run& run);

struct ForecastPart {
    std::string_view key;
    std::string_view title;
    std::int64_t bytes = 0;
};

/// The parts of the peak as on the Memory page, which add up to the peak allocated; then what is only cached, and the
/// context.
std::vector<ForecastPart> forecastParts(const Run& run);

/// The same as they fill the card, so that what is left of it is the margin: a full card gives back most of the cache.
std::vector<ForecastPart> partsOnCard(const Run& run);

/// Samples a second, if a step or a pass takes this long.
double forecastRate(const Run& run, const Duration& time);

/// The settings of the forecast with that change; unset if an earlier version has saved only its figures.
std::optional<RunSettings> withChange(RunSettings settings, const Alternative& change);

/// With the loader. Unset unless it is of a script whose steps are known, on a card with a speed.
std::optional<double> epochSeconds(const Run& run);

/// For a forecast of training: a row for each epoch that was asked for.
Table forecastEpochsTable(const Run& run);
/// A row for each change, with the memory that it would save.
Table alternativesTable(const Run& run);
/// A row for each combination of changes that would fit, with the time of a step.
Table combinationsTable(const Run& run);
/// For programs: a row for the forecast itself, for each other batch size, and for each change.
Table forecastTable(const Run& run);

} // namespace layerscope
