// Which changes suit a model and a device, and why the others cannot help.
#pragma once

#include "core/model/layers/model.h"
#include "core/model/recording/tune_trials.h"
#include "core/model/tuning.h"

namespace layerscope {

struct Prospect {
    Recipe recipe;
    /// "" if it is worth a trial.
    std::string whySkipped;
};

/// Each has one change, and the likeliest is first. One that has nothing to work on in this model is not among them.
std::vector<Prospect> prospectsOf(const Model& model, const Conditions& conditions, const TuneFacts& facts);

/// Such changes exclude each other, and cost accuracy. All others should give the same values but for rounding.
bool lowersPrecision(Speeding change);

/// Unset if they exclude each other.
std::optional<Recipe> combined(Recipe one, const Recipe& other);

} // namespace layerscope
