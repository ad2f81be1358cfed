// The cost of any box of a graph, from the rows of its run.
#pragma once

#include "core/report/graph/picture.h"

#include <map>

namespace layerscope {

struct BoxFigure {
    /// The cost, or the base-2 logarithm of the slow-down. Unset if it is unknown.
    std::optional<double> value;
    /// With a word on what else it covers, or leaves out.
    std::string text;
};

/// The value of a BoxFigure for an error that is as bad as any.
constexpr double fullShadeOfError = 5;

class BoxFigures {
public:
    BoxFigures(const ModelGraph& model, Shading shading);

    /// Of these boxes together.
    BoxFigure of(const std::vector<BoxIndex>& boxes) const;
    /// How many boxes have the same layer, or the same operator in the same layer.
    int callsLike(const Box& box) const;

private:
    /// A layer's path, and "" or one of its operators.
    using Key = std::pair<std::string_view, std::string_view>;
    using Rows = std::map<Key, const Row*>;

    static Rows rowsOf(const Run& run);
    Key keyOf(const Box& box) const;
    void count(BoxIndex index, std::map<Key, int>& calls) const;
    BoxFigure worstError(const std::map<Key, int>& calls) const;
    std::optional<double> costIn(const Rows& rows, const Key& key) const;

    const ModelGraph& m_model;
    const Shading m_shading;
    const Rows m_rows;
    const Rows m_baselineRows;
    std::map<Key, int> m_calls;
};

} // namespace layerscope
