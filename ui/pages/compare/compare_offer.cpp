#include "ui/pages/compare/compare_offer.h"

#include "core/model/layers/input_binding.h"
#include "core/workspace/preferences/card_table.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/labelled_fields.h"

#include <QBoxLayout>
#include <QFontDatabase>
#include <QLabel>
#include <QToolButton>

namespace layerscope {
namespace {

QLabel* centredLabel(const QString& text = {}) {
    QLabel* label = plainLabel(text);
    label->setAlignment(Qt::AlignCenter);
    label->setWordWrap(true);
    return label;
}

} // namespace

CompareOffer::CompareOffer(const QList<QAction*>& actions, QWidget* parent)
    : QWidget(parent), m_title(centredLabel()), m_reason(centredLabel()), m_command(centredLabel()) {
    setObjectName("offer");
    m_title->setFont(scaledFont(font(), 1.4, QFont::DemiBold));
    m_reason->setObjectName("offerReason");
    m_command->setObjectName("offerCommand");
    m_command->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    m_command->setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    auto* buttons = new QHBoxLayout;
    buttons->addStretch();
    for (QAction* action : actions) {
        QToolButton* button = actionButton(action);
        button->setObjectName(action->objectName() + "Offer");
        button->setMinimumSize(130, 32);
        buttons->addWidget(button);
        m_buttons << button;
    }
    buttons->addStretch();
    auto* layout = new QVBoxLayout(this);
    layout->setSpacing(12);
    layout->addStretch(2);
    layout->addWidget(m_title);
    layout->addWidget(m_reason);
    layout->addLayout(buttons);
    layout->addSpacing(20);
    layout->addWidget(centredLabel(tr("For a machine that ssh cannot reach, run this there and drop the file here. It "
                                      "needs neither the model nor a GPU to open.")));
    layout->addWidget(m_command);
    layout->addStretch(3);
}

void CompareOffer::setSituation(const Run& current, const DeviceList& devices, bool waiting) {
    const bool noGpu = !devices.devices.empty() && !devices.accelerator() && devices.devices.back().host.empty();
    m_buttons[1]->setVisible(noGpu);
    m_title->setText(waiting ? tr("Running…") : tr("Tick two or more runs in the list to compare them"));
    m_reason->setText(waiting               ? tr("The comparison appears as soon as the second run has started.")
                      : !current.runnable() ? tr("This file cannot be run, so new runs need another.")
                      : noGpu ? tr("No GPU is available here (%1). Compare Devices sets the CPU against a forecast for "
                                   "the %2, or for the card that you choose under Device.")
                                    .arg(qtText(devices.devices.back().unavailableBecause), qtText(usualCard().name))
                              : tr("Or make new runs of this model:"));
    const QString file = current.runnable() ? qtText(fileName(current.file)) : "model.pt2";
    const QString inputs =
        current.settings.inputs.empty() ? QString() : " --input '" + qtText(inputsText(current.settings.inputs)) + "'";
    m_command->setText(QStringLiteral("layerscope-cli profile %1%2 --device cuda:0 --save gpu.lsrun")
                           .arg(file.contains(' ') ? "'" + file + "'" : file, inputs));
}

} // namespace layerscope
