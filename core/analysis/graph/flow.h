// Which operator of a forward pass reads the result of which other.
#pragma once

#include "core/model/run.h"

namespace layerscope {

/// The model's inputs, then its operators in the order in which they ran, then its outputs.
struct Flow {
    enum class Kind { Input, Operator, Output };

    struct Source {
        /// An earlier step.
        int step = 0;
        /// TensorUse::id.
        std::int64_t value = 0;
        TensorSpec spec;
    };

    struct Step {
        Kind kind = Kind::Operator;
        /// "conv2d", or the name of an input.
        std::string name;
        /// None for inputs and outputs.
        CallIndex call;
        std::vector<Source> sources;
        /// It gives one tensor, which is another look at the one that it reads, as reshape does.
        bool isView = false;
        /// Equal for the same operator on the same shapes with the same settings.
        std::size_t fingerprint = 0;
    };

    struct Call {
        RowIndex layer;
        CallIndex caller;
    };

    std::vector<Step> steps;
    IndexedList<CallIndex, Call> calls;
};

/// Weights and the arithmetic on sizes are left out. `layers` is the tree of the run that has this operator log.
Flow flowOf(const OperatorLog& operatorLog, const RowTree& layers);

/// Joins what feeds a view to what reads it. A layer that has nothing but views, such as Flatten, keeps them.
Flow withoutViews(const Flow& flow);

/// Whether it has no weights and lies outside its caller. A recorded script lists an activation that its blocks share
/// under only one of them, so its type names it better than its path.
bool isBorrowed(const Row& layer, const Row& caller);

/// A layer, one of a parent's own operators, or an input or output of the model.
struct Neighbour {
    RowIndex layer;
    std::string name;
    Shape shape;
};

struct Neighbours {
    std::vector<Neighbour> feeding;
    std::vector<Neighbour> fed;
};

/// What lies just outside the layer, over all of its calls.
Neighbours neighboursOf(const Flow& flow, const RowTree& layers, RowIndex layer);

std::size_t hashedWith(std::size_t hash, std::size_t more);

} // namespace layerscope
