#include "core/report/sections/card_advice.h"

#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {
namespace {

using CardRows = std::vector<const CardForecast*>;

double millisecondsOn(const CardForecast* card) {
    return card->stepMilliseconds().value_or(HUGE_VAL);
}

constexpr double tieTolerance = 1.03;

bool isStarved(const Run& run, const CardForecast* card) {
    const ScriptForecast* script = run.scriptForecast();
    const double loading = script ? 1000 * script->loop.loaderSeconds.value_or(0) * script->loop.accumulation : 0;
    return card->time && millisecondsOn(card) > 1.5 * card->time->milliseconds && loading > millisecondsOn(card) / 3;
}

/// Where the loader sets the pace, a quicker card would only wait longer. So it is the slowest that keeps up.
const CardForecast* fastestOf(const Run& run, const CardRows& cards) {
    const CardForecast* best = cards[0];
    for (const CardForecast* card : isStarved(run, best) ? cards : CardRows()) {
        if (millisecondsOn(card) <= tieTolerance * millisecondsOn(cards[0]) &&
            card->time.value_or(Duration()).milliseconds > best->time.value_or(Duration()).milliseconds)
            best = card;
    }
    return best;
}

/// The fastest first.
CardRows fittingCards(const Run& run) {
    CardRows cards;
    for (const CardForecast& card : run.forecast.value().cards) {
        if (card.fits == true)
            cards.push_back(&card);
    }
    std::ranges::stable_sort(cards, {}, millisecondsOn);
    return cards;
}

std::string unitOfWork(const Run& run) {
    const ScriptForecast* script = run.scriptForecast();
    const std::string unit = run.training()                      ? "a step"
                             : run.settings.serving()            ? "a token"
                             : script && script->loop.passes > 1 ? "a call of generate()"
                                                                 : "a batch";
    return unit + (script && script->loop.loaderSeconds ? " with its loader" : "");
}

CardPick pickOf(std::string_view key, std::string_view title, const CardForecast& card, const Run& run,
                const Prices& prices) {
    std::vector<std::string> figures{bytesText(card.bytes)};
    if (card.time)
        figures.push_back(timeText(millisecondsOn(&card)) + " " + unitOfWork(run));
    if (const auto hours = jobHours(run, card, prices))
        figures.push_back("the job takes " + quantityText(*hours * 3600, Unit::Seconds));
    if (const auto cost = jobCost(run, card, prices))
        figures.back() += " and costs " + moneyText(cost);
    return {key, title, card.name, join(figures, ", ")};
}

} // namespace

std::vector<CardPick> recommendedCards(const Run& run, const Prices& prices) {
    const CardRows cards = fittingCards(run);
    if (cards.empty())
        return {};
    std::vector<CardPick> picks{pickOf("smallest", "Smallest that fits",
                                       **std::ranges::min_element(cards, {}, &CardForecast::bytes), run, prices)};
    if (cards[0]->time)
        picks.push_back(pickOf("fastest", "Fastest", *fastestOf(run, cards), run, prices));
    const auto costOn = [&](const CardForecast* card) { return jobCost(run, *card, prices).value_or(HUGE_VAL); };
    if (const CardForecast* cheapest = *std::ranges::min_element(cards, {}, costOn); costOn(cheapest) < HUGE_VAL)
        picks.push_back(pickOf("cheapest", "Cheapest for the job", *cheapest, run, prices));
    return picks;
}

std::string tieText(const Run& run) {
    const CardRows cards = fittingCards(run);
    const auto tied = std::ranges::count_if(cards, [&](const CardForecast* card) {
        return card->time && millisecondsOn(card) <= tieTolerance * millisecondsOn(cards[0]);
    });
    if (tied < 2)
        return {};
    const std::string start = fmt::format("{} cards tie for the fastest", tied);
    if (isStarved(run, cards[0]))
        return start + ", because the loader sets the pace. A quicker card would only wait longer for its data.";
    if (cards[0]->waitingShare > 0.5)
        return fmt::format(
            "{}, because at batch {} they mostly wait for Python to launch kernels. A larger batch would "
            "tell them apart.",
            start, groupedText(run.forecast.value().peaks.batch));
    return start + (run.settings.serving() ? ", because each token reads all weights, and their memory is equally fast."
                                           : ": they differ by less than 3%, which is within the forecast's error.");
}

} // namespace layerscope
