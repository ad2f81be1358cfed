// The blocks of one colour in an icicle chart, as a plottable with its own legend entry.
#pragma once

#include <qcustomplot.h>

namespace layerscope {

class IcicleBlocks : public QCPAbstractPlottable {
    Q_OBJECT

public:
    struct Block {
        /// In plot coordinates.
        QRectF place;
        QString label;
    };

    using QCPAbstractPlottable::QCPAbstractPlottable;

    void add(Block block) { m_blocks.push_back(std::move(block)); }
    const std::vector<Block>& blocks() const { return m_blocks; }

    // The chart sets its own ranges and finds what was clicked itself, across all colours.
    double selectTest(const QPointF& position, bool onlySelectable, QVariant* details) const override;
    QCPRange getKeyRange(bool& found, QCP::SignDomain domain) const override;
    QCPRange getValueRange(bool& found, QCP::SignDomain domain, const QCPRange& keys) const override;

protected:
    void draw(QCPPainter* painter) override;
    void drawLegendIcon(QCPPainter* painter, const QRectF& rect) const override;

private:
    std::vector<Block> m_blocks;
};

} // namespace layerscope
