// A forecast for all cards.
#pragma once

#include "core/model/run.h"
#include "core/report/tables/table.h"

#include <map>

namespace layerscope {

/// All of it is the user's. Layerscope knows no prices.
struct Prices {
    /// By the card's name, in any one currency.
    std::map<std::string, double> hourly;
    std::int64_t samplesInEpoch = 1'000'000;
};

// The job is all epochs of training, or else one. These two are unset for a card that does not fit.

std::optional<double> jobHours(const Run& run, const CardForecast& card, const Prices& prices);
/// For all of its GPUs.
std::optional<double> jobCost(const Run& run, const CardForecast& card, const Prices& prices);
/// "The job is 6 epochs of 1,000,000 samples."
std::string jobText(const Run& run, const Prices& prices);
/// Whether the job's length comes from the prices' samples in an epoch, and not from a script's own loop.
bool goesBySamples(const Run& run);
/// With no currency; a dash if unset.
std::string moneyText(const std::optional<double>& money);

/// A row for each card. It reads from `run`, which must outlive it.
Table cardsTable(const Run& run, const Prices& prices);
/// What the table is of, and what it leaves out.
std::string cardsCaption(const Run& run);

} // namespace layerscope
