#include "core/report/graph/picture.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/formats/text_format.h"
#include "core/report/graph/box_figures.h"
#include "core/report/kinds/kind.h"
#include "core/report/kinds/layer_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

/// Enough for a sans-serif font. The window shortens what is wider.
double textWidth(const std::string& text, int size) {
    constexpr double letterWidth = 0.62;
    return letterWidth * size * static_cast<double>(text.size());
}

class NodeWording {
public:
    NodeWording(const ModelGraph& model, const Shading& shading)
        : m_model(model), m_boxes(model.boxes), m_layers(model.run->layers), m_figures(model, shading) {
        if (!model.run->model)
            return;
        for (const Layer& layer : model.run->model->tree.layers()) {
            for (const Weight& weight : layer.weights) {
                const std::string owner(parentPath(weight.sharedWith));
                if (!weight.sharedWith.empty() && !weight.buffer && owner != layer.path) {
                    m_tiedTo.emplace(layer.path, owner);
                    m_tiedTo.emplace(owner, layer.path);
                }
            }
        }
    }

    /// Its shade is still the figure itself.
    Picture::Node nodeFor(const Graph& graph, const Graph::Item& item) const {
        const Box& box = m_boxes[item.boxes[0]];
        const RowIndex around = item.parent < 0 ? topRow : m_boxes[graph.items[item.parent].boxes[0]].layer;
        const BoxFigure figure = m_figures.of(item.boxes);
        Picture::Node node{.look = item.isFrame                  ? Picture::Look::Frame
                                   : box.kind != Box::Kind::Step ? Picture::Look::Layer
                                   : box.layer                   ? Picture::Look::Operator
                                                                 : Picture::Look::Terminal,
                           .title = printable(titleOfBox(item.repeat ? m_boxes[item.repeat] : box, around)),
                           .badge = item.repeat ? fmt::format("\u00d7{}", m_boxes[item.repeat].rounds()) : "",
                           .type = printable(box.kind == Box::Kind::Layer ? m_layers[box.layer].type : ""),
                           .figure = figure.text,
                           .layer = box.layer,
                           .shade = item.isFrame ? 0 : figure.value.value_or(0),
                           .canOpen = !item.isFrame && (box.items.size() > 1 || box.hasLayers)};
        const std::string& path = m_layers[std::max(box.layer, topRow)].path;
        std::vector lines{box.kind == Box::Kind::Layer && !item.repeat && !path.empty() ? path
                          : box.kind == Box::Kind::Layer || path.empty()                ? node.heading()
                                                                         : node.heading() + " in " + path,
                          node.detail(), box.kind == Box::Kind::Layer ? sharingOf(box) : ""};
        node.isShared = !lines.back().empty();
        std::erase(lines, "");
        node.description = join(lines, "\n");
        return node;
    }

private:
    std::string sharingOf(const Box& box) const {
        const Row& row = m_layers[box.layer];
        if (const auto tied = m_tiedTo.find(row.path); tied != m_tiedTo.end())
            return "It shares weights with " + tied->second + ".";
        const int calls = m_figures.callsLike(box);
        return calls > 1 && row.sizes && row.sizes->params > 0
                   ? fmt::format("It is called {} times, with the same weights.", calls)
                   : "";
    }

    const Box& endOf(const Box& box, bool last) const {
        const bool isList = box.kind == Box::Kind::Repeat || box.kind == Box::Kind::Group;
        return isList ? endOf(m_boxes[last ? box.items.back() : box.items.front()], last) : box;
    }

    std::string titleOfBox(const Box& box, RowIndex around) const {
        if (box.kind == Box::Kind::Step)
            return m_model.flow.steps[box.first].name;
        if (box.kind == Box::Kind::Layer) {
            if (isBorrowed(m_layers[box.layer], m_layers[around]))
                return m_layers[box.layer].type;
            const std::string& path = m_layers[box.layer].path;
            const std::string& outer = m_layers[around].path;
            const std::string_view inner = !outer.empty() && path != outer && isWithin(path, outer)
                                               ? std::string_view(path).substr(outer.size() + 1)
                                               : path;
            return path.empty() ? m_model.run->subject() : std::string(std::max(inner, tellingName(path), isShorter));
        }
        if (box.kind == Box::Kind::Group && !box.hasLayers)
            return pluralText(box.end - box.first, "operator");
        const std::string first = titleOfBox(endOf(box, false), around);
        const std::string last = titleOfBox(endOf(box, true), around);
        return first == last
                   ? first
                   : first + " to " + std::string(parentPath(first) == parentPath(last) ? lastName(last) : last);
    }

    static bool isShorter(std::string_view one, std::string_view other) { return one.size() < other.size(); }

