#include "ui/charts/chart_panel.h"

#include "ui/style/qt_text.h"

#include <QBoxLayout>
#include <QGridLayout>
#include <QMenu>
#include <QToolButton>

namespace layerscope {

ChartPanel::ChartPanel(const QString& name, bool shortcuts, QWidget* parent)
    : QWidget(parent), m_view(new ChartView), m_controls(new QHBoxLayout), m_menu(new QMenu(this)) {
    m_view->setObjectName(name);
    addCommand(tr("Export Chart…"), shortcuts ? QKeySequence(Qt::CTRL | Qt::SHIFT | Qt::Key_E) : QKeySequence(),
               "Export", [this] { exportChart(); });
    addCommand(tr("Reset Zoom"), shortcuts ? QKeySequence(Qt::CTRL | Qt::Key_0) : QKeySequence(), "Reset",
               [this] { m_view->resetZoom(); });
    auto* button = new QToolButton;
    button->setObjectName(name + "Menu");
    button->setText(QStringLiteral("\u22ef"));
    button->setToolTip(tr("Zoom and export"));
    button->setAccessibleName(tr("Chart menu"));
    button->setAutoRaise(true);
    button->setFixedSize(ChartView::menuWidth, 20);
    connect(button, &QToolButton::clicked, this,
            [this, button] { m_menu->popup(button->mapToGlobal(button->rect().bottomLeft())); });

    auto* frame = new QFrame;
    frame->setFrameShape(QFrame::StyledPanel);
    auto* inFrame = new QGridLayout(frame);
    inFrame->setContentsMargins({});
    inFrame->addWidget(m_view, 0, 0);
    inFrame->addWidget(button, 0, 0, Qt::AlignTop | Qt::AlignRight);
    m_controls->addStretch();
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addLayout(m_controls);
    layout->addWidget(frame, 1);
}

void ChartPanel::addControl(QWidget* control, int stretch) {
    m_controls->setContentsMargins(0, 0, 0, 3);
    m_controls->setSpacing(6);
    m_controls->insertWidget(m_controls->count() - 1, control, stretch);
}

void ChartPanel::addCommand(const QString& text, const QKeySequence& keys, const QString& name,
                            const std::function<void()>& action) {
    QAction* command = addAction(text, keys, this, action);
    command->setObjectName(m_view->objectName() + name);
    m_menu->insertAction(m_menu->actions().value(0), command);
}

void ChartPanel::setChart(Chart chart, const QString& whyEmpty) {
    for (QAction* action : actions())
        action->setEnabled(!chart.empty());
    m_view->setChart(std::move(chart), whyEmpty);
}

void ChartPanel::exportChart() {
    emit exportRequested({tr("Export Chart"),
                          {tr("PNG image (*.png)"), tr("PDF (*.pdf)")},
                          qtText(m_view->chart().file),
                          qtText(m_view->chart().subject),
                          [this](const QString& extension) { return m_view->exported(extension); }});
}

} // namespace layerscope
