// One cost of every layer as nested blocks: a parent above its children, and each as wide as it is costly.
#pragma once

#include "core/report/icicle.h"
#include "ui/charts/chart.h"

namespace layerscope {

class IcicleChart : public Chart {
    Q_OBJECT

public:
    explicit IcicleChart(QWidget* parent = nullptr);

    void setRun(std::shared_ptr<const Run> run, const Column& cost);
    /// `layer` is a row of Run::layers. No row, or the top row, clears the highlight.
    void highlightLayer(RowIndex layer);
    void zoomToHighlighted();
    void resetZoom() override;

    const std::vector<IcicleBlock>& blocks() const { return m_blocks; }
    /// Where a block is drawn.
    QRect pixelsOf(const IcicleBlock& block) const;

signals:
    void layerClicked(RowIndex layer);

protected:
    QCPLayerable* selectionMark() const override { return m_outline; }
    QString hoverText(const QPoint& pixel) const override;
    void applyPalette() override;
    void clickedAt(const QPoint& pixel) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;

private:
    const IcicleBlock* blockAt(const QPoint& pixel) const;
    const IcicleBlock* highlightedBlock() const;
    void addPlottables();
    void showFromDepth(int depth);

    std::shared_ptr<const Run> m_run;
    const Column* m_cost = nullptr;
    std::vector<IcicleBlock> m_blocks;
    double m_total = 1;
    int m_levels = 1;
    RowIndex m_highlighted;
    QCPItemRect* m_outline;
};

} // namespace layerscope
