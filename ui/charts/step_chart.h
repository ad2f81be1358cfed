// What takes the memory through one training step, as stacked areas, with its phases and its peak marked.
#pragma once

#include "ui/charts/chart.h"

namespace layerscope {

class StepChart : public Chart {
    Q_OBJECT

public:
    explicit StepChart(QWidget* parent = nullptr);

    /// Graph i is the top of the stack up to part i of memoryParts().
    void setRun(std::shared_ptr<const Run> run, const QString& whyEmpty);
    /// Shades the operators of this layer and its children. No row, or the top row, clears the shading.
    void highlightLayer(RowIndex layer);
    void resetZoom() override;

    QCPLayerable* selectionMark() const override { return m_shade; }
    QString hoverText(const QPoint& pixel) const override;

signals:
    void layerClicked(RowIndex layer);

protected:
    void applyPalette() override;
    void clickedAt(const QPoint& pixel) override;

private:
    const StepMoment* momentAt(const QPoint& pixel) const;
    void redraw();
    void markPhases();
    void markPeak();
    QCPItemText* addLabel(const QString& text, double x, double y, Qt::Alignment alignment);

    std::shared_ptr<const Run> m_run;
    QString m_whyEmpty;
    RowIndex m_highlighted;
    double m_top = 1;
    QCPGraph* m_shade = nullptr;
    std::vector<QCPAbstractItem*> m_marks;
};

} // namespace layerscope
