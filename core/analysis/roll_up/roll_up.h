// The one roll-up: adds the figures of operators up into layers, and those of layers up the tree.
#pragma once

#include "core/analysis/roll_up/tally.h"

#include <algorithm>
#include <limits>
#include <unordered_map>

namespace layerscope {

/// What rows call the operator of kernels that have none.
constexpr std::string_view noOperatorPath = "(no operator)";

/// A source fills in the tallies of its operators, and `fill` makes a run's four lists of rows from them.
class RollUp {
public:
    /// A place in the list of names that `fill` is given.
    using Name = std::uint32_t;
    /// Stands for the operator of kernels that have none.
    static constexpr Name noOperator = std::numeric_limits<Name>::max();

    /// What the tallies hold, and so which figures the rows get.
    struct Basis {
        /// With `Nothing` no operator has run, and rows get only their sizes.
        enum class Source { Nothing, Passes, Forecast, Timeline };

        Source source = Source::Nothing;
        /// For `Passes`: how many were timed.
        std::size_t timedPasses = 0;
        /// For `Timeline`: the passes that it holds. All but the count and the summed time of kernels is divided by it.
        int passes = 1;
        bool hasKernels = false;
        bool hasArithmetic = true;
    };

    struct LayerTally {
        /// What belongs to the layer and to none of its operators.
        Tally own;
        std::int64_t calls = 0;
        /// It is in the flat list even with no operators, since it has weights of its own.
        bool isListed = false;
        /// If nothing ran in it, its figures are unknown rather than 0.
        bool isUntraced = false;
    };

    explicit RollUp(std::size_t rows) : m_layers(rows) {}

    LayerTally& layer(RowIndex row) { return m_layers[row]; }
    /// One layer's calls of one operator.
    Tally& use(Name operation, RowIndex row);
    /// Null if the layer has not called it.
    Tally* findUse(Name operation, RowIndex row);
    /// One operator's launches of one kernel.
    Tally& kernel(Name operation, Name kernel);

    /// Replaces the figures of `run.layers`, and the run's other lists of rows. Only a run with a model gets sizes.
    void fill(Run& run, const std::vector<std::string>& names, const Basis& basis) const;

private:
    class RowMaker;
    /// By an operator's name, and then a row or a kernel's name.
    using Tallies = std::unordered_map<std::uint64_t, Tally>;

    IndexedList<RowIndex, LayerTally> m_layers;
    Tallies m_uses;
    Tallies m_kernels;
};

/// A tree of rows with no figures yet, and the row of each layer.
struct LayerRows {
    RowTree rows;
    IndexedList<LayerIndex, RowIndex> rowOf;
};

/// Of a model's or a timeline's layers, in which a parent comes before its children.
template <typename Layers>
LayerRows layerRowsOf(const Layers& layers) {
    IndexedList<LayerIndex, std::vector<LayerIndex>> children(layers.size());
    for (std::size_t layer = layers.size(); layer-- > 1;)
        children[layers[layer].parent].emplace_back(layer);
    // Rows in brackets, such as "(no operator)", come after the modules. The children are listed last first.
    std::stable_partition(children[0].begin(), children[0].end(),
                          [&](LayerIndex it) { return layers[it].path.starts_with('('); });
    LayerRows tree{.rowOf = IndexedList<LayerIndex, RowIndex>(layers.size())};
    tree.rows.reserve(layers.size());
    for (std::vector<LayerIndex> waiting{topLayer}; !waiting.empty();) {
        const LayerIndex layer = waiting.back();
        waiting.pop_back();
        const RowIndex parent = layer == topLayer ? RowIndex() : tree.rowOf[layers[layer].parent];
        tree.rowOf[layer] = tree.rows.add({.path = layers[layer].path,
                                           .type = layers[layer].type,
                                           .parent = parent,
                                           .depth = parent ? tree.rows[parent].depth + 1 : 0,
                                           .layer = RowIndex(tree.rows.size())});
        waiting.insert(waiting.end(), children[layer].begin(), children[layer].end());
    }
    return tree;
}

} // namespace layerscope
