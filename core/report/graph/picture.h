// A graph as it is drawn: its words, its shades and, once dot has laid it out, its places.
#pragma once

#include "core/analysis/graph/graph.h"
#include "core/report/tables/columns.h"

#include <array>

namespace layerscope {

/// What the colours stand for: a cost, or else the speed-up over another run. With neither, there are none.
struct Shading {
    const Column* cost = nullptr;
    std::shared_ptr<const Run> baseline;
};

/// Time where the run has it, and else FLOPs.
const Column& usualCostOf(const Run& run);

/// In pixels, from the top left.
struct Spot {
    double x = 0;
    double y = 0;
};

struct Picture {
    enum class Look { Layer, Operator, Terminal, Frame };

    struct Node {
        Look look = Look::Layer;
        /// "layer1.1 to 2".
        std::string title;
        /// "×2"; "" for none.
        std::string badge;
        /// "Bottleneck", and "1.25 ms".
        std::string type;
        std::string figure;
        /// All of it in full, in lines.
        std::string description;
        /// The layer that it is, or lies in. None for inputs and outputs.
        RowIndex layer;
        /// From 0 to 1 for a cost. For a speed-up, -1 is the largest gain and 1 the largest loss.
        double shade = 0;
        bool canOpen = false;
        /// Its weights are used in another place too.
        bool isShared = false;
        Spot corner;
        double width = 0;
        double height = 0;

        /// The second line of a layer.
        std::string detail() const;
        std::string heading() const;
    };

    struct Arrow {
        std::string label;
        /// A start, and three points for each cubic Bézier curve.
        std::vector<Spot> curve;
        Spot tip;
        Spot labelCentre;
    };

    Graph graph;
    /// One for each item and each edge of the graph.
    std::vector<Node> nodes;
    std::vector<Arrow> arrows;
    /// What the colours mean.
    std::string legend;
    double width = 0;
    double height = 0;

    /// The sizes of its text, in pixels.
    static constexpr int titleSize = 12;
    static constexpr int detailSize = 10;
};

/// Its nodes have their sizes, but no places yet.
Picture pictureOf(const ModelGraph& model, const Opening& opening, const Shading& shading);

/// As 0xRRGGBB: `background`, tinted towards orange for a positive shade and towards blue for a negative one.
std::uint32_t shadeColour(double shade, std::uint32_t background);

/// The three corners of an arrow's head.
std::array<Spot, 3> headOf(const Picture::Arrow& arrow);

/// The innermost node that shows the layer or holds it; -1 if it never ran.
int nodeShowing(const ModelGraph& model, const Graph& graph, RowIndex layer);

} // namespace layerscope
