// Forecasts a language model behind a server such as vLLM.
#pragma once

#include "core/model/recording/operator_log.h"

namespace layerscope {

/// `operatorLog` is of one sequence that fills the context, with plain weights. Throws Error if the model cannot be
/// served so.
Forecast servingForecast(const Model& model, const OperatorLog& operatorLog, const RunSettings& settings);

/// How many tokens a second so many sequences get together.
double tokensPerSecond(std::int64_t sequences, const Duration& decode);

} // namespace layerscope
