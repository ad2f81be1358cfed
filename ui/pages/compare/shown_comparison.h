// A comparison with what every part of the Compare page needs to draw it.
#pragma once

#include "core/report/columns.h"
#include "core/report/comparison_summary.h"

#include <QColor>
#include <QStringList>

namespace layerscope {

struct ShownComparison {
    Comparison comparison;
    /// One of each for every run.
    QStringList labels;
    QList<QColor> colours;
    /// What the bars and the differences are of.
    const Column* cost = nullptr;
    /// The cut at the chosen depth, in the chosen order.
    std::vector<ComparedLayer> layers;
    /// For an exported chart: where its figures come from.
    QString caption;

    const Runs& runs() const { return comparison.runs; }
};

} // namespace layerscope
