#include "ui/charts/chart_panel.h"

#include "ui/style/qt_text.h"

#include <QBoxLayout>
#include <QToolButton>

namespace layerscope {

ChartPanel::ChartPanel(const QString& name, Qt::Orientation controls, bool shortcuts, QWidget* parent)
    : QWidget(parent), m_view(new ChartView),
      m_controls(new QBoxLayout(controls == Qt::Vertical ? QBoxLayout::TopToBottom : QBoxLayout::LeftToRight)) {
    m_view->setObjectName(name);
    m_controls->setSpacing(3);
    m_controls->addStretch();
    addButton(tr("Export Chart…"), shortcuts ? QKeySequence(Qt::CTRL | Qt::SHIFT | Qt::Key_E) : QKeySequence(),
              "Export", [this] { exportChart(); });
    addButton(tr("Reset Zoom"), shortcuts ? QKeySequence(Qt::CTRL | Qt::Key_0) : QKeySequence(), "Reset",
              [this] { m_view->resetZoom(); });

    auto* frame = new QFrame;
    frame->setFrameShape(QFrame::StyledPanel);
    auto* inFrame = new QVBoxLayout(frame);
    inFrame->setContentsMargins({});
    inFrame->addWidget(m_view);
    auto* layout = new QBoxLayout(controls == Qt::Vertical ? QBoxLayout::LeftToRight : QBoxLayout::BottomToTop, this);
    layout->setContentsMargins({});
    layout->setSpacing(4);
    layout->addWidget(frame, 1);
    layout->addLayout(m_controls);
}

void ChartPanel::addControl(QWidget* control, int stretch) {
    m_controls->insertWidget(m_controlCount++, control, stretch);
}

void ChartPanel::addButton(const QString& text, const QKeySequence& keys, const QString& name,
                           const std::function<void()>& action) {
    auto* button = new QToolButton;
    button->setObjectName(m_view->objectName() + name + "Button");
    button->setDefaultAction(addAction(text, keys, this, action));
    button->defaultAction()->setToolTip(keys.toString(QKeySequence::NativeText));
    button->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
    m_controls->insertWidget(m_controlCount + 1, button);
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
