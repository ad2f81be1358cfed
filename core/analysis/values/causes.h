// Says which operator of a harmful layer is at fault, and why.
#pragma once

#include "core/analysis/values/tolerance.h"
#include "core/model/recording/value_trials.h"
#include "core/model/values.h"

namespace layerscope {

/// From a trial that has inspected the layer.
Culprit culpritIn(const SurveyedLayer& layer, const ValueAnswer& inspection, const Candidate& candidate);

/// For a model whose output is not finite even in float32.
Culprit culpritOfReference(const Birth& birth);

} // namespace layerscope
