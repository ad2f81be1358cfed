// Fits the constants, and prints their errors on what was left out: fit_cards DATASHEETS MEASUREMENTS FITTED_OUT
//
// fit.py writes the measurements. Families of models are left out a fifth at a time, and cards one at a time.
#include "core/analysis/timing/fitting.h"
#include "core/base/text.h"
#include "core/protocol/value_fields.h"
#include "tests/cards/samples.h"

#include <fstream>
#include <iostream>

using namespace layerscope;
using nlohmann::json;

namespace {

constexpr std::size_t foldCount = 5;

using Choice = std::function<bool(const Sample&)>;

/// Within a group the families take turns, in the order of their names.
void assignFolds(Samples& samples) {
    std::map<std::string, std::set<std::string>> families;
    const auto setOf = [](const Sample& it) { return it.group == "training" ? "image" : it.group; };
    for (const Sample& sample : samples)
        families[setOf(sample)].insert(sample.family);
    for (Sample& sample : samples) {
        const auto& all = families[setOf(sample)];
        sample.fold = std::distance(all.begin(), all.find(sample.family)) % foldCount;
    }
}

Observations chosen(const Samples& samples, const Choice& choice) {
    Observations observations;
    for (const Sample& sample : samples) {
        if (choice(sample))
            observations.push_back(&sample.observation);
    }
    return observations;
}

/// Tunes each card, and returns the tuning of any other.
CardTuning fitCards(const Samples& samples, const Choice& choice, std::vector<Card>& cards) {
    const CardTuning general{namedConstants(fitAnyCard(chosen(samples, choice)))};
    for (std::size_t card = 0; card < cards.size(); ++card) {
        const auto own = chosen(samples, [&](const Sample& it) { return it.observation.card == card && choice(it); });
        cards[card].tuning = fitOneCard(own, general);
    }
    return general;
}

void leaveOutFamilies(Samples& samples, std::vector<Card> cards) {
    for (std::size_t fold = 0; fold < foldCount; ++fold) {
        fitCards(
            samples, [&](const Sample& it) { return it.fold != fold; }, cards);
        for (Sample& sample : samples) {
            const Card& card = cards[sample.observation.card];
            if (sample.fold == fold)
                sample.withoutFamily = ratioOf(sample, card, measuredConstantsOf(card.tuning));
        }
    }
}

void leaveOutCards(Samples& samples, std::vector<Card> cards) {
    for (std::size_t card = 0; card < cards.size(); ++card) {
        const auto isOther = [&](const Sample& it) { return it.observation.card != card; };
        if (std::all_of(samples.begin(), samples.end(), isOther))
            continue;
        cards[card].tuning = {namedConstants(fitAnyCard(chosen(samples, isOther)))};
        for (Sample& sample : samples) {
            if (!isOther(sample))
                sample.withoutCard = ratioOf(sample, cards[card], measuredConstantsOf(cards[card].tuning));
        }
    }
}

std::vector<double> ratiosOf(const Samples& samples, double Sample::*ratio, const Choice& choice) {
    std::vector<double> ratios;
    for (const Sample& sample : samples) {
        if (choice(sample))
            ratios.push_back(sample.*ratio);
    }
    return ratios;
}

/// It holds 88% of these, so that it holds 80% of others with some certainty.
Interval rangeOf(const std::vector<double>& ratios) {
    const auto rounded = [](double factor) { return std::round(100 * factor) / 100; };
    return {rounded(quantile(ratios, 0.06)), rounded(quantile(ratios, 0.94))};
}

Margins marginsOf(const Samples& samples, double Sample::*ratio) {
    return {rangeOf(ratiosOf(samples, ratio, &Sample::isModel)),
            rangeOf(ratiosOf(samples, ratio, std::not_fn(&Sample::isModel)))};
}

/// In percent of the measurement. A row's range is made from the other folds alone.
json errorsOf(const Samples& samples, double Sample::*ratio, const Choice& choice) {
    std::vector<double> errors;
    double inside = 0;
    for (std::size_t fold = 0; fold < foldCount; ++fold) {
        const bool ofModels = std::find_if(samples.begin(), samples.end(), choice)->isModel();
        const Interval range = rangeOf(
            ratiosOf(samples, ratio, [&](const Sample& it) { return it.fold != fold && it.isModel() == ofModels; }));
        for (const double each :
             ratiosOf(samples, ratio, [&](const Sample& it) { return it.fold == fold && choice(it); })) {
            errors.push_back(100 * std::abs(1 / each - 1));
            inside += each >= range.low && each <= range.high ? 100 : 0;
        }
    }
    const auto count = static_cast<double>(errors.size());
    return {{"rows", errors.size()},
            {"median", quantile(errors, 0.5)},
            {"mean", std::accumulate(errors.begin(), errors.end(), 0.0) / count},
            {"p90", quantile(errors, 0.9)},
            {"inside_range", inside / count}};
}

json reportOn(const Samples& samples, const std::vector<Card>& cards) {
    json report;
    for (const std::string group : {"image", "transformers", "training", "operators"}) {
        const auto isOfGroup = [&](const Sample& it) { return it.group == group; };
        report["family_left_out"][group] = errorsOf(samples, &Sample::withoutFamily, isOfGroup);
        report["card_left_out"][group] = errorsOf(samples, &Sample::withoutCard, isOfGroup);
    }
    report["family_left_out"]["models"] = errorsOf(samples, &Sample::withoutFamily, &Sample::isModel);
    report["card_left_out"]["models"] = errorsOf(samples, &Sample::withoutCard, &Sample::isModel);
    std::multimap<double, const Sample*, std::greater<>> worst;
    for (const Sample& sample : samples) {
        const auto isAlike = [&](const Sample& it) {
            return it.observation.card == sample.observation.card && it.isModel();
        };
        if (!sample.isModel())
            continue;
        worst.emplace(std::abs(1 / sample.withoutFamily - 1), &sample);
        if (json& ofCard = report["by_card"][cards[sample.observation.card].name]; ofCard.is_null())
            ofCard = {{"family_left_out", errorsOf(samples, &Sample::withoutFamily, isAlike)["median"]},
                      {"card_left_out", errorsOf(samples, &Sample::withoutCard, isAlike)["median"]}};
    }
    std::set<std::string> listed;
    for (const auto& [error, sample] : worst) {
        if (listed.size() < 10 && listed.insert(sample->family).second)
            report["worst"].push_back({sample->name, sample->group, cards[sample->observation.card].name,
                                       std::round(100 / sample->withoutFamily - 100)});
    }
    return report;
}

json fittedJson(const Samples& samples, std::vector<Card> cards) {
    CardTuning general = fitCards(
        samples, [](const Sample& /*any*/) { return true; }, cards);
    general.whereMeasured = marginsOf(samples, &Sample::withoutFamily);
    general.elsewhere = marginsOf(samples, &Sample::withoutCard);
    json fitted{{"any_card", toJson(general)}};
    for (const Card& card : cards) {
        if (card.isCalibrated())
            fitted["cards"][card.name] = {{"own", card.tuning.own}, {"measured", card.tuning.measured}};
    }
    return fitted;
}

} // namespace

int main(int argc, char** argv) try {
    const std::vector<std::string> arguments(argv, argv + argc);
    std::vector<Card> cards;
    fromJson(json::parse(std::ifstream(arguments.at(1))), cards);
    Samples samples = readSamples(arguments.at(2), cards);
    assignFolds(samples);
    leaveOutFamilies(samples, cards);
    leaveOutCards(samples, cards);
    std::ofstream(arguments.at(3)) << fittedJson(samples, cards).dump(0) << '\n';
    std::cout << reportOn(samples, cards).dump() << '\n';
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
