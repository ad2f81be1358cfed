// A chart in a frame, with its controls: at least Reset Zoom and Export.
#pragma once

#include "ui/charts/chart_view.h"
#include "ui/widgets/export.h"

#include <QWidget>

#include <functional>

class QBoxLayout;

namespace layerscope {

class ChartPanel : public QWidget {
    Q_OBJECT

public:
    /// The controls go in a column beside the chart, or in a row above it. `name` is the object name of the view, and
    /// its buttons add "ResetButton" or "ExportButton" to that. One panel of a page may have the shortcuts.
    ChartPanel(const QString& name, Qt::Orientation controls, bool shortcuts, QWidget* parent = nullptr);

    ChartView* view() const { return m_view; }
    /// An empty chart says `whyEmpty`, and has its buttons disabled.
    void setChart(Chart chart, const QString& whyEmpty);

    /// Adds a control before the layout's stretch.
    void addControl(QWidget* control, int stretch = 0);
    /// Adds a button after the layout's stretch, before the existing buttons.
    void addButton(const QString& text, const QKeySequence& keys, const QString& name,
                   const std::function<void()>& action);

signals:
    void exportRequested(const layerscope::Export& what);

private:
    void exportChart();

    ChartView* m_view;
    QBoxLayout* m_controls;
    int m_controlCount = 0;
};

} // namespace layerscope
