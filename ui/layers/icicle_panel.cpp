#include "ui/layers/icicle_panel.h"

#include "core/report/summary.h"
#include "ui/charts/icicle_chart.h"
#include "ui/qt_text.h"
#include "ui/save_dialog.h"

#include <QComboBox>
#include <QLabel>
#include <QToolButton>
#include <QVBoxLayout>

namespace layerscope {

IciclePanel::IciclePanel(QWidget* parent) : QWidget(parent), m_cost(new QComboBox), m_chart(new IcicleChart) {
    m_cost->setObjectName("chartCost");
    m_cost->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    auto* label = new QLabel(tr("Ch&art of"));
    label->setBuddy(m_cost);

    auto* controls = new QVBoxLayout;
    controls->setSpacing(3);
    controls->addWidget(label);
    controls->addWidget(m_cost);
    controls->addStretch();
    const auto addButton = [&](const QString& text, const QKeySequence& keys, const QString& name, auto slot) {
        QAction* action = addAction(text, keys, this, slot);
        action->setObjectName(name);
        action->setToolTip(keys.toString(QKeySequence::NativeText));
        auto* button = new QToolButton;
        button->setObjectName(name + "Button");
        button->setDefaultAction(action);
        button->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
        controls->addWidget(button);
    };
    addButton(tr("Zoom to Layer"), {Qt::CTRL | Qt::Key_Equal}, "zoomToLayer", [this] { m_chart->zoomToHighlighted(); });
    addButton(tr("Reset Zoom"), {Qt::CTRL | Qt::Key_0}, "resetZoom", [this] { m_chart->resetZoom(); });
    addButton(tr("Export Chart…"), {Qt::CTRL | Qt::SHIFT | Qt::Key_E}, "exportChart", [this] { exportChart(); });

    auto* frame = new QFrame;
    frame->setFrameShape(QFrame::StyledPanel);
    auto* inFrame = new QVBoxLayout(frame);
    inFrame->setContentsMargins({});
    inFrame->addWidget(m_chart);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(frame, 1);
    layout->addLayout(controls);

    connect(m_chart, &IcicleChart::layerClicked, this, &IciclePanel::layerClicked);
    connect(m_cost, &QComboBox::activated, this, [this] {
        m_preferred = m_cost->currentData().toString();
        redraw();
    });
}

void IciclePanel::setRun(std::shared_ptr<const Run> run) {
    m_run = std::move(run);
    m_cost->clear();
    for (const Column* each : columnsOf(*m_run)) {
        if (each->has(Column::addsUp))
            m_cost->addItem(qtText(each->title), qtText(each->key));
    }
    m_cost->setCurrentIndex(std::max(0, m_cost->findData(m_preferred)));
    redraw();
}

void IciclePanel::highlightLayer(int layer) {
    m_chart->highlightLayer(layer);
}

void IciclePanel::redraw() {
    m_chart->setRun(m_run, column(m_cost->currentData().toString().toStdString()));
}

void IciclePanel::exportChart() {
    if (!m_run)
        return;
    const auto render = [this](const QString& extension) {
        return m_chart->exported(extension, qtText(fileName(m_run->model->file) + " \u00b7 " + conditionsText(*m_run)));
    };
    askAndSave(this,
               {tr("Export Chart"),
                {tr("PNG image (*.png)"), tr("PDF (*.pdf)")},
                qtText(m_run->model->file),
                m_cost->currentData().toString(),
                render},
               [this](const QString& path, const QString& error) { emit exported(path, error); });
}

} // namespace layerscope
