// A comparison with what every part of the Compare page needs to draw it.
#pragma once

#include "core/report/charts/comparison_charts.h"
#include "core/report/tables/columns.h"

#include <QColor>
#include <QStringList>

namespace layerscope {

struct ShownComparison {
    Comparison comparison;
    ChartedRuns charted;
    /// The same labels and colours, for Qt.
    QStringList labels;
    QList<QColor> colours;
    /// What the bars and the differences are of.
    const Column* cost = nullptr;
    /// The cut at the chosen depth, in the chosen order.
    std::vector<ComparedLayer> layers;

    const Runs& runs() const { return comparison.runs; }
};

} // namespace layerscope
