// The icicle chart with its controls: which cost it shows, zoom, and export.
#pragma once

#include "core/model/run.h"

#include <QWidget>

class QComboBox;

namespace layerscope {

class IcicleChart;

class IciclePanel : public QWidget {
    Q_OBJECT

public:
    explicit IciclePanel(QWidget* parent = nullptr);

    void setRun(std::shared_ptr<const Run> run);
    void highlightLayer(int layer);

signals:
    void layerClicked(int layer);
    /// One of the two is empty.
    void exported(const QString& path, const QString& error);

private:
    void redraw();
    void exportChart();

    std::shared_ptr<const Run> m_run;
    QComboBox* m_cost;
    IcicleChart* m_chart;
    /// The key of the cost to show wherever a run has it.
    QString m_preferred = "flops";
};

} // namespace layerscope
