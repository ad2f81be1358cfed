// The nodes and edges of a model, with some of its boxes open.
#pragma once

#include "core/analysis/graph/boxes.h"

#include <set>

namespace layerscope {

/// All that the graphs of one run are made from.
struct ModelGraph {
    std::shared_ptr<const Run> run;
    Flow flow;
    Boxes boxes;
};

/// With every operator, and nothing folded.
ModelGraph exactGraph(std::shared_ptr<const Run> run, const OperatorLog& operatorLog);
/// For pictures: without views, and with repeats and groups.
ModelGraph foldedGraph(std::shared_ptr<const Run> run, const OperatorLog& operatorLog);

/// The boxes that are open. An open repeat is unfolded, and any other shows its first round.
using Opening = std::set<BoxIndex>;

/// The layers above `depth` that have children, and the groups in them.
Opening openingToDepth(const ModelGraph& model, int depth);
/// The deepest that is about a screenful.
Opening fittingOpening(const ModelGraph& model);
/// With each closed group, and each closed layer that has children, open too.
Opening openedFurther(const ModelGraph& model, Opening opening);
/// With each open box closed that has no open box in it.
Opening closedFurther(const ModelGraph& model, Opening opening);
/// Opens what hides the first call of the layer, if it ran.
void reveal(const ModelGraph& model, RowIndex layer, Opening& opening);

struct Graph {
    /// A closed box, or the frame of an open one.
    struct Item {
        /// More than one within a folded repeat: the same box in each round.
        std::vector<BoxIndex> boxes;
        /// The repeat that it stands for as a whole, if any.
        BoxIndex repeat;
        /// The frame that it lies in, or -1.
        int parent = -1;
        bool isFrame = false;
    };

    struct Edge {
        int from = 0;
        int to = 0;
        /// One for each value that goes this way.
        std::vector<Shape> shapes;
    };

    /// In the order in which they run, with a frame before what it holds. An edge leads to a later item.
    std::vector<Item> items;
    std::vector<Edge> edges;
};

Graph graphOf(const ModelGraph& model, const Opening& opening);

} // namespace layerscope
