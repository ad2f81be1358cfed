// Sets runs side by side, layer by layer, against the first of them.
#pragma once

#include "core/analysis/compare/speedup.h"

namespace layerscope {

struct ComparedLayer {
    std::string path;
    std::string type;
    /// Index in Comparison::layers, or -1.
    int parent = -1;
    int depth = 0;
    bool hasChildren = false;
    /// It stands for a parent's own operators, without its children.
    bool ownPart = false;
    /// One for each run; null where that run lacks the layer.
    std::vector<const Row*> rows;

    /// Against the baseline.
    std::optional<Speedup> speedup(std::size_t run) const;
};

struct Comparison {
    /// The baseline first. They own the rows.
    Runs runs;
    /// The layers of all runs, matched by path, in tree order. The first is the whole model, even if no run has one.
    std::vector<ComparedLayer> layers;

    std::optional<Speedup> speedup(std::size_t run) const {
        return speedupOf(runs[0]->latency(), runs[run]->latency());
    }
    int deepest() const;
};

Comparison compareRuns(Runs runs);

/// A cut through the tree whose parts add up to the whole: the layers at `depth`, the leaves above it, and the own
/// parts of the parents above it. Layers with neither weights nor operators are left out.
std::vector<ComparedLayer> layersAtDepth(const Comparison& comparison, int depth);

/// The shallowest depth whose cut has enough layers to be worth a chart, and no parent with most of the time.
int suggestedDepth(const Comparison& comparison);

/// Those of `layers` that gain least in `run`, worst first. A layer that takes under a tenth of the mean time in both
/// runs is passed over, since its ratio decides nothing.
std::vector<ComparedLayer> gainingLeast(std::vector<ComparedLayer> layers, std::size_t run, std::size_t most);

/// The outermost layers that `run` has and some other run lacks.
std::vector<std::string> unmatchedLayers(const Comparison& comparison, std::size_t run);

} // namespace layerscope
