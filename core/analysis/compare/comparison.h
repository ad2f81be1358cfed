// Sets runs side by side, layer by layer, against the first of them.
#pragma once

#include "core/analysis/compare/likeness.h"
#include "core/analysis/compare/speedup.h"

namespace layerscope {

struct ComparedLayer {
    std::string path;
    std::string type;
    /// Index in Comparison::layers, or -1.
    int parent = -1;
    int depth = 0;
    bool hasChildren = false;
    /// Whether this entry stands for a parent's own operators, without its children.
    bool ownPart = false;
    /// One for each run; null where that run lacks the layer.
    std::vector<const Row*> rows;
    /// For each run, whether its layers do the same work as the baseline's.
    std::vector<bool> comparable;

    bool isWholeModel() const { return path.empty() && !ownPart; }
    /// The speed-up of `run` over the baseline.
    std::optional<Speedup> speedup(std::size_t run) const;
};

struct Comparison {
    /// The baseline comes first. The runs own the rows that `layers` points to.
    Runs runs;
    /// The layers of all runs, matched by path, in tree order. The first is the whole model, even if no run has one.
    std::vector<ComparedLayer> layers;
    /// Of each run to the baseline.
    std::vector<Likeness> likeness;
    /// Of each run from the baseline, as weightMovesOf() gives them. That reads files, so it is added afterwards.
    std::vector<std::vector<WeightMove>> weightMoves;

    /// Unset unless both were timed, and do like work.
    std::optional<Speedup> speedup(std::size_t run) const {
        return likeness[run].comparesWhole() ? speedupOf(runs[0]->passTime(), runs[run]->passTime()) : std::nullopt;
    }
    /// For the whole model it is that of the run, and not that of the sum of its layers.
    std::optional<Speedup> speedup(const ComparedLayer& layer, std::size_t run) const {
        return layer.isWholeModel() ? speedup(run) : layer.speedup(run);
    }
    int deepest() const;
};

Comparison compareRuns(Runs runs);

/// A cut through the tree whose parts add up to the whole: the layers at `depth`, the leaves above it, and the own
/// parts of the parents above it. Layers with neither weights nor operators are left out.
std::vector<ComparedLayer> layersAtDepth(const Comparison& comparison, int depth);

/// The shallowest depth whose cut has enough layers to be worth a chart, and no parent with most of the time.
int suggestedDepth(const Comparison& comparison);

/// The layers with the lowest speed-up in `run`, worst first. A layer that takes under a tenth of the mean layer time
/// in both runs is skipped, since its ratio hardly affects the total.
std::vector<ComparedLayer> gainingLeast(std::vector<ComparedLayer> layers, std::size_t run, std::size_t most);

/// The outermost layers that `run` has and some other run lacks.
std::vector<std::string> unmatchedLayers(const Comparison& comparison, std::size_t run);

} // namespace layerscope
