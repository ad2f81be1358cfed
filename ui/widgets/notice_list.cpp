#include "ui/widgets/notice_list.h"

#include "ui/qt_text.h"
#include "ui/theme.h"

#include <QEvent>
#include <QHBoxLayout>
#include <QLabel>
#include <QStyle>
#include <QToolButton>

namespace layerscope {

NoticeList::NoticeList(QWidget* parent) : QScrollArea(parent) {
    setFrameShape(QFrame::NoFrame);
    setWidgetResizable(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setFocusPolicy(Qt::NoFocus);
    rebuild();
}

void NoticeList::setNotices(const QStringList& errors, const QStringList& warnings) {
    if (errors == m_errors && warnings == m_warnings)
        return;
    m_errors = errors;
    m_warnings = warnings;
    rebuild();
}

void NoticeList::rebuild() {
    if (QWidget* old = takeWidget())
        old->deleteLater(); // one of its buttons may be what called us
    auto* content = new QWidget;
    auto* layout = new QVBoxLayout(content);
    layout->setContentsMargins({});
    layout->setSpacing(3);
    for (const QString& error : std::as_const(m_errors))
        layout->addWidget(makeNotice(error, true));
    for (const QString& warning : std::as_const(m_warnings))
        layout->addWidget(makeNotice(warning, false));
    setWidget(content);
    setVisible(parentWidget() && layout->count() > 0);
    fitHeight();
}

/// As tall as its notices, up to a limit past which it scrolls, so that they never crowd out the figures.
void NoticeList::fitHeight() {
    constexpr int mostLines = 10;
    setFixedHeight(std::clamp(widget()->heightForWidth(width()), 0, mostLines * fontMetrics().lineSpacing()));
}

void NoticeList::resizeEvent(QResizeEvent* event) {
    QScrollArea::resizeEvent(event);
    fitHeight();
}

void NoticeList::changeEvent(QEvent* event) {
    QScrollArea::changeEvent(event);
    if (event->type() == QEvent::PaletteChange)
        QMetaObject::invokeMethod(this, &NoticeList::rebuild, Qt::QueuedConnection);
}

QWidget* NoticeList::makeNotice(const QString& text, bool isError) {
    auto* notice = new QWidget;
    QPalette tinted = palette();
    tinted.setColor(QPalette::Window, blend(tinted.color(QPalette::Base), isError ? 0xE5484D : 0xE69F00, 0.2F));
    notice->setPalette(tinted);
    notice->setAutoFillBackground(true);

    auto* icon = new QLabel;
    icon->setPixmap(
        style()->standardIcon(isError ? QStyle::SP_MessageBoxCritical : QStyle::SP_MessageBoxWarning).pixmap(16));
    QLabel* label = plainLabel(text);
    label->setObjectName(isError ? "error" : "warning");
    label->setWordWrap(true);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    auto* close = new QToolButton;
    close->setText(QStringLiteral("\u00d7"));
    close->setToolTip(tr("Dismiss"));
    close->setAccessibleName(tr("Dismiss"));
    close->setAutoRaise(true);
    connect(close, &QToolButton::clicked, this, [this, text] { emit dismissed(text); });

    auto* layout = new QHBoxLayout(notice);
    layout->setContentsMargins(8, 2, 2, 2);
    layout->addWidget(icon);
    layout->addWidget(label, 1);
    layout->addWidget(close);
    return notice;
}

} // namespace layerscope
