// The paired bars and the speed-up chart, which scroll as one.
#pragma once

#include "ui/pages/compare/shown_comparison.h"

#include <QWidget>

class QScrollBar;

namespace layerscope {

class ChartPanel;
class LayerBarChart;

class LayerBarsPanel : public QWidget {
    Q_OBJECT
public:
    explicit LayerBarsPanel(QWidget* parent = nullptr);

    void setComparison(std::shared_ptr<const ShownComparison> shown);
    /// Highlights the layer, or its ancestor among the layers shown.
    void selectLayer(const std::string& path);

signals:
    void layerSelected(const std::string& path);

private:
    void scrollTogether();

    std::shared_ptr<const ShownComparison> m_shown;
    LayerBarChart* m_costs;
    LayerBarChart* m_speedups;
    ChartPanel* m_costPanel;
    ChartPanel* m_speedupPanel;
    QScrollBar* m_scroll;
};

} // namespace layerscope
