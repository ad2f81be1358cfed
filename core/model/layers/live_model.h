// A model as Python sees it, with no file: in a recorded script, or built from a checkpoint.
#pragma once

#include "core/model/layers/model.h"

namespace layerscope::collected {

struct LiveLayer {
    std::string path;
    std::string type;
};

struct LiveWeight {
    std::string name;
    TensorSpec spec;
    bool buffer = false;
    bool frozen = false;
    /// Equal for tied weights.
    std::string identity;
};

/// All of a script's models are one tree. A parent comes before its children.
struct LiveModel {
    std::vector<LiveLayer> layers;
    std::vector<LiveWeight> weights;

    LayerTree tree() const {
        LayerTree whole;
        for (const auto& [path, type] : layers)
            whole.setType(whole.add(path), type);
        for (const LiveWeight& weight : weights)
            whole.addWeight(weight.name, weight.spec, weight.buffer, weight.identity, weight.frozen);
        return whole;
    }
};

} // namespace layerscope::collected
