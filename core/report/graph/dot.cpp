#include "core/report/graph/dot.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace layerscope {
namespace {

constexpr double pointsInInch = 72;

/// In a label, dot reads backslashes and HTML's entities.
std::string dotString(std::string_view text) {
    std::string escaped = "\"";
    for (const char letter : text) {
        if (letter == '&')
            escaped += "&amp;";
        else if (letter == '\n')
            escaped += "\\n";
        else
            escaped += letter == '"' || letter == '\\' ? std::string{'\\', letter} : std::string(1, letter);
    }
    return escaped + '"';
}

std::string nodeLine(std::size_t place, const Picture::Node& node) {
    const std::string detail = node.detail();
    const std::string label =
        node.heading() + (detail.empty() ? "" : (node.look == Picture::Look::Layer ? "\n" : " ") + detail);
    return fmt::format(R"(n{} [label={}, width={:.3f}, height={:.3f}, fillcolor="#{:06x}"{}];)"
                       "\n",
                       place, dotString(label), node.width / pointsInInch, node.height / pointsInInch,
                       shadeColour(node.shade, 0xFFFFFF), node.isShared ? ", penwidth=2.5" : "");
}

std::vector<double> numbersIn(std::string_view text) {
    std::vector<double> numbers;
    for (const std::string_view part : split(text, ','))
        numbers.push_back(parseReal(part).value_or(0));
    return numbers;
}

/// In dot's coordinates y points up, and the picture has no margin.
class Places {
public:
    explicit Places(double height) : m_height(height) {}

    static constexpr double margin = 10;

    Spot at(double x, double y) const { return {x + margin, m_height - y + margin}; }
    Spot at(std::string_view text) const {
        const auto numbers = numbersIn(text);
        return at(numbers.at(numbers.size() - 2), numbers.back());
    }

private:
    double m_height;
};

void placeNode(Picture& picture, const nlohmann::json& object, const Places& places) {
    const std::string name = object.at("name");
    Picture::Node& node = picture.nodes.at(parseInteger(name.substr(name.find_first_of("0123456789"))).value_or(0));
    if (node.look == Picture::Look::Frame) {
        const auto bounds = numbersIn(object.at("bb").get<std::string>());
        node.corner = places.at(bounds.at(0), bounds.at(3));
        node.width = bounds.at(2) - bounds.at(0);
        node.height = bounds.at(3) - bounds.at(1);
    } else {
        const Spot centre = places.at(object.at("pos").get<std::string>());
        node.corner = {centre.x - node.width / 2, centre.y - node.height / 2};
    }
}

void placeArrow(Picture& picture, const nlohmann::json& edge, const Places& places) {
    Picture::Arrow& arrow = picture.arrows.at(parseInteger(edge.at("id").get<std::string>()).value_or(0));
    const std::string points = edge.value("pos", "");
    for (const std::string_view point : points.empty() ? std::vector<std::string_view>() : split(points, ' '))
        (point.starts_with('e') ? arrow.tip : arrow.curve.emplace_back()) = places.at(point);
    if (edge.contains("lp"))
        arrow.labelCentre = places.at(edge.at("lp").get<std::string>());
    else
        arrow.label.clear();
}

} // namespace

std::string dotText(const Picture& picture) {
    constexpr std::size_t manyEdges = 400; // beyond which dot is told to be content sooner
    std::string text = fmt::format(
        "digraph model {{\n"
        "graph [fontname=\"DejaVu Sans\", fontsize={0}, labeljust=l, ranksep=0.13, nodesep=0.25, newrank=true{2}];\n"
        "node [fontname=\"DejaVu Sans\", fontsize={1}, shape=box, style=\"rounded,filled\", fixedsize=true];\n"
        "edge [fontname=\"DejaVu Sans\", fontsize={1}, arrowsize=0.55, color=gray40];\n",
        Picture::titleSize, Picture::detailSize,
        picture.arrows.size() > manyEdges ? ", nslimit=1, nslimit1=1, mclimit=0.2" : "");
    std::vector<int> frames{-1};
    for (std::size_t place = 0; place < picture.nodes.size(); ++place) {
        for (; frames.back() != picture.graph.items[place].parent; frames.pop_back())
            text += "}\n";
        const Picture::Node& node = picture.nodes[place];
        if (node.look != Picture::Look::Frame) {
            text += nodeLine(place, node);
            continue;
        }
        frames.push_back(static_cast<int>(place));
        text += fmt::format("subgraph cluster_{} {{\nlabel={}; style=rounded; color=gray60;\n", place,
                            dotString(node.heading() + "   " + node.detail()));
    }
    for (; frames.size() > 1; frames.pop_back())
        text += "}\n";
    for (std::size_t place = 0; place < picture.arrows.size(); ++place) {
        const Graph::Edge& edge = picture.graph.edges[place];
        text += fmt::format("n{} -> n{} [id={}, label={}];\n", edge.from, edge.to, place,
                            dotString(" " + picture.arrows[place].label));
    }
    return text + "}\n";
}

void applyLayout(Picture& picture, std::string_view json) {
    try {
        const auto layout = nlohmann::json::parse(json);
        const auto bounds = numbersIn(layout.at("bb").get<std::string>());
        picture.width = bounds.at(2) + 2 * Places::margin;
        picture.height = bounds.at(3) + 2 * Places::margin;
        const Places places(bounds.at(3));
        for (const auto& object : layout.value("objects", nlohmann::json::array()))
            placeNode(picture, object, places);
        for (const auto& edge : layout.value("edges", nlohmann::json::array()))
            placeArrow(picture, edge, places);
    } catch (const std::exception& error) {
        throw Error(std::string("The layout that Graphviz's dot gave cannot be read: ") + error.what());
    }
}

} // namespace layerscope
