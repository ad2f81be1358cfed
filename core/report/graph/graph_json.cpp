#include "core/report/graph/graph_json.h"

#include "core/report/formats/json_format.h"
#include "core/report/kinds/kind.h"

namespace layerscope {

Json nodesAndEdgesJson(const ModelGraph& model, const Opening& opening) {
    const Graph graph = graphOf(model, opening);
    std::vector<int> ids;
    Json nodes = Json::array();
    for (const Graph::Item& item : graph.items) {
        ids.push_back(static_cast<int>(nodes.size()));
        if (item.isFrame)
            continue;
        const Box& box = model.boxes[item.boxes[0]];
        const Flow::Step& step = model.flow.steps[box.first];
        const bool isLayer = box.kind == Box::Kind::Layer;
        const std::string kind = isLayer                           ? "layer"
                                 : step.kind == Flow::Kind::Input  ? "input"
                                 : step.kind == Flow::Kind::Output ? "output"
                                                                   : "operator";
        const Row& row = model.run->layers[std::max(box.layer, topRow)];
        nodes.push_back({{"id", ids.back()},
                         {"path", row.path},
                         {"type", isLayer     ? row.type
                                  : box.layer ? step.name
                                              : kind},
                         {"kind", kind}});
        if (!box.layer && step.kind == Flow::Kind::Input)
            nodes.back()["name"] = step.name;
    }
    Json edges = Json::array();
    for (const Graph::Edge& edge : graph.edges) {
        for (const Shape& shape : edge.shapes)
            edges.push_back({{"from", ids[edge.from]}, {"to", ids[edge.to]}, {"shape", shape}});
    }
    Json report;
    addSource(report, *model.run);
    report["nodes"] = std::move(nodes);
    report["edges"] = std::move(edges);
    return report;
}

} // namespace layerscope
