#include "ui/charts/icicle_blocks.h"

#include "ui/style/theme.h"

namespace layerscope {
namespace {

/// Any pattern is drawn lighter on top of the colour, so that a label stays readable.
void fill(QCPPainter* painter, const QRectF& box, const QBrush& brush) {
    painter->fillRect(box, brush.color());
    if (brush.style() != Qt::SolidPattern)
        painter->fillRect(box, QBrush(QColor(255, 255, 255, 170), brush.style()));
}

} // namespace

double IcicleBlocks::selectTest(const QPointF& /*position*/, bool /*onlySelectable*/, QVariant* /*details*/) const {
    return -1;
}

QCPRange IcicleBlocks::getKeyRange(bool& found, QCP::SignDomain /*domain*/) const {
    found = false;
    return {};
}

QCPRange IcicleBlocks::getValueRange(bool& found, QCP::SignDomain domain, const QCPRange& /*keys*/) const {
    return getKeyRange(found, domain);
}

void IcicleBlocks::draw(QCPPainter* painter) {
    const QRectF visible = clipRect();
    painter->setAntialiasing(false);
    painter->setFont(scaledFont(mParentPlot->font(), 0.9));
    painter->setPen(qGray(mBrush.color().rgb()) > 110 ? QColor(0x14171A) : QColor(0xF2F3F5));
    const QFontMetricsF metrics(painter->font());
    for (const auto& [place, label] : m_blocks) {
        QRectF box = QRectF(coordsToPixels(place.left(), place.top()), coordsToPixels(place.right(), place.bottom()));
        if (!box.normalized().intersects(visible))
            continue;
        box = box.normalized().intersected(visible);
        box.adjust(0, 0, box.width() > 3 ? -1 : 0, -1); // a gap, where there is room for one
        fill(painter, box, mBrush);
        if (box.width() < 2 * metrics.averageCharWidth() + 4 || box.height() < metrics.capHeight() + 3)
            continue;
        const QString text = metrics.elidedText(
            label, label.contains('.') && label.back().isDigit() ? Qt::ElideLeft : Qt::ElideRight, box.width() - 5);
        if (text == label || text.size() > 3)
            painter->drawText(box.adjusted(3, 0, 0, 0), Qt::AlignVCenter | Qt::TextSingleLine | Qt::TextDontClip, text);
    }
}

void IcicleBlocks::drawLegendIcon(QCPPainter* painter, const QRectF& rect) const {
    fill(painter, rect, mBrush);
}

} // namespace layerscope
