// The series of a chart as QCustomPlot's plottables.
#pragma once

#include "core/report/charts/chart.h"

#include <qcustomplot.h>

namespace layerscope {

/// `series` must outlive the plottable. `text` is the theme's colour for text.
QCPAbstractPlottable* addPlottable(QCustomPlot& plot, const Chart::Series& series, const QColor& text);

void addLegendEntry(QCPLegend& legend, QCPAbstractPlottable& plottable, const Chart::Series& series);

} // namespace layerscope
