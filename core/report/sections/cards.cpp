#include "core/report/sections/cards.h"

#include "core/base/units.h"
#include "core/report/sections/forecast.h"

#include <fmt/format.h>

namespace layerscope {
namespace {

std::string moneyText(const std::optional<double>& money) {
    if (!money)
        return std::string(unknownText);
    return *money >= 0.1 ? fmt::format("{:.2f}", *money) : fmt::format("{:.2g}", *money);
}

} // namespace

Table cardsTable(const Run& run, const Prices& prices) {
    ListTable table(run.forecast.value().cards);
    table.add("card", "Card", Unit::Text, &CardForecast::name);
    table.add("capacity_bytes", "Memory", Unit::Bytes, &CardForecast::bytes);
    table.add(
        "fits", "Fits", Unit::Number, [](auto& it) { return cellOf(it.fits); },
        [](auto& it) { return it.fits ? displayText(*it.fits, Unit::Text) : "no bfloat16"; });
    table.add("largest_batch", "Largest batch", Unit::Number, [](auto& it) { return cellOf(it.largestBatch); });

    const auto addTime = [&](std::string_view key, std::string_view title, Unit unit, auto figure) {
        table.add(key, title, unit, [figure](auto& it) { return it.time ? Cell(figure(*it.time)) : Cell(); });
    };
    addTime("latency_ms", "Time (forecast)", Unit::Milliseconds, [](auto& it) { return it.milliseconds; });
    addTime("latency_low_ms", "Low", Unit::Milliseconds, [](auto& it) { return it.range.value_or(Interval()).low; });
    addTime("latency_high_ms", "High", Unit::Milliseconds, [](auto& it) { return it.range.value_or(Interval()).high; });
    addTime("samples_per_second", "Samples/s", Unit::Rate, [&run](auto& it) { return forecastRate(run, it); });
    table.add(
        "calibrated", "Based on", Unit::Number, [](auto& it) { return it.time ? Cell(it.calibrated) : Cell(); },
        [](auto& it) {
            return std::string(!it.time ? unknownText : it.calibrated ? "measurements" : "datasheet only");
        });

    const auto hourly = [prices](const CardForecast& card) {
        const auto found = prices.hourly.find(card.name);
        return found == prices.hourly.end() ? std::nullopt : std::optional(found->second);
    };
    const auto perEpoch = [&run, hourly, samples = static_cast<double>(prices.samplesInEpoch)](
                              const CardForecast& card) -> std::optional<double> {
        constexpr double secondsInHour = 3600;
        if (!hourly(card) || !card.time || card.fits != true)
            return std::nullopt;
        return samples / forecastRate(run, *card.time) / secondsInHour * *hourly(card);
    };
    const auto addMoney = [&](std::string_view key, std::string_view title, auto money) {
        table.add(
            key, title, Unit::Number, [money](auto& it) { return cellOf(money(it)); },
            [money](auto& it) { return moneyText(money(it)); });
    };
    addMoney("price_per_hour", "Price/hour", hourly);
    addMoney("epoch_cost", "Cost/epoch", perEpoch);
    return table;
}

std::string cardsCaption(const Run& run) {
    const Forecast& forecast = run.forecast.value();
    if (forecast.serving)
        return fmt::format("Serving {} at once, each of {} tokens. The largest batch is how many sequences fit, the "
                           "time is a forecast for one more token each, and a sample is a token.",
                           groupedText(forecast.peaks.batch), groupedText(forecast.serving->contextTokens));
    return fmt::format("{} at batch {}. Times are forecasts for eager PyTorch, without loading data, and a measurement "
                       "would probably lie between low and high.{}{}",
                       run.training() ? "A training step" : "Inference", groupedText(forecast.peaks.batch),
                       forecast.batchNote.empty() ? "" : " ", forecast.batchNote);
}

} // namespace layerscope
