// Memory over epochs, steps or time, for any number of series of any number of runs.
#pragma once

#include "core/report/memory_lines.h"
#include "ui/charts/chart.h"

namespace layerscope {

class HistoryChart : public Chart {
    Q_OBJECT

public:
    struct Curve {
        MemoryLine line;
        QString label;
        QColor colour;
    };

    explicit HistoryChart(QWidget* parent = nullptr);

    /// All against the same kind of x. Graph i is curve i. The view follows the data until the user zooms or pans.
    void setCurves(std::vector<Curve> curves, const QString& whyEmpty);
    void resetZoom() override;

protected:
    QString hoverText(const QPoint& pixel) const override;
    void applyPalette() override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void addCapacityLines();

    std::vector<Curve> m_curves;
    QString m_whyEmpty;
    XUnit m_xUnit = XUnit::Epoch;
    QCPRange m_wholeX;
    double m_top = 1;
};

} // namespace layerscope
