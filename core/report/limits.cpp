#include "core/report/limits.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/report/compare/comparison_summary.h"
#include "core/report/compare/model_changes.h"
#include "core/report/run_json.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

struct LimitedFigure {
    double value = 0;
    /// Half of its interquartile range.
    double noise = 0;
};

bool isOfTime(const std::string& key) {
    return isOneOf(key, "latency_ms time_ms samples_per_second");
}

Unit unitOfKey(const std::string& key) {
    return key.ends_with("_bytes")             ? Unit::Bytes
           : key.ends_with("_ms")              ? Unit::Milliseconds
           : isOneOf(key, "flops macs params") ? Unit::Count
                                               : Unit::Rate;
}

LimitedFigure figureOf(const Run& run, const std::string& key, const std::string& label) {
    const auto time = run.passTime();
    if (isOfTime(key) && !time)
        throw Error(fmt::format(
            "{} has no {}, because it was not timed. Profile it with --save, and compare the saved runs.", label, key));
    if (isOfTime(key) && time && !time->spread && !time->range)
        throw Error(label + " was timed only once, so no limit can be judged beyond its noise.");
    const Json figures = runJson(run, {});
    const Json value = time && key.ends_with("_ms") && isOfTime(key) ? Json(time->milliseconds)
                       : key == "peak_bytes" && run.peakBytes()      ? Json(run.peakBytes().value_or(0))
                                                                     : figures.value(key, Json());
    if (!value.is_number())
        throw Error(fmt::format("{} has no figure called {}, so no limit can be set on it. A limit takes a number of "
                                "the JSON, such as flops, params, peak_bytes or latency_ms.",
                                label, key));
    const double number = value.get<double>();
    return {number, time && isOfTime(key) ? number * time->spread.value_or(0) / time->milliseconds / 2 : 0};
}

std::string limitText(const Limit& limit) {
    return fmt::format("{}{}%", limit.isOnFall ? "\u2212" : "+", std::abs(limit.percent));
}

} // namespace

Limit parseLimit(const std::string& text) {
    const std::size_t equals = std::min(text.find('='), text.size());
    std::string_view amount = trimmed(std::string_view(text).substr(std::min(equals + 1, text.size())));
    const bool isOnFall = amount.starts_with('-');
    const bool hasSign = isOnFall || amount.starts_with('+');
    const auto percent = amount.ends_with('%')
                             ? parseReal(trimmed(amount.substr(hasSign ? 1 : 0, amount.size() - (hasSign ? 2 : 1))))
                             : std::nullopt;
    const std::string key(trimmed(std::string_view(text).substr(0, equals)));
    if (key.empty() || !percent || !std::isfinite(*percent) || *percent < 0)
        throw Error("'" + text + "' is no limit. Write a key and a percentage, such as flops=+5%.");
    return {key, isOnFall ? -*percent : *percent, isOnFall};
}

std::vector<LimitCheck> checkLimits(const Comparison& comparison, const std::vector<Limit>& limits) {
    const auto labels = runLabels(comparison.runs);
    std::vector<LimitCheck> checks;
    for (const Limit& limit : limits) {
        const LimitedFigure before = figureOf(*comparison.runs[0], limit.key, labels[0]);
        for (std::size_t run = 1; run < labels.size(); ++run) {
            const LimitedFigure after = figureOf(*comparison.runs[run], limit.key, labels[run]);
            if (isOfTime(limit.key) && !comparison.likeness[run].comparesWhole())
                throw Error(mismatchNote(comparison, run));
            const double beyond =
                (after.value - before.value - before.value * limit.percent / 100) * (limit.isOnFall ? -1 : 1);
            const bool isExceeded = beyond > before.noise + after.noise + 1e-12 * std::abs(before.value);
            checks.push_back({limit, labels[run], unitOfKey(limit.key), before.value, after.value, isExceeded,
                              !isExceeded && beyond > 0 && isOfTime(limit.key)});
        }
    }
    return checks;
}

Table limitsTable(const std::vector<LimitCheck>& checks) {
    ListTable table(checks);
    table.add("key", "Figure", Unit::Text, [](const LimitCheck& it) { return it.limit.key; });
    table.add("run", "Run", Unit::Text, &LimitCheck::run);
    table.add("before", "Baseline", Unit::Number, &LimitCheck::before,
              [](const LimitCheck& it) { return quantityText(it.before, it.unit); });
    table.add("after", "Now", Unit::Number, &LimitCheck::after,
              [](const LimitCheck& it) { return quantityText(it.after, it.unit); });
    table.add(
        "change_percent", "Change", Unit::Percent,
        [](const LimitCheck& it) { return it.before == 0 ? Cell() : Cell(100 * (it.after - it.before) / it.before); },
        [](const LimitCheck& it) { return percentChangeText(it.before, it.after); });
    table.add(
        "limit_percent", "Limit", Unit::Percent, [](const LimitCheck& it) { return it.limit.percent; },
        [](const LimitCheck& it) { return limitText(it.limit); });
    table.add(
        "exceeded", "Result", Unit::Text, [](const LimitCheck& it) { return Cell(it.isExceeded); },
        [](const LimitCheck& it) {
            return it.isExceeded ? "EXCEEDED" : it.isWithinNoise ? "within the noise" : "holds";
        });
    return table;
}

Findings limitFindings(const std::vector<LimitCheck>& checks) {
    Findings found;
    for (const LimitCheck& check : checks) {
        if (check.isExceeded)
            found.push_back(
                {"limit exceeded", Severity::Problem,
                 fmt::format("{} is {} in {}, and its limit is {}.", check.limit.key,
                             percentChangeText(check.before, check.after), check.run, limitText(check.limit))});
    }
    if (found.empty() && !checks.empty())
        found.push_back({"limits hold", Severity::Info, checks.size() == 1 ? "The limit holds." : "All limits hold."});
    return found;
}

} // namespace layerscope
