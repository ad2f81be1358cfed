// The options of a forecast for fine-tuning and serving.
#pragma once

#include "core/model/settings/run_settings.h"

namespace CLI {
class App;
}

namespace layerscope::cli {

struct LanguageFlags {
    Lora lora;
    ServeSettings serving;
    int accumulation = 1;
    std::string shard;
};

/// After the options of training, and --inference.
void addLanguageOptions(CLI::App& command, LanguageFlags& flags, RunSettings& settings);

/// Puts what was given into the task. Throws Error for options that do not go together.
void applyLanguageOptions(const CLI::App& command, const LanguageFlags& flags, ForecastTask& task);

} // namespace layerscope::cli
