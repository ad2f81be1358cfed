#include "ui/widgets/notice_list.h"

#include "ui/style/qt_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/elided_label.h"

#include <QEvent>
#include <QHBoxLayout>
#include <QLabel>
#include <QStyle>
#include <QToolButton>

#include <array>

namespace layerscope {
namespace {

struct Look {
    const char* name;
    QRgb tint;
    QStyle::StandardPixmap icon;
};

/// In the order of NoticeLine::Severity.
constexpr auto looks = std::to_array<Look>({
    {"error", 0xE5484D, QStyle::SP_MessageBoxCritical},
    {"warning", 0xE69F00, QStyle::SP_MessageBoxWarning},
    {"information", 0x56B4E9, QStyle::SP_MessageBoxInformation},
});

} // namespace

NoticeList::NoticeList(QWidget* parent) : QScrollArea(parent) {
    setFrameShape(QFrame::NoFrame);
    setWidgetResizable(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setFocusPolicy(Qt::NoFocus);
    rebuild();
}

void NoticeList::setNotices(const QList<NoticeLine>& notices) {
    QList<NoticeLine> sorted = notices;
    std::ranges::stable_sort(sorted, {}, [](const NoticeLine& line) { // tables are never limited without saying so
        return std::tuple(line.severity != NoticeLine::Severity::Error, line.notice.code != NoticeCode::Excerpt,
                          line.severity);
    });
    if (sorted == m_notices)
        return;
    m_notices = sorted;
    m_isOpen &= !m_notices.isEmpty();
    rebuild();
}

void NoticeList::rebuild() {
    if (QWidget* old = takeWidget())
        old->deleteLater(); // one of its buttons may be what called us
    auto* content = new QWidget;
    auto* layout = new QVBoxLayout(content);
    layout->setContentsMargins({});
    layout->setSpacing(3);
    for (const NoticeLine& notice : std::as_const(m_notices)) {
        QWidget* line = makeLine(notice, layout->count() == 0);
        layout->addWidget(line);
        if (!m_isOpen && layout->count() > 1 && notice.severity != NoticeLine::Severity::Error)
            line->hide();
    }
    setWidget(content);
    setVisible(parentWidget() && layout->count() > 0);
    fitHeight();
}

/// As tall as its notices, up to a limit past which it scrolls, so that they never crowd out the figures.
void NoticeList::fitHeight() {
    constexpr int mostLines = 10;
    const QLayout* lines = widget()->layout();
    const int wanted =
        lines->hasHeightForWidth() ? lines->totalHeightForWidth(width()) : lines->totalSizeHint().height();
    setFixedHeight(std::clamp(wanted, 0, mostLines * fontMetrics().lineSpacing()));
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

QToolButton* NoticeList::makeOpener() {
    const auto hidden = std::count_if(m_notices.begin() + 1, m_notices.end(), [](const NoticeLine& line) {
        return line.severity != NoticeLine::Severity::Error;
    });
    auto* opener = new QToolButton;
    opener->setObjectName(m_isOpen ? "fewerNotices" : "moreNotices");
    opener->setText(m_isOpen ? tr("Less") : hidden > 0 ? tr("%1 more").arg(hidden) : tr("More"));
    opener->setArrowType(m_isOpen ? Qt::DownArrow : Qt::UpArrow);
    opener->setIconSize({10, 10});
    opener->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    opener->setAutoRaise(true);
    connect(opener, &QToolButton::clicked, this, [this] {
        m_isOpen = !m_isOpen;
        rebuild();
    });
    return opener;
}

QWidget* NoticeList::makeLine(const NoticeLine& shown, bool isFirst) {
    const Notice& notice = shown.notice;
    const Look& look = looks.at(static_cast<std::size_t>(shown.severity));
    auto* line = new QWidget;
    QPalette tinted = palette();
    tinted.setColor(QPalette::Window, blend(tinted.color(QPalette::Base), look.tint, 0.2F));
    line->setPalette(tinted);
    line->setAutoFillBackground(true);

    auto* icon = new QLabel;
    icon->setPixmap(style()->standardIcon(look.icon).pixmap(16));
    auto* label = new ElidedLabel(qtText(notice.text));
    label->setObjectName(look.name);
    label->setWordWrap(m_isOpen || shown.severity == NoticeLine::Severity::Error);
    label->setToolTip(label->wordWrap() ? QString() : toolTipText(label->text()));
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    auto* close = new QToolButton;
    close->setText(QStringLiteral("\u00d7"));
    close->setToolTip(tr("Dismiss"));
    close->setAccessibleName(tr("Dismiss"));
    close->setAutoRaise(true);
    connect(close, &QToolButton::clicked, this, [this, notice] { emit dismissed(notice); });

    auto* layout = new QHBoxLayout(line);
    layout->setContentsMargins(8, 1, 2, 1);
    layout->addWidget(icon);
    layout->addWidget(label, 1);
    if (!shown.button.isEmpty()) {
        auto* button = new QToolButton;
        button->setObjectName("remedy " + qtText(nameOf(notice.remedy)));
        button->setText(shown.button);
        connect(button, &QToolButton::clicked, this, [this, remedy = notice.remedy] { emit remedyChosen(remedy); });
        layout->addWidget(button);
    }
    if (isFirst && m_notices.last().severity != NoticeLine::Severity::Error)
        layout->addWidget(makeOpener());
    layout->addWidget(close);
    return line;
}

} // namespace layerscope
