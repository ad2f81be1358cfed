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

/// A row for each card. It reads from `run`, which must outlive it.
Table cardsTable(const Run& run, const Prices& prices);
/// What the table is of, and what it leaves out.
std::string cardsCaption(const Run& run);

} // namespace layerscope
