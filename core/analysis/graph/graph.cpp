#include "core/analysis/graph/graph.h"

#include "core/analysis/graph/folding.h"

#include <algorithm>
#include <limits>
#include <map>
#include <span>

namespace layerscope {
namespace {

class GraphBuilder {
public:
    GraphBuilder(const ModelGraph& model, const Opening& opening)
        : m_model(model), m_boxes(model.boxes), m_opening(opening), m_nodeOfStep(model.flow.steps.size()),
          m_foldedFrom(model.flow.steps.size(), std::numeric_limits<int>::max()) {}

    Graph graph() {
        for (const BoxIndex box : m_boxes.top) {
            if (m_opening.contains(box)) // the whole model needs no frame
                addItemsOf({box}, -1);
            else
                add({box}, -1, {});
        }
        addEdges();
        return std::move(m_graph);
    }

private:
    using Twins = std::vector<BoxIndex>;

    int addItem(const Twins& twins, int parent, BoxIndex repeat, bool isFrame) {
        m_graph.items.push_back({twins, repeat, parent, isFrame});
        return static_cast<int>(m_graph.items.size()) - 1;
    }

    void addItemsOf(const Twins& twins, int parent) {
        for (std::size_t place = 0; place < m_boxes[twins[0]].items.size(); ++place) {
            Twins items;
            for (const BoxIndex twin : twins)
                items.push_back(m_boxes[twin].items.at(place));
            add(items, parent, {});
        }
    }

    void add(const Twins& twins, int parent, BoxIndex repeat) {
        const bool isOpen = m_opening.contains(twins[0]);
        if (m_boxes[twins[0]].kind == Box::Kind::Repeat && !isOpen)
            return addFolded(twins, parent);
        const int item = addItem(twins, parent, repeat, isOpen);
        if (isOpen)
            return addItemsOf(twins, item);
        for (const BoxIndex twin : twins)
            std::fill(m_nodeOfStep.begin() + m_boxes[twin].first, m_nodeOfStep.begin() + m_boxes[twin].end, item);
    }

    void addFolded(const Twins& repeats, int parent) {
        const Box& repeat = m_boxes[repeats[0]];
        std::fill(m_foldedFrom.begin() + m_boxes[repeat.members[repeat.period]].first,
                  m_foldedFrom.begin() + repeat.end, repeat.first);
        const int frame = repeat.period > 1 ? addItem(repeats, parent, repeats[0], true) : parent;
        for (int place = 0; place < repeat.period; ++place) {
            Twins twins;
            for (const BoxIndex each : repeats) {
                for (std::size_t member = place; member < m_boxes[each].members.size(); member += repeat.period)
                    twins.push_back(m_boxes[each].members[member]);
            }
            add(twins, frame, repeat.period > 1 ? BoxIndex() : repeats[0]);
        }
    }

    void addEdges() {
        std::map<std::pair<int, int>, std::size_t> places;
        std::set<std::pair<std::size_t, std::int64_t>> values;
        for (std::size_t step = 0; step < m_nodeOfStep.size(); ++step) {
            const bool isInLaterRound = m_foldedFrom[step] != std::numeric_limits<int>::max();
            for (const Flow::Source& source : m_model.flow.steps[step].sources) {
                const std::pair ends(m_nodeOfStep[source.step], m_nodeOfStep[step]);
                if (ends.first >= ends.second || source.step >= m_foldedFrom[step])
                    continue;
                const auto [place, isNew] = places.emplace(ends, m_graph.edges.size());
                if (isNew)
                    m_graph.edges.push_back({ends.first, ends.second});
                if ((isNew || !isInLaterRound) && values.emplace(place->second, source.value).second)
                    m_graph.edges[place->second].shapes.push_back(source.spec.shape);
            }
        }
    }

