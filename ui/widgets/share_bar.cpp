#include "ui/widgets/share_bar.h"

#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QPainter>

namespace layerscope {

namespace {

constexpr int barHeight = 14;
constexpr int swatchSide = 10;

} // namespace

ShareBar::ShareBar(QWidget* parent) : QWidget(parent) {
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Minimum);
}

void ShareBar::setShares(std::vector<Share> shares, std::optional<std::int64_t> capacity) {
    std::erase_if(shares, [](const Share& share) { return share.amount <= 0; });
    m_shares = std::move(shares);
    m_capacity = capacity;
    m_labels.clear();
    for (const Share& share : m_shares)
        m_labels << share.title + " " +
                        qtText(quantityText(static_cast<double>(share.amount) / (m_unit == Unit::Bytes ? 1 : 1e6),
                                            m_unit));
    setAccessibleName((m_caption + " " + m_labels.join(", ")).trimmed());
    updateGeometry();
    update();
}

std::vector<QRect> ShareBar::legendPlaces(int width) const {
    std::vector<QRect> places;
    QPoint next(m_caption.isEmpty() ? 0 : fontMetrics().horizontalAdvance(m_caption) + 10, barHeight + 6);
    for (const QString& label : m_labels) {
        const QSize size(fontMetrics().horizontalAdvance(label) + swatchSide + 5, fontMetrics().height());
        if (next.x() > 0 && next.x() + size.width() > width)
            next = {0, next.y() + size.height()};
        places.emplace_back(next, size);
        next.rx() += size.width() + 16;
    }
    return places;
}

int ShareBar::heightForWidth(int width) const {
    return m_shares.empty() ? barHeight : legendPlaces(width).back().bottom() + 2;
}

void ShareBar::paintEvent(QPaintEvent* /*event*/) {
    double total = 0;
    for (const Share& share : m_shares)
        total += static_cast<double>(share.amount);
    const auto capacity = static_cast<double>(m_capacity.value_or(0));
    const double scale = (width() - 2) / std::max({total, capacity, 1.0});
    QPainter painter(this);
    painter.fillRect(QRectF(0, 2, capacity * scale, barHeight),
                     blend(palette().color(QPalette::Window), palette().color(QPalette::Text), 0.12F));
    const auto places = legendPlaces(width());
    painter.drawText(QRect(0, barHeight + 6, width(), fontMetrics().height()), Qt::AlignVCenter, m_caption);
    double left = 0;
    for (qsizetype i = 0; i < m_labels.size(); ++i) {
        const double length = static_cast<double>(m_shares[i].amount) * scale;
        painter.fillRect(QRectF(left, 2, std::max(length, 1.0), barHeight), m_shares[i].colour);
        left += length;
        painter.fillRect(places[i].left(), places[i].center().y() - swatchSide / 2 + 1, swatchSide, swatchSide,
                         m_shares[i].colour);
        painter.drawText(places[i], Qt::AlignRight | Qt::AlignVCenter, m_labels[i]);
    }
    if (m_capacity)
        painter.fillRect(QRectF(capacity * scale, 0, 2, barHeight + 4), palette().text());
}

} // namespace layerscope
