// The published times that fit.py has gathered, each with the work that was timed.
#pragma once

#include "core/analysis/timing/fitting.h"
#include "core/analysis/timing/workload.h"

#include <deque>
#include <memory>
#include <string>
#include <vector>

namespace layerscope {

struct Sample {
    std::string group;
    std::string family;
    std::string name;
    std::shared_ptr<const Workload> workload;
    Observation observation;
    std::size_t fold = 0;
    /// Measurement over forecast, with its family left out of the fit, and with its card left out.
    double withoutFamily = 1;
    double withoutCard = 1;

    bool isModel() const { return group != "operators"; }
};

using Samples = std::deque<Sample>;

/// Throws Error if one was measured on none of these cards.
Samples readSamples(const std::string& file, const std::vector<Card>& cards);

/// The measurement over its forecast. A model's forecast is the product's own, with the time of launching.
/// `constants` are the card's measuredConstantsOf(), which take long to look up for each of many operators.
double ratioOf(const Sample& sample, const Card& card, const Constants& constants);

double quantile(std::vector<double> values, double share);

} // namespace layerscope
