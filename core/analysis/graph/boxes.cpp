#include "core/analysis/graph/boxes.h"

#include <algorithm>
#include <map>

namespace layerscope {
namespace {

class Nesting {
public:
    Nesting(const Flow& flow, const RowTree& layers) : m_flow(flow), m_layers(layers) {}

    Boxes boxes() {
        for (int step = 0; step < std::ssize(m_flow.steps); ++step) {
            const CallIndex call = m_flow.steps[step].call;
            enter(call, step);
            add({.first = step, .end = step + 1, .layer = call ? m_flow.calls[call].layer : RowIndex()});
        }
        enter({}, static_cast<int>(m_flow.steps.size()));
        for (std::size_t place = 0; place < m_boxes.all.size(); ++place) // which grows, so containers get theirs too
            addContainers(BoxIndex(place));
        return std::move(m_boxes);
    }

private:
    BoxIndex add(Box box) {
        const bool isLayer = box.kind == Box::Kind::Layer;
        const BoxIndex index = m_boxes.all.add(std::move(box));
        (m_open.empty() ? m_boxes.top : m_boxes.all[m_open.back().second].items).push_back(index);
        if (!m_open.empty())
            m_boxes.all[m_open.back().second].hasLayers |= isLayer;
        return index;
    }

    /// Ends the open calls that this one is not in, and begins those that it is in.
    void enter(CallIndex call, int step) {
        if (!m_open.empty() && m_open.back().first == call)
            return;
        std::vector<CallIndex> chain;
        for (; call; call = m_flow.calls[call].caller)
            chain.push_back(call);
        std::ranges::reverse(chain);
        while (m_open.size() > chain.size() || (!m_open.empty() && m_open.back().first != chain[m_open.size() - 1])) {
            m_boxes.all[m_open.back().second].end = step;
            m_open.pop_back();
        }
        while (m_open.size() < chain.size()) {
            const CallIndex next = chain[m_open.size()];
            m_open.emplace_back(next,
                                add({.kind = Box::Kind::Layer, .first = step, .layer = m_flow.calls[next].layer}));
        }
    }

    /// The child of `parent` that this item lies in, if it is not that child itself.
    RowIndex containerOf(const Box& item, RowIndex parent) const {
        RowIndex layer = item.kind == Box::Kind::Layer ? m_layers[item.layer].parent : RowIndex();
        while (layer && m_layers[layer].parent != parent)
            layer = m_layers[layer].parent;
        return layer;
    }

    /// A container is never called. It gets a box only where nothing else ran between its children, or the box would
    /// both feed something and be fed by it.
    void addContainers(BoxIndex parent) {
        const std::vector<BoxIndex> items = m_boxes[parent].items;
        std::vector<RowIndex> containers;
        std::map<RowIndex, int> visits;
        for (const BoxIndex item : items) {
            const RowIndex container = containerOf(m_boxes[item], m_boxes[parent].layer);
            visits[container] += containers.empty() || containers.back() != container ? 1 : 0;
            containers.push_back(container);
        }
        std::vector<BoxIndex> nested;
        for (std::size_t place = 0; place < items.size(); ++place) {
            const RowIndex container = containers[place];
            if (!container || visits[container] > 1) {
                nested.push_back(items[place]);
                continue;
            }
            if (place == 0 || containers[place - 1] != container)
                nested.push_back(m_boxes.all.add({.kind = Box::Kind::Layer,
                                                  .first = m_boxes[items[place]].first,
                                                  .layer = container,
                                                  .hasLayers = true}));
            m_boxes.all[nested.back()].items.push_back(items[place]);
            m_boxes.all[nested.back()].end = m_boxes[items[place]].end;
        }
        m_boxes.all[parent].items = std::move(nested);
    }

    const Flow& m_flow;
    const RowTree& m_layers;
    Boxes m_boxes;
    std::vector<std::pair<CallIndex, BoxIndex>> m_open;
};

} // namespace

Boxes boxesOf(const Flow& flow, const RowTree& layers) {
    return Nesting(flow, layers).boxes();
}

} // namespace layerscope
