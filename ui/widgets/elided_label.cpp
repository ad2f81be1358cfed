#include "ui/widgets/elided_label.h"

#include <QPainter>

namespace layerscope {

ElidedLabel::ElidedLabel(const QString& text, QWidget* parent) : QLabel(parent) {
    setTextFormat(Qt::PlainText);
    setText(text);
}

QSize ElidedLabel::sizeHint() const {
    return wordWrap() ? QLabel::sizeHint() : QSize(QLabel::sizeHint().width(), fontMetrics().height());
}

QSize ElidedLabel::minimumSizeHint() const {
    return wordWrap() ? QLabel::minimumSizeHint() : QSize(0, fontMetrics().height());
}

void ElidedLabel::paintEvent(QPaintEvent* event) {
    if (wordWrap() || (fontMetrics().horizontalAdvance(text()) <= contentsRect().width() && !text().contains('\n')))
        return QLabel::paintEvent(event);
    QPainter painter(this);
    painter.drawText(contentsRect(), Qt::AlignVCenter,
                     fontMetrics().elidedText(text().simplified(), Qt::ElideRight, contentsRect().width()));
}

} // namespace layerscope
