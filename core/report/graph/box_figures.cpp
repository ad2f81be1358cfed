#include "core/report/graph/box_figures.h"

#include "core/report/compare/comparison_summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace layerscope {

BoxFigures::BoxFigures(const ModelGraph& model, Shading shading)
    : m_model(model), m_shading(std::move(shading)), m_rows(rowsOf(*model.run)),
      m_baselineRows(m_shading.baseline ? rowsOf(*m_shading.baseline) : Rows()) {
    for (const Box& box : model.boxes.all) {
        if (box.layer && (box.kind == Box::Kind::Step || box.kind == Box::Kind::Layer))
            ++m_calls[keyOf(box)];
    }
}

BoxFigures::Rows BoxFigures::rowsOf(const Run& run) {
    Rows rows;
    for (const Row& row : run.layers)
        rows.emplace(Key(row.path, ""), &row);
    for (const Row& row : run.operators) {
        if (row.layer)
            rows.emplace(Key(row.path, row.type), &row);
    }
    return rows;
}

BoxFigures::Key BoxFigures::keyOf(const Box& box) const {
    return {m_model.run->layers[box.layer].path,
            box.kind == Box::Kind::Step ? std::string_view(m_model.flow.steps[box.first].name) : ""};
}

int BoxFigures::callsLike(const Box& box) const {
    return m_calls.at(keyOf(box));
}

void BoxFigures::count(BoxIndex index, std::map<Key, int>& calls) const {
    const Box& box = m_model.boxes[index];
    if (box.kind == Box::Kind::Repeat || box.kind == Box::Kind::Group) {
        for (const BoxIndex item : box.items)
            count(item, calls);
    } else if (box.layer) {
        ++calls[keyOf(box)];
    }
}

std::optional<double> BoxFigures::costIn(const Rows& rows, const Key& key) const {
    const auto row = rows.find(key);
    const Column& cost = m_shading.cost ? *m_shading.cost : column("time_ms");
    return row == rows.end() ? std::nullopt : numberIn(cost.cell(*row->second));
}

/// Errors do not add up, and they span many powers of ten. The shade covers the three below the tolerance and two
/// above.
BoxFigure BoxFigures::worstError(const std::map<Key, int>& calls) const {
    std::optional<double> worst;
    for (const auto& [key, count] : calls)
        worst = std::max(worst, costIn(m_rows, key));
    if (!worst)
        return {};
    const double tolerance = std::max(m_model.run->values.value_or(ValueCheck()).tolerance, 1e-12);
    return {std::clamp(std::log10(*worst / tolerance) + 3, 0.0, fullShadeOfError), quantityText(*worst, Unit::Error)};
}

BoxFigure BoxFigures::of(const std::vector<BoxIndex>& boxes) const {
    std::map<Key, int> calls;
    for (const BoxIndex box : m_shading.cost || m_shading.baseline ? boxes : std::vector<BoxIndex>())
        count(box, calls);
    if (m_shading.cost && m_shading.cost->has(Column::ofValues))
        return worstError(calls);
    // A run has one figure for all calls of a layer. So a box with only some of them either says so, or lacks them.
    const Box::Kind kind = m_model.boxes[boxes[0]].kind;
    const bool isOneKind = kind == Box::Kind::Layer || kind == Box::Kind::Step;
    std::optional<double> sum;
    double baseline = 0;
    int here = 0;
    int everywhere = 0;
    for (const auto& [key, count] : calls) {
        here += count;
        everywhere += m_calls.at(key);
        const auto cost = costIn(m_rows, key);
        const auto before = costIn(m_baselineRows, key);
        if (!cost || (m_shading.baseline && !before) || (count < m_calls.at(key) && !isOneKind))
            continue;
        sum = sum.value_or(0) + *cost;
        baseline += before.value_or(0);
    }
    if (!sum || *sum <= 0)
        return {};
    if (m_shading.baseline)
        return baseline > 0 ? BoxFigure{std::log2(*sum / baseline), speedupText(Speedup{baseline / *sum})}
                            : BoxFigure();
    const std::string text = quantityText(*sum, m_shading.cost->unit);
    if (here < everywhere && !isOneKind)
        return {sum, "at least " + text};
    return {sum, everywhere > 1 && isOneKind ? fmt::format("{} in {} calls", text, everywhere) : text};
}

} // namespace layerscope
