#include "tests/cards/samples.h"

#include "core/analysis/timing/schedule.h"
#include "core/base/error.h"
#include "core/protocol/messages.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <fstream>

namespace layerscope {
namespace {

std::size_t placeOfCard(const std::vector<Card>& cards, const std::string& driversName) {
    const std::string name = driversName.substr(driversName.starts_with("NVIDIA ")  ? 7
                                                : driversName.starts_with("Tesla ") ? 6
                                                                                    : 0);
    for (std::size_t place = 0; place < cards.size(); ++place) {
        const auto& others = cards[place].otherNames;
        if (cards[place].name == name || std::find(others.begin(), others.end(), name) != others.end())
            return place;
    }
    throw Error("There is no datasheet for " + driversName);
}

void addSamples(const std::string& line, const std::vector<Card>& cards, Samples& samples) {
    const OperatorLog operatorLog = std::get<OperatorLog>(decodeMessage(line).value());
    const auto rows =
        nlohmann::json::parse(line.substr(line.rfind("\"rows\":") + 7, line.size() - line.rfind("\"rows\":") - 8));
    Workload workload = workloadOf(operatorLog);
    if (!rows.at(0).at("has_optimizer"))
        std::erase_if(workload,
                      [&](const Launch& it) { return operatorLog.operations[it.operation].phase == Phase::Optimizer; });
    Kernels kernels;
    for (const Launch& launch : workload)
        kernels.insert(kernels.end(), launch.kernels.begin(), launch.kernels.end());
    const auto shared = std::make_shared<const Workload>(std::move(workload));
    for (const auto& row : rows) {
        const std::size_t card = placeOfCard(cards, row.at("card"));
        // Nothing in the tables was measured with TF32.
        Sample& sample = samples.emplace_back(Sample{row.at("group"), row.at("family"), row.at("name"), shared,
                                                     Observation(kernels, cards[card], Tf32::Never, row.at("ms"))});
        sample.observation.card = card;
        // There are few transformers, and many operators, whose shapes are not all those of real models.
        sample.observation.weight = sample.group == "transformers" ? 3 : sample.isModel() ? 1 : 0.1;
    }
}

} // namespace

Samples readSamples(const std::string& file, const std::vector<Card>& cards) {
    Samples samples;
    std::ifstream measurements(file);
    for (std::string line; std::getline(measurements, line);)
        addSamples(line, cards, samples);
    return samples;
}

double ratioOf(const Sample& sample, const Card& card, const Constants& constants) {
    return sample.observation.milliseconds / (sample.isModel()
                                                  ? scheduleOf(*sample.workload, card, Tf32::Never).whole.milliseconds
                                                  : sample.observation.forecast(constants));
}

double quantile(std::vector<double> values, double share) {
    std::sort(values.begin(), values.end());
    return values.at(static_cast<std::size_t>(std::round(share * static_cast<double>(values.size() - 1))));
}

} // namespace layerscope
