// How the values of one tensor are spread.
#pragma once

#include "core/model/tensors/tensor_statistics.h"
#include "ui/charts/chart.h"

namespace layerscope {

class HistogramChart : public Chart {
    Q_OBJECT

public:
    explicit HistogramChart(QWidget* parent = nullptr);

    void setStatistics(TensorStatistics statistics, const QString& whyEmpty);
    void resetZoom() override;

protected:
    QString hoverText(const QPoint& pixel) const override;

private:
    TensorStatistics m_statistics;
    double m_start = 0;
    double m_binWidth = 1;
};

} // namespace layerscope
