// A forecast in words, and as text and CSV.
#pragma once

#include "core/model/run.h"
#include "core/report/text_table.h"

namespace layerscope {

/// A peak that a forecast expects in every epoch.
struct MemoryLevel {
    std::string_view name;
    Measures measures;
    std::int64_t bytes = 0;
};

/// Allocated and reserved; none but for a forecast of training.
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

/// A line of titles, and a line for each change.
std::vector<TextLine> alternativeLines(const Run& run);

/// The same for the combinations that would fit, with the time of a step.
std::vector<TextLine> combinationLines(const Run& run);

std::string forecastText(const Run& run);

/// A row for the forecast itself, for each other batch size, and for each change.
std::string forecastCsv(const Run& run);

} // namespace layerscope
