#include "ui/shell/run_delegate.h"

#include "ui/style/theme.h"

#include <QLineEdit>
#include <QPainter>

namespace layerscope {
namespace {

constexpr int rowMargin = 3;
constexpr double detailScale = 0.88;

int detailSpacing(const QStyleOptionViewItem& option) {
    return QFontMetrics(scaledFont(option.font, detailScale)).lineSpacing();
}

int headingHeight(const QStyleOptionViewItem& option, const QModelIndex& index) {
    return index.data(RunDelegate::HeadingRole).toString().isEmpty() ? 0
                                                                     : option.fontMetrics.lineSpacing() + 2 * rowMargin;
}

QStyleOptionViewItem belowHeading(QStyleOptionViewItem option, const QModelIndex& index) {
    option.rect.adjust(0, headingHeight(option, index), 0, 0);
    return option;
}

QRect titleRect(const QStyleOptionViewItem& option) {
    const int tick = option.widget->style()->pixelMetric(QStyle::PM_IndicatorWidth) + 9;
    return {option.rect.left() + tick, option.rect.top() + rowMargin, option.rect.width() - tick - 8,
            option.fontMetrics.lineSpacing()};
}

void drawElided(QPainter& painter, const QRect& line, const QString& text, Qt::TextElideMode mode) {
    painter.drawText(line, Qt::AlignVCenter | Qt::TextSingleLine,
                     painter.fontMetrics().elidedText(text, mode, line.width()));
}

/// At the right end of the line, which it shortens.
void drawBadge(QPainter& painter, QRect& line, const QString& text, const QColor& fill, const QColor& ink) {
    QRect badge = line.adjusted(0, 1, 0, -1);
    badge.setLeft(line.right() - painter.fontMetrics().horizontalAdvance(text) - 9);
    painter.setPen(Qt::NoPen);
    painter.setBrush(fill);
    painter.drawRoundedRect(badge, 4, 4);
    painter.setPen(ink);
    painter.drawText(badge, Qt::AlignCenter, text);
    line.setRight(badge.left() - 4);
}

} // namespace

QSize RunDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const {
    return {0, headingHeight(option, index) + option.fontMetrics.lineSpacing() + detailSpacing(option) + 2 * rowMargin};
}

void RunDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const {
    painter->save();
    if (const QRect heading(option.rect.topLeft(), QSize(option.rect.width(), headingHeight(option, index)));
        !heading.isEmpty()) {
        painter->fillRect(heading,
                          blend(option.palette.color(QPalette::Base), option.palette.color(QPalette::Text), 0.07F));
        painter->setFont(scaledFont(option.font, 1, QFont::DemiBold));
        painter->setPen(option.palette.color(QPalette::Text));
        drawElided(*painter, heading.adjusted(4, 0, -4, 0), index.data(HeadingRole).toString(), Qt::ElideMiddle);
    }
    QStyleOptionViewItem frame = belowHeading(option, index);
    initStyleOption(&frame, index);
    frame.text.clear();
    const QStyle& style = *option.widget->style();
    style.drawControl(QStyle::CE_ItemViewItem, &frame, painter, option.widget);
    if (const QVariant colour = index.data(ColourRole); colour.isValid()) {
        painter->setPen(mutedText(option.palette)); // Fusion's own frame vanishes in the dark theme
        painter->drawRect(
            style.subElementRect(QStyle::SE_ItemViewItemCheckIndicator, &frame, option.widget).adjusted(0, 0, -1, -1));
        const QRect stripe(frame.rect.right() - 4, frame.rect.top(), 5, frame.rect.height() - 1);
        painter->fillRect(stripe.adjusted(-1, 0, 0, 1), option.palette.base());
        painter->fillRect(stripe, colour.value<QColor>());
    }
    const bool selected = option.state.testFlag(QStyle::State_Selected);
    QRect line = titleRect(frame);
    QRect details(line.left(), line.bottom() + 1, line.width(), detailSpacing(option));
    const QColor ink = option.palette.color(selected ? QPalette::HighlightedText : QPalette::Text);
    painter->setRenderHint(QPainter::Antialiasing);
    painter->setFont(scaledFont(option.font, 0.82));
    if (index.data(HasProblemRole).toBool())
        drawBadge(*painter, index.data(IsForecastRole).toBool() ? details : line, tr("problem"), changeColour(true),
                  Qt::white);
    if (index.data(IsForecastRole).toBool())
        drawBadge(*painter, line, tr("forecast"), qtColour(Colour::tint(), ink), ink);
    painter->setFont(option.font);
    painter->setPen(ink);
    drawElided(*painter, line, index.data().toString(), Qt::ElideRight);
    painter->setFont(scaledFont(option.font, detailScale));
    painter->setPen(selected ? ink : mutedText(option.palette));
    drawElided(*painter, details, index.data(DetailsRole).toString(), Qt::ElideRight);
    painter->restore();
}

void RunDelegate::updateEditorGeometry(QWidget* editor, const QStyleOptionViewItem& option,
                                       const QModelIndex& index) const {
    editor->setGeometry(titleRect(belowHeading(option, index)).adjusted(-3, -3, 0, 3));
}

void RunDelegate::setEditorData(QWidget* editor, const QModelIndex& index) const {
    if (!qobject_cast<QLineEdit*>(editor)->isModified())
        QStyledItemDelegate::setEditorData(editor, index);
}

bool RunDelegate::editorEvent(QEvent* event, QAbstractItemModel* model, const QStyleOptionViewItem& option,
                              const QModelIndex& index) {
    return QStyledItemDelegate::editorEvent(event, model, belowHeading(option, index), index);
}

} // namespace layerscope