    const ModelGraph& m_model;
    const Boxes& m_boxes;
    const Opening& m_opening;
    Graph m_graph;
    std::vector<int> m_nodeOfStep;
    /// For a step in a later round of a folded repeat, the first step of that repeat. What it reads from there on is
    /// drawn already, or would point backwards.
    std::vector<int> m_foldedFrom;
};

void openDown(const ModelGraph& model, BoxIndex index, int depth, bool opensGroups, Opening& opening) {
    const Box& box = model.boxes[index];
    if (box.kind == Box::Kind::Layer) {
        if (model.run->layers[box.layer].depth >= depth || !(box.hasLayers || box.layer == topRow))
            return;
    } else if (box.kind == Box::Kind::Step || (box.kind == Box::Kind::Group && !opensGroups)) {
        return;
    }
    if (box.kind != Box::Kind::Repeat)
        opening.insert(index);
    const auto shown = box.kind == Box::Kind::Repeat ? std::span(box.members).first(box.period) : std::span(box.items);
    for (const BoxIndex item : shown)
        openDown(model, item, depth, opensGroups, opening);
}

Opening openingOf(const ModelGraph& model, int depth, bool opensGroups) {
    Opening opening;
    for (const BoxIndex box : model.boxes.top)
        openDown(model, box, depth, opensGroups, opening);
    return opening;
}

/// In nodes.
int longestPath(const Graph& graph) {
    std::vector<Graph::Edge> edges = graph.edges;
    std::ranges::sort(edges, {}, &Graph::Edge::to);
    std::vector<int> lengths(graph.items.size() + 1, 1);
    for (const Graph::Edge& edge : edges)
        lengths[edge.to] = std::max(lengths[edge.to], lengths[edge.from] + 1);
    return std::ranges::max(lengths);
}

} // namespace

ModelGraph exactGraph(std::shared_ptr<const Run> run, const OperatorLog& operatorLog) {
    ModelGraph model{.run = std::move(run)};
    model.flow = flowOf(operatorLog, model.run->layers);
    model.boxes = boxesOf(model.flow, model.run->layers);
    return model;
}

ModelGraph foldedGraph(std::shared_ptr<const Run> run, const OperatorLog& operatorLog) {
    ModelGraph model{.run = std::move(run)};
    const RowTree& layers = model.run->layers;
    model.flow = withoutViews(flowOf(operatorLog, layers));
    model.boxes = folded(boxesOf(model.flow, layers), model.flow, layers);
    return model;
}

Opening openingToDepth(const ModelGraph& model, int depth) {
    return openingOf(model, depth, true);
}

Opening fittingOpening(const ModelGraph& model) {
    constexpr int mostInAColumn = 15;
    constexpr int mostNodes = 40;
    constexpr int fewestLayers = 4; // below that, a picture that must be scrolled says more
    constexpr int deepest = 12;
    Opening best;
    std::ptrdiff_t layersInBest = 0;
    for (int depth = 1; depth <= deepest; ++depth) {
        Opening opening = openingOf(model, depth, false);
        const Graph graph = graphOf(model, opening);
        const auto nodes = std::ranges::count(graph.items, false, &Graph::Item::isFrame);
        const bool fits = nodes <= mostNodes && longestPath(graph) <= mostInAColumn;
        if (depth > 1 && !fits && (layersInBest >= fewestLayers || nodes > std::ptrdiff_t{3} * mostNodes))
            break;
        best = std::move(opening);
        layersInBest = std::ranges::count_if(graph.items, [&](const Graph::Item& item) {
            return !item.isFrame && model.boxes[item.boxes[0]].kind == Box::Kind::Layer;
        });
    }
    return best;
}

Opening openedFurther(const ModelGraph& model, Opening opening) {
    for (const Graph::Item& item : graphOf(model, opening).items) {
        if (const Box& box = model.boxes[item.boxes[0]];
            !item.isFrame && (box.hasLayers || box.kind == Box::Kind::Group))
            opening.insert(item.boxes[0]);
    }
    return opening;
}

Opening closedFurther(const ModelGraph& model, Opening opening) {
    const Graph graph = graphOf(model, opening);
    std::vector holdsOpenBox(graph.items.size(), false);
    for (std::size_t place = graph.items.size(); place-- > 0;) {
        const Graph::Item& item = graph.items[place];
        const bool isOpen = holdsOpenBox[place] || opening.erase(item.boxes[0]) > 0;
        if (isOpen && item.parent >= 0)
            holdsOpenBox[item.parent] = true;
    }
    return opening;
}

Graph graphOf(const ModelGraph& model, const Opening& opening) {
    return GraphBuilder(model, opening).graph();
}

void reveal(const ModelGraph& model, RowIndex layer, Opening& opening) {
    const auto& all = model.boxes.all;
    const auto found = std::ranges::find_if(
        all, [layer](const Box& box) { return box.kind == Box::Kind::Layer && box.layer == layer; });
    if (found == all.end())
        return;
    for (const std::vector<BoxIndex>* items = &model.boxes.top; items;) {
        const auto holder = std::ranges::find_if(*items, [&](BoxIndex item) { return all[item].end > found->first; });
        if (holder == items->end() || &all[*holder] == &*found)
            break;
        const Box& box = all[*holder];
        const bool isInFirstRound = box.kind == Box::Kind::Repeat && !opening.contains(*holder) &&
                                    found->first < all[box.members[box.period]].first;
        if (!isInFirstRound && box.kind != Box::Kind::Step)
            opening.insert(*holder);
        items = isInFirstRound ? &box.members : &box.items;
    }
}

} // namespace layerscope
