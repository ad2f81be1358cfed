// The steps of a flow, nested into the calls of layers.
#pragma once

#include "core/analysis/graph/flow.h"

namespace layerscope {

using BoxIndex = Index<struct BoxTag>;

struct Box {
    enum class Kind {
        Step,
        /// One call of a layer, or a container such as a ModuleList whose children ran one after another.
        Layer,
        /// Identical neighbours.
        Repeat,
        /// Neighbours that are too many to draw.
        Group,
    };

    Kind kind = Kind::Step;
    /// Its steps are next to each other in the flow.
    int first = 0;
    int end = 0;
    /// For anything but a layer, the one that it lies in. None for inputs and outputs.
    RowIndex layer;
    /// What it shows when it is open.
    std::vector<BoxIndex> items;
    /// Of a repeat: all that is repeated, and how many of those make one round.
    std::vector<BoxIndex> members;
    int period = 1;
    /// Some layer is inside it.
    bool hasLayers = false;
    std::size_t fingerprint = 0;

    int rounds() const { return static_cast<int>(members.size()) / period; }
};

struct Boxes {
    IndexedList<BoxIndex, Box> all;
    /// The inputs, the model and the outputs.
    std::vector<BoxIndex> top;

    const Box& operator[](BoxIndex index) const { return all[index]; }
};

/// Only steps and layers.
Boxes boxesOf(const Flow& flow, const RowTree& layers);

} // namespace layerscope
