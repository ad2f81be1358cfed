// What every chart has: the window's colours, axes in readable units, hover text, and export.
#pragma once

#include "core/report/columns.h"

#include <qcustomplot.h>

namespace layerscope {

class Chart : public QCustomPlot {
    Q_OBJECT

public:
    explicit Chart(QWidget* parent = nullptr);

    /// Titles the axis, and writes its ticks with their unit. Ratios are always logarithmic.
    static void setAxisUnit(QCPAxis* axis, const QString& title, Unit unit, bool logarithmic = false);

    /// The chart as a file, with `caption` above it to say where its figures come from. `extension` is "pdf", or else
    /// it is a PNG. Throws Error if it cannot be made.
    std::string exported(const QString& extension, const QString& caption);

    virtual void resetZoom() = 0;

protected:
    /// Its colours as when it is enabled, since it may be drawn while its tab is not.
    QPalette palette() const;
    /// Removes every plottable, and all that is in the legend.
    void clearPlot();
    /// Call it after adding the legend's entries: it keeps them together at the left, `perRow` in each row.
    void packLegend(int perRow = 0);
    /// Like packLegend(), with as many entries in each row as fit.
    void fitLegend();
    /// Says why the chart is empty, in place of its axes; "" shows the axes.
    void setEmptyText(const QString& text);
    /// What marks the selected layer, and is left out of exports; null if nothing does.
    virtual QCPLayerable* selectionMark() const { return nullptr; }
    /// A click that was no drag.
    virtual void clickedAt(const QPoint& /*pixel*/) {}
    /// Plain text for the tooltip at this pixel; "" for none.
    virtual QString hoverText(const QPoint& pixel) const = 0;
    virtual void applyPalette();

    bool event(QEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;

private:
    void recolour(const QColor& from, const QColor& to);

    /// What its content was last drawn with.
    QPalette m_drawnWith;
    QCPItemText* m_emptyText;
    std::optional<QPoint> m_pressedAt;
};

} // namespace layerscope
