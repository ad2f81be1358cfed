// The icicle chart with the choice of which cost it shows.
#pragma once

#include "ui/charts/chart_panel.h"

class QComboBox;

namespace layerscope {

class IcicleChart;

class IciclePanel : public ChartPanel {
    Q_OBJECT

public:
    IciclePanel();

    void setRun(std::shared_ptr<const Run> run);
    void highlightLayer(RowIndex layer);

signals:
    void layerClicked(RowIndex layer);

private:
    explicit IciclePanel(IcicleChart* chart);
    void redraw();

    std::shared_ptr<const Run> m_run;
    QComboBox* m_cost;
    IcicleChart* m_chart;
    /// The key of the cost that the user has chosen, to show wherever a run has it.
    QString m_chosen;
    QString m_chosenForTraces;
};

} // namespace layerscope
