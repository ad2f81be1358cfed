// Which card to choose, of those that a forecast has a row for.
#pragma once

#include "core/report/sections/cards.h"

namespace layerscope {

struct CardPick {
    /// "smallest", "fastest" or "cheapest", as in the JSON.
    std::string_view key;
    /// "Smallest that fits".
    std::string_view title;
    std::string card;
    /// Its memory or its time, and the hours and the cost of the job.
    std::string figures;
};

/// In that order, as far as times and prices are known. Empty if no card fits.
std::vector<CardPick> recommendedCards(const Run& run, const Prices& prices);

/// Why several cards are as fast as the fastest; "" if none is.
std::string tieText(const Run& run);

} // namespace layerscope
