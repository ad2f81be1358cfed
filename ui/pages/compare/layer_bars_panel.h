// The paired bars and the speed-up chart, which scroll as one.
#pragma once

#include "ui/pages/compare/shown_comparison.h"

#include <QWidget>

class QScrollBar;

namespace layerscope {

class ChartPanel;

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
    /// Brings the other chart and the scroll bar to the rows that this one shows.
    void follow(const ChartPanel* leader);

    std::shared_ptr<const ShownComparison> m_shown;
    ChartPanel* m_costs;
    ChartPanel* m_speedups;
    QScrollBar* m_scroll;
};

} // namespace layerscope