    const ModelGraph& m_model;
    const Boxes& m_boxes;
    const RowTree& m_layers;
    const BoxFigures m_figures;
    std::map<std::string, std::string> m_tiedTo;
};

void giveSize(Picture::Node& node) {
    constexpr double padding = 20;
    constexpr double widest = 420;
    const double heading = textWidth(node.heading(), Picture::titleSize) * 1.1 + (node.canOpen ? padding : 0);
    const double detail = textWidth(node.detail(), Picture::detailSize);
    const bool hasTwoLines = node.look == Picture::Look::Layer;
    node.width =
        std::min(std::ceil(hasTwoLines ? std::max({heading, detail, 70.0}) : heading + detail) + padding, widest);
    node.height = hasTwoLines ? 34 : 20;
}

std::string legendOf(const Run& run, const Shading& shading) {
    if (shading.baseline)
        return "Blue is faster than the run " + kindOf(*shading.baseline)->origin() + ", and orange slower.";
    return shading.cost ? columnTitle(run, *shading.cost) + ": orange is most." : "";
}

} // namespace

const Column& usualCostOf(const Run& run) {
    if (run.values && (run.kind() == RunKind::Values || !run.values->isSame()))
        return column("error");
    return column(run.layers.at(topRow).time ? "time_ms" : "flops");
}

std::string Picture::Node::detail() const {
    return type.empty() || figure.empty() ? type + figure : type + " \u00b7 " + figure;
}

std::string Picture::Node::heading() const {
    return badge.empty() ? title : title + "  " + badge;
}

Picture pictureOf(const ModelGraph& model, const Opening& opening, const Shading& shading) {
    Picture picture{.graph = graphOf(model, opening), .legend = legendOf(*model.run, shading)};
    const NodeWording wording(model, shading);
    double largest = shading.baseline ? 1 : 0; // a change by less than a factor of two stays pale
    if (shading.cost && shading.cost->has(Column::ofValues))
        largest = fullShadeOfError;
    for (const Graph::Item& item : picture.graph.items) {
        giveSize(picture.nodes.emplace_back(wording.nodeFor(picture.graph, item)));
        largest = std::max(largest, std::abs(picture.nodes.back().shade));
    }
    if (std::ranges::any_of(picture.nodes, &Picture::Node::isShared))
        picture.legend += " A double border marks shared weights.";
    for (Picture::Node& node : picture.nodes)
        node.shade = largest > 0 ? node.shade / largest : 0;
    for (const Graph::Edge& edge : picture.graph.edges) {
        const Shape& first = edge.shapes.at(0);
        const auto more = edge.shapes.size() - 1;
        picture.arrows.push_back(
            {(first.empty() ? "scalar" : shapeText(first, "\u00d7")) + (more > 0 ? fmt::format(" +{}", more) : "")});
    }
    return picture;
}

std::uint32_t shadeColour(double shade, std::uint32_t background) {
    constexpr double strongest = 0.75; // text stays readable on it
    const std::uint32_t tint = shade < 0 ? 0x2F8FD6 : 0xE8710A;
    std::uint32_t colour = 0;
    for (const unsigned shift : {16U, 8U, 0U}) {
        const double channel =
            std::lerp((background >> shift) & 0xFFU, (tint >> shift) & 0xFFU, strongest * std::abs(shade));
        colour |= static_cast<std::uint32_t>(std::lround(channel)) << shift;
    }
    return colour;
}

std::array<Spot, 3> headOf(const Picture::Arrow& arrow) {
    constexpr double slimness = 0.4;
    const Spot base = arrow.curve.back();
    const Spot across{(arrow.tip.y - base.y) * slimness, (base.x - arrow.tip.x) * slimness};
    return {arrow.tip, Spot{base.x + across.x, base.y + across.y}, Spot{base.x - across.x, base.y - across.y}};
}

int nodeShowing(const ModelGraph& model, const Graph& graph, RowIndex layer) {
    const auto& all = model.boxes.all;
    const RowTree& layers = model.run->layers;
    const auto isLayer = [&](const Box& box) { return box.kind == Box::Kind::Layer && box.layer == layer; };
    auto found = std::ranges::find_if(all, isLayer);
    if (found == all.end()) // a container with no box stands for its first child
        found = std::ranges::find_if(all, [&](const Box& box) {
            return box.kind == Box::Kind::Layer && isWithin(layers[box.layer].path, layers[layer].path);
        });
    int innermost = -1;
    for (int place = 0; found != all.end() && place < std::ssize(graph.items); ++place) {
        for (const BoxIndex box : graph.items[place].boxes) {
            if (&all[box] == &*found)
                return place;
            if (all[box].first <= found->first && found->end <= all[box].end)
                innermost = place;
        }
    }
    return layer == topRow ? -1 : innermost;
}

} // namespace layerscope
