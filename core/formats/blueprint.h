// Models that have no weights yet: timm:NAME, torchvision:NAME, FILE.py:CLASS, and a config.json alone. A module that
// Python lends is named in the same way, as live-module:NAME.
#pragma once

#include "core/model/layers/model.h"

namespace layerscope {

/// How Python is to build one. Exactly one of these is set.
struct Blueprint {
    /// "timm:resnet50".
    std::string architecture;
    /// "/home/me/net.py:Net(depth=2)".
    std::string code;
    /// The path of a configuration from Hugging Face, of transformers, diffusers or timm.
    std::string config;
};

constexpr std::string_view lentPrefix = "live-module:";

/// Whether it has the form of a name or of code, and no file is called so.
bool isModelName(const std::string& text);

bool isModelConfig(const std::string& path);

/// Of what either of those has accepted, or of the file of a model that readBlueprint() made.
Blueprint blueprintOf(const std::string& text);

/// It has no layers until Python has built it. Throws Error if its code is in no file.
Model readBlueprint(const std::string& text);

/// Throws Error, with the limit, if that config.json has more layers than could be built.
void checkConfigSizes(const std::string& config);

} // namespace layerscope
