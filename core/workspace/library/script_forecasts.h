// Forecasts a script from its recording, and says what a script is told of the simulated GPU.
#pragma once

#include "core/model/run.h"

#include <QString>

namespace layerscope {

/// Its command and its folder, if it is the recording or the forecast of a script that has a command.
std::optional<Script> scriptOf(const Run& run);

/// Whether forecastOfScript() takes it: a script's recording that has a sampled step, or a forecast of a script.
bool forecastsAsScript(const Run& run);

/// `asked` gives the cards, and the epochs if it has any training. It may take a while. Throws Error.
std::shared_ptr<const Run> forecastOfScript(const Run& run, const ForecastTask& asked, const RunLabel& label);

/// A script that is started with this variable runs its first steps on the simulated GPU.
constexpr const char* simulationVariable = "LAYERSCOPE_SIMULATION";
/// Its value. `onlyInference` keeps it from waiting for training, and `timeout` is in seconds.
QString simulationRequest(const ForecastTask& asked, bool onlyInference, int timeout);

/// Throws Error, and ends the command, if it has started a Python that has PyTorch but not the simulated GPU. That one
/// would train for real. `recording` is the command's.
void checkIsSimulated(const std::string& recording);
/// Kills whatever the command has started.
void endSimulation(const std::string& recording);

/// What to tell the user before such a script starts.
constexpr const char* simulationWarning =
    "Its first few steps run on a simulated GPU, and then it is ended. It saves no checkpoint, and experiment trackers "
    "are off. The script's other code does run, such as its downloads and its logs.";

} // namespace layerscope
