// A chart in a frame, with one small menu for zooming and exporting.
#pragma once

#include "ui/charts/chart_view.h"
#include "ui/widgets/export.h"

#include <QWidget>

#include <functional>

class QBoxLayout;
class QMenu;

namespace layerscope {

class ChartPanel : public QWidget {
    Q_OBJECT

public:
    /// `name` is the object name of the view. The menu's button adds "Menu" to that, and its items "Export" and
    /// "Reset". One panel of a page may have the shortcuts.
    ChartPanel(const QString& name, bool shortcuts, QWidget* parent = nullptr);

    ChartView* view() const { return m_view; }
    /// An empty chart says `whyEmpty`, and has its commands disabled.
    void setChart(Chart chart, const QString& whyEmpty);

    /// In a row above the chart.
    void addControl(QWidget* control, int stretch = 0);
    /// At the top of the menu.
    void addCommand(const QString& text, const QKeySequence& keys, const QString& name,
                    const std::function<void()>& action);
    QMenu& menu() const { return *m_menu; }

signals:
    void exportRequested(const layerscope::Export& what);

private:
    void exportChart();

    ChartView* m_view;
    QBoxLayout* m_controls;
    QMenu* m_menu;
};

} // namespace layerscope
