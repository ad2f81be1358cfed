#include "ui/widgets/cost_bar_delegate.h"

#include "ui/style/theme.h"

#include <QPainter>

namespace layerscope {

void CostBarDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const {
    const double change = index.data(SignedBarRole).toDouble();
    const double share = index.data(BarRole).toDouble();
    if (share <= 0 && change == 0) {
        QStyledItemDelegate::paint(painter, option, index);
        return;
    }
    // Paints the background, the bar and the text separately: the base class would paint the background over the bar.
    option.widget->style()->drawPrimitive(QStyle::PE_PanelItemViewItem, &option, painter, option.widget);
    const bool selected = option.state.testFlag(QStyle::State_Selected);
    QColor colour = option.palette.color(selected ? QPalette::HighlightedText : QPalette::Highlight);
    if (change != 0 && !selected)
        colour = changeColour(change > 0);
    colour.setAlphaF(selected ? 0.25F : option.palette.color(QPalette::Base).lightnessF() < 0.5F ? 0.6F : 0.28F);
    QRectF bar = option.rect.adjusted(7, 3, 0, -3);
    const double middle = bar.center().x();
    if (change != 0) {
        painter->fillRect(QRectF(middle, option.rect.top(), 1, option.rect.height()), colour);
        bar = QRectF(middle, bar.top(), change * bar.width() / 2, bar.height()).normalized();
    } else {
        bar.setWidth(bar.width() * share);
    }
    if (index.data(HatchedRole).toBool())
        colour.setAlphaF(std::min(1.0F, 2 * colour.alphaF()));
    painter->fillRect(bar, QBrush(colour, index.data(HatchedRole).toBool() ? Qt::BDiagPattern : Qt::SolidPattern));

    QStyleOptionViewItem text = option;
    text.state &= ~(QStyle::State_Selected | QStyle::State_MouseOver | QStyle::State_HasFocus);
    if (selected)
        text.palette.setColor(QPalette::Text, option.palette.color(QPalette::HighlightedText));
    QStyledItemDelegate::paint(painter, text, index);
}

QSize CostBarDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const {
    return {QStyledItemDelegate::sizeHint(option, index).width() + 8, option.fontMetrics.height() + 6};
}

} // namespace layerscope
