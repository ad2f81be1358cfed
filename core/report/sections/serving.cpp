#include "core/report/sections/serving.h"

#include "core/analysis/serving/serving.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/sections/forecast.h"
#include "core/report/tables/table.h"

#include <fmt/format.h>

namespace layerscope {
namespace {

/// Its ends change places, since a longer time is a lower rate.
std::string tokenRateText(std::int64_t sequences, const Duration& decode) {
    const Interval range = decode.range.value_or(Interval());
    const auto rate = [&](double milliseconds) { return rateText(tokensPerSecond(sequences, {milliseconds})); };
    return fmt::format("{} ({} to {})", rate(decode.milliseconds), rate(range.high), rate(range.low));
}

} // namespace

std::vector<ServingFigure> servingFigures(const Run& run) {
    const Serving& serving = run.forecast.value().serving.value();
    const std::int64_t batch = run.forecast.value().peaks.batch;
    const std::string each = run.settings.serving().value().gpus > 1 ? " on each GPU" : "";
    std::vector<ServingFigure> figures;
    const auto add = [&](std::string_view key, std::string title, std::int64_t value, Unit unit, bool isKnown) {
        figures.push_back({key, std::move(title), isKnown ? Cell(value) : Cell(),
                           !isKnown              ? ""
                           : unit == Unit::Bytes ? displayText(value, unit)
                                                 : groupedText(value)});
    };
    const auto addRate = [&](std::string_view key, std::string title, std::int64_t count,
                             const std::optional<Duration>& time) {
        figures.push_back({key, std::move(title), time ? Cell(tokensPerSecond(count, *time)) : Cell(),
                           time ? tokenRateText(count, *time) : ""});
    };
    const bool hasCard = run.card().has_value();
    add("weight_bytes", "Weights" + each, serving.weightBytes, Unit::Bytes, true);
    add("kv_bytes_per_token", "Cache for a token" + each, serving.bytesPerToken, Unit::Bytes, true);
    add("kv_bytes_per_sequence", "Cache for a sequence" + each, serving.bytesPerSequence, Unit::Bytes, true);
    add("kv_bytes", "Room for the cache" + each, serving.cacheBytes, Unit::Bytes, hasCard);
    add("kv_tokens", "Tokens of cache", serving.cacheTokens, Unit::Number, hasCard && serving.bytesPerToken > 0);
    add("sequences", "Sequences at once", serving.sequences, Unit::Number, hasCard);
    figures.push_back({"prefill_ms", "Time to the first token",
                       serving.prefill ? Cell(serving.prefill->milliseconds) : Cell(),
                       serving.prefill ? durationText(serving.prefill) : ""});
    addRate("tokens_per_second", fmt::format("Tokens a second, batch {}", groupedText(batch)), batch, serving.decode);
    addRate("full_tokens_per_second", "Tokens a second, cache full", serving.sequences, serving.fullDecode);
    const auto addIfItHas = [&](std::string_view key, const std::string& title, std::int64_t bytes, bool has) {
        figures.push_back({key, title + each, Cell(bytes), has ? displayText(bytes, Unit::Bytes) : ""});
    };
    addIfItHas("state_bytes", "Recurrent state in a sequence's cache", serving.stateBytes, serving.stateBytes > 0);
    addIfItHas("rotary_bytes", "Rotary tables", serving.rotaryBytes, serving.rotaryBytes > 0);
    addIfItHas("loaded_bytes", "Weights with rotary tables", serving.weightBytes + serving.rotaryBytes,
               serving.rotaryBytes > 0);
    return figures;
}

std::string servingVerdict(const Run& run) {
    const Forecast& forecast = run.forecast.value();
    const Serving& serving = forecast.serving.value();
    const auto sequences = [&](std::int64_t count) {
        return fmt::format("{} sequence{} of {} tokens", groupedText(count), count == 1 ? "" : "s",
                           groupedText(serving.contextTokens));
    };
    const int gpus = run.settings.serving().value().gpus;
    const std::string where = (gpus > 1 ? fmt::format("{} \u00d7 ", gpus) : "") + cardText(run);
    if (!forecast.marginBytes)
        return fmt::format("Serving {} would take {} on each GPU.", sequences(forecast.peaks.batch),
                           bytesText(forecast.peaks.allocatedBytes));
    if (!forecast.peaks.fits)
        return fmt::format("Serving {} does not fit in {}: {} is {} short.", sequences(forecast.peaks.batch), where,
                           gpus > 1 ? "each" : "it", bytesText(-*forecast.marginBytes));
    return fmt::format("Serving fits in {}, with room for {}.", where, sequences(serving.sequences));
}

std::string servingSpeedText(const Run& run) {
    const Serving& serving = run.forecast.value().serving.value();
    if (!serving.prefill || !serving.decode)
        return {};
    return fmt::format(
        "After a prompt that fills the context, the first token would take about {}, and each further one {}.",
        timeText(serving.prefill->milliseconds), timeText(serving.decode->milliseconds));
}

Table servingFiguresTable(const Run& run) {
    std::vector<NamedValue> known;
    for (const ServingFigure& figure : servingFigures(run)) {
        if (!figure.text.empty())
            known.push_back({figure.title, figure.text});
    }
    return namedValues("Serving", "Forecast", std::move(known));
}

Table contextsTable(const Run& run) {
    const Serving& serving = run.forecast.value().serving.value();
    const std::int64_t asked = serving.contextTokens;
    std::vector<ServingPoint> points{{asked, serving.sequences}};
    std::ranges::copy_if(serving.byContext, std::back_inserter(points), [&](auto& it) { return it.tokens != asked; });

    ListTable table(std::move(points));
    table.add("tokens", &ServingPoint::tokens);
    table.addConstant("card", run.card().value_or(Card()).name);
    table.addConstant("gpus", run.settings.serving().value().gpus);
    table.addConstant("origin", textCell(nameOf(Origin::Forecast)));
    for (const ServingFigure& figure : servingFigures(run)) {
        table.add(figure.key, [=](const ServingPoint& it) {
            return it.tokens == asked ? figure.value : figure.key == "sequences" ? Cell(it.sequences) : Cell();
        });
    }
    return table;
}

} // namespace layerscope
