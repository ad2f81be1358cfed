#include "ui/shell/start_page.h"

#include "core/workspace/preferences/preferences.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QAction>
#include <QDir>
#include <QLabel>
#include <QPainter>
#include <QPushButton>
#include <QVBoxLayout>

namespace layerscope {
namespace {

QPushButton* buttonFor(QAction* action) {
    auto* button = new QPushButton(action->text().remove('&'));
    button->setObjectName(action->objectName() + "Button");
    button->setMinimumSize(140, 34);
    QObject::connect(button, &QPushButton::clicked, action, &QAction::trigger);
    return button;
}

QLabel* mutedLabel(const QString& text) {
    QLabel* label = plainLabel(text);
    label->setAlignment(Qt::AlignCenter);
    label->setWordWrap(true);
    label->setForegroundRole(QPalette::PlaceholderText);
    return label;
}

} // namespace

StartPage::StartPage(const QList<QAction*>& actions, QWidget* parent) : QWidget(parent), m_recent(new QVBoxLayout) {
    auto* icon = new QLabel;
    icon->setPixmap(applicationIcon().pixmap(80));
    QLabel* title = plainLabel(tr("Drop a PyTorch model here"));
    title->setFont(scaledFont(font(), 1.9, QFont::DemiBold));

    auto* buttons = new QHBoxLayout;
    buttons->addStretch();
    for (QAction* action : actions)
        buttons->addWidget(buttonFor(action));
    buttons->addStretch();

    auto* layout = new QVBoxLayout(this);
    layout->setSpacing(12);
    layout->addStretch(2);
    layout->addWidget(icon, 0, Qt::AlignCenter);
    layout->addWidget(title, 0, Qt::AlignCenter);
    layout->addWidget(
        mutedLabel(tr("A checkpoint, safetensors, a Hugging Face folder, TorchScript or a .pt2 shows the cost of each "
                      "layer.\nA profiler trace, a memory snapshot or a log shows what your GPU did, and a training "
                      "script can be recorded.")));
    layout->addLayout(buttons);
    layout->addSpacing(8);
    layout->addLayout(m_recent);
    layout->addStretch(3);
    m_recent->setSpacing(2);
}

void StartPage::setHighlighted(bool highlighted) {
    m_highlighted = highlighted;
    update();
}

void StartPage::paintEvent(QPaintEvent* /*event*/) {
    const QColor base = palette().color(QPalette::Base);
    const QColor accent = palette().color(QPalette::Highlight);
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(m_highlighted ? accent : blend(base, mutedText(palette()), 0.5F), 2, Qt::DashLine));
    painter.setBrush(m_highlighted ? blend(base, accent, 0.1F) : base);
    painter.drawRoundedRect(rect().adjusted(16, 16, -16, -16), 12, 12);
}

void StartPage::showEvent(QShowEvent* event) {
    QWidget::showEvent(event);
    while (QLayoutItem* item = m_recent->takeAt(0)) {
        delete item->widget();
        delete item;
    }
    constexpr qsizetype most = 6;
    const QStringList paths = preferences::recentFiles.get().mid(0, most);
    if (!paths.isEmpty())
        m_recent->addWidget(mutedLabel(tr("Recent files")));
    for (const QString& path : paths) {
        const QString shown = path.startsWith(QDir::homePath() + "/") ? "~" + path.mid(QDir::homePath().size()) : path;
        auto* button = new QPushButton(mnemonicFree(fontMetrics().elidedText(shown, Qt::ElideLeft, 560)));
        button->setObjectName("recentFile");
        button->setFlat(true);
        button->setCursor(Qt::PointingHandCursor);
        connect(button, &QPushButton::clicked, this, [this, path] { emit fileChosen(path); });
        m_recent->addWidget(button, 0, Qt::AlignCenter);
    }
}

} // namespace layerscope
