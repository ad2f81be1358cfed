#include "core/report/sections/cards.h"

#include "core/analysis/forecast/script_forecast.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/sections/forecast.h"

#include <fmt/format.h>

namespace layerscope {
namespace {

constexpr double secondsInHour = 3600;

int epochsOfJob(const Run& run) {
    const auto training = run.settings.training();
    return training ? training->epochs : 1;
}

/// Several GPUs share the samples in training. In serving they work on the same ones, and its rate is that of them all.
int gpusOf(const Run& run) {
    return run.settings.serving() ? run.settings.serving()->gpus
                                  : run.settings.training().value_or(TrainSettings()).gpus;
}

std::optional<std::int64_t> stepsOfScript(const Run& run) {
    return run.scriptForecast() ? stepsOfJob(run.scriptForecast()->loop, run.settings.training()) : std::nullopt;
}

std::optional<double> rateOn(const Run& run, const CardForecast& card) {
    const auto milliseconds = card.stepMilliseconds();
    return milliseconds ? std::optional(forecastRate(run, {*milliseconds})) : std::nullopt;
}

std::optional<double> hourlyPrice(const CardForecast& card, const Prices& prices) {
    const auto found = prices.hourly.find(card.name);
    return found == prices.hourly.end() ? std::nullopt : std::optional(found->second);
}

} // namespace

std::string moneyText(const std::optional<double>& money) {
    if (!money)
        return std::string(unknownText);
    return *money >= 0.1 ? fmt::format("{:.2f}", *money) : fmt::format("{:.2g}", *money);
}

std::optional<double> jobHours(const Run& run, const CardForecast& card, const Prices& prices) {
    if (!card.time || card.fits != true)
        return std::nullopt;
    if (const auto steps = stepsOfScript(run))
        return static_cast<double>(*steps) * card.stepMilliseconds().value_or(0) / 1000 / secondsInHour;
    const double rate = rateOn(run, card).value_or(0) * (run.settings.serving() ? 1 : gpusOf(run));
    return static_cast<double>(prices.samplesInEpoch) * epochsOfJob(run) / rate / secondsInHour;
}

std::optional<double> jobCost(const Run& run, const CardForecast& card, const Prices& prices) {
    const auto hours = jobHours(run, card, prices);
    const auto hourly = hourlyPrice(card, prices);
    return hours && hourly ? std::optional(*hours * *hourly * gpusOf(run)) : std::nullopt;
}

bool goesBySamples(const Run& run) {
    return !stepsOfScript(run);
}

std::string jobText(const Run& run, const Prices& prices) {
    if (const auto steps = stepsOfScript(run))
        return fmt::format("The job is the script's {} {}{}.", groupedText(*steps), *steps == 1 ? "step" : "steps",
                           epochsOfJob(run) > 1 ? " in " + pluralText(epochsOfJob(run), "epoch") : "");
    return fmt::format(
        "The job is {}{} {}{}.", run.training() ? pluralText(epochsOfJob(run), "epoch") + " of " : "",
        groupedText(prices.samplesInEpoch), run.settings.serving() ? "tokens" : "samples",
        gpusOf(run) > 1 ? fmt::format(" on {} GPUs, without the time that they take to communicate", gpusOf(run)) : "");
}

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
    table.add("samples_per_second", "Samples/s", Unit::Rate, [&run](auto& it) { return cellOf(rateOn(run, it)); });
    table.add(
        "calibrated", "Based on", Unit::Number, [](auto& it) { return it.time ? Cell(it.calibrated) : Cell(); },
        [](auto& it) {
            return std::string(!it.time ? unknownText : it.calibrated ? "measurements" : "datasheet only");
        });

    const auto addMoney = [&](std::string_view key, std::string_view title, auto money) {
        table.add(
            key, title, Unit::Number, [money](auto& it) { return cellOf(money(it)); },
            [money](auto& it) { return moneyText(money(it)); });
    };
    const auto total = [&run, prices](const CardForecast& card) { return jobCost(run, card, prices); };
    addMoney("price_per_hour", "Price/hour", [prices](auto& it) { return hourlyPrice(it, prices); });
    addMoney("epoch_cost", "", [total, epochs = epochsOfJob(run)](auto& it) {
        const auto cost = total(it);
        return cost ? std::optional(*cost / epochs) : std::nullopt;
    });
    table.add(
        "job_hours", "Job time", Unit::Number, [&run, prices](auto& it) { return cellOf(jobHours(run, it, prices)); },
        [&run, prices](auto& it) {
            const auto hours = jobHours(run, it, prices);
            return displayText(hours ? Cell(*hours * secondsInHour) : Cell(), Unit::Seconds);
        });
    addMoney("job_cost", "Job cost", total);
    return table;
}

std::string cardsCaption(const Run& run) {
    const Forecast& forecast = run.forecast.value();
    if (forecast.serving)
        return fmt::format("Serving {} at once, each of {} tokens. The largest batch is how many sequences fit, the "
                           "time is a forecast for one more token each, and a sample is a token.",
                           groupedText(forecast.peaks.batch), groupedText(forecast.serving->contextTokens));
    return fmt::format(
        "{} at batch {}. Times are forecasts for eager PyTorch, without loading data, and a measurement "
        "would probably lie between low and high.{}{}{}{}{}",
        run.training() ? "A training step" : "Inference", groupedText(forecast.peaks.batch), compilingText(run),
        forecast.script && forecast.script->loop.loaderSeconds
            ? " Samples/s and the job allow for the loader, as fast as it is here."
            : "",
        forecast.script && forecast.script->loop.leakBytesPerStep() > 0 ? " The largest batch leaves out the leak."
                                                                        : "",
        forecast.batchNote.empty() ? "" : " ", forecast.batchNote);
}

} // namespace layerscope
