// A chart as SVG, for a report or a notebook.
#pragma once

#include "core/report/charts/chart.h"

namespace layerscope {

/// One <svg> element, without the chart's title and caption. Inside a page it takes the colour of the page's text, and
/// as a file it follows the reader's light or dark theme. Whatever is finer than a pixel is left out.
std::string svgText(const Chart& chart);

} // namespace layerscope
