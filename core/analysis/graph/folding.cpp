#include "core/analysis/graph/folding.h"

#include "core/base/text.h"

#include <algorithm>
#include <span>

namespace layerscope {
namespace {

constexpr int longestPeriod = 16;
constexpr std::size_t mostOperatorsInARow = 5;
constexpr std::size_t mostItems = 100;
constexpr std::size_t itemsInGroup = 40;

using Items = std::span<const BoxIndex>;

class Folder {
public:
    Folder(Boxes& boxes, const Flow& flow, const RowTree& layers) : m_boxes(boxes), m_flow(flow), m_layers(layers) {}

    void fold(BoxIndex index) {
        if (m_boxes[index].kind == Box::Kind::Step) {
            m_boxes.all[index].fingerprint = m_flow.steps[m_boxes[index].first].fingerprint;
            return;
        }
        std::vector<BoxIndex> items = m_boxes[index].items;
        const RowIndex layer = m_boxes[index].layer;
        // The names may differ in their numbers alone, so that q_proj and k_proj stay apart.
        std::string name(lastName(m_layers[layer].path));
        std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
        std::size_t fingerprint = std::hash<std::string>()(name + ' ' + m_layers[layer].type);
        for (const BoxIndex item : items) {
            fold(item);
            fingerprint = hashedWith(fingerprint, m_boxes[item].fingerprint);
        }
        items = withRepeats(items, layer);
        if (m_boxes[index].hasLayers)
            items = withOperatorGroups(items, layer);
        items = fewEnough(std::move(items), layer);
        m_boxes.all[index].items = std::move(items);
        m_boxes.all[index].fingerprint = fingerprint;
    }

private:
    auto isOrHasLayer() const {
        return [this](BoxIndex it) { return m_boxes[it].kind == Box::Kind::Layer || m_boxes[it].hasLayers; };
    }

    Box around(Box::Kind kind, Items items, RowIndex layer) const {
        return {.kind = kind,
                .first = m_boxes[items.front()].first,
                .end = m_boxes[items.back()].end,
                .layer = layer,
                .items = {items.begin(), items.end()},
                .hasLayers = std::ranges::any_of(items, isOrHasLayer())};
    }

    /// Whether the steps from `other` on read each other as those from `first` on do.
    bool isWiredAlike(int first, int other, int length) const {
        for (int offset = 0; offset < length; ++offset) {
            const auto inside = [&](int start) {
                std::vector<int> offsets;
                for (const Flow::Source& source : m_flow.steps[start + offset].sources)
                    offsets.push_back(std::max(source.step - start, -1));
                return offsets;
            };
            if (inside(first) != inside(other))
                return false;
        }
        return true;
    }

    int roundsAtStart(Items items, int period) const {
        const auto stepsIn = [this](BoxIndex box) { return m_boxes[box].end - m_boxes[box].first; };
        const auto isSame = [&](BoxIndex one, BoxIndex other) {
            return m_boxes[one].fingerprint == m_boxes[other].fingerprint && stepsIn(one) == stepsIn(other);
        };
        const Items round = items.first(period);
        const int first = m_boxes[round.front()].first;
        int rounds = 1;
        for (Items rest = items.subspan(period); std::ssize(rest) >= period; rest = rest.subspan(period), ++rounds) {
            if (!std::ranges::equal(round, rest.first(period), isSame) ||
                !isWiredAlike(first, m_boxes[rest.front()].first, m_boxes[round.back()].end - first))
                break;
        }
        return rounds;
    }

    std::vector<BoxIndex> withRepeats(Items items, RowIndex layer) {
        std::vector<BoxIndex> result;
        while (!items.empty()) {
            int bestPeriod = 1;
            int covered = 1;
            for (int period = 1; period <= longestPeriod && 2 * std::ptrdiff_t{period} <= std::ssize(items); ++period) {
                const int rounds = roundsAtStart(items, period);
                const int fewest = period == 1 && m_boxes[items[0]].hasLayers ? 2 : 3;
                if (rounds >= fewest && rounds * period > covered) {
                    bestPeriod = period;
                    covered = rounds * period;
                }
            }
            result.push_back(covered == 1 ? items[0] : addRepeat(items.first(covered), bestPeriod, layer));
            items = items.subspan(covered);
        }
        return result;
    }

    BoxIndex addRepeat(Items members, int period, RowIndex layer) {
        Box repeat = around(Box::Kind::Repeat, members, layer);
        repeat.members = repeat.items;
        repeat.period = period;
        repeat.items = fewEnough(repeat.items, layer);
        return m_boxes.all.add(std::move(repeat));
    }

    std::vector<BoxIndex> withOperatorGroups(Items items, RowIndex layer) {
        std::vector<BoxIndex> result;
        while (!items.empty()) {
            const Items row(items.begin(), std::max(std::ranges::find_if(items, isOrHasLayer()), items.begin() + 1));
            if (row.size() > mostOperatorsInARow) {
                Box group = around(Box::Kind::Group, row, layer);
                group.items = fewEnough(group.items, layer);
                result.push_back(m_boxes.all.add(std::move(group)));
            } else {
                result.insert(result.end(), row.begin(), row.end());
            }
            items = items.subspan(row.size());
        }
        return result;
    }

    std::vector<BoxIndex> fewEnough(std::vector<BoxIndex> items, RowIndex layer) {
        while (items.size() > mostItems) {
            std::vector<BoxIndex> groups;
            for (std::size_t first = 0; first < items.size(); first += itemsInGroup) {
                const Items some = Items(items).subspan(first, std::min(itemsInGroup, items.size() - first));
                groups.push_back(some.size() == 1 ? some[0] : m_boxes.all.add(around(Box::Kind::Group, some, layer)));
            }
            items = std::move(groups);
        }
        return items;
    }

    Boxes& m_boxes;
    const Flow& m_flow;
    const RowTree& m_layers;
};

} // namespace

Boxes folded(Boxes boxes, const Flow& flow, const RowTree& layers) {
    Folder folder(boxes, flow, layers);
    for (const BoxIndex box : boxes.top)
        folder.fold(box);
    return boxes;
}

} // namespace layerscope
