#include "ui/pages/page_offer.h"

#include "core/workspace/workspace.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/job_status.h"
#include "ui/widgets/labelled_fields.h"

#include <QAction>
#include <QBoxLayout>
#include <QFontDatabase>
#include <QLabel>
#include <QToolButton>

namespace layerscope {
namespace {

QLabel* centredLabel(const QString& name) {
    QLabel* label = plainLabel();
    label->setObjectName(name);
    label->setAlignment(Qt::AlignCenter);
    label->setWordWrap(true);
    return label;
}

} // namespace

PageOffer::PageOffer(const QString& name, Workspace& workspace, const QList<QAction*>& actions, QWidget* parent)
    : QWidget(parent), m_title(centredLabel(name + "Title")), m_text(centredLabel(name + "Reason")),
      m_buttons(new QWidget), m_command(centredLabel(name + "Command")),
      m_progress(pageProgress(name + "Progress", workspace)) {
    m_title->setFont(scaledFont(font(), 1.4, QFont::DemiBold));
    m_command->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    m_command->setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    auto* buttons = new QHBoxLayout(m_buttons);
    for (QAction* action : actions) {
        QToolButton* button = actionButton(action);
        button->setObjectName(action->objectName() + "Offer");
        button->setMinimumHeight(32);
        buttons->addWidget(button);
    }
    auto* layout = new QVBoxLayout(this);
    layout->setSpacing(12);
    layout->addStretch(2);
    layout->addWidget(m_title);
    layout->addWidget(m_buttons, 0, Qt::AlignHCenter);
    layout->addWidget(m_progress, 0, Qt::AlignHCenter);
    layout->addWidget(m_text);
    layout->addWidget(m_command);
    layout->addStretch(3);
}

void PageOffer::offer(const QString& title, const QString& text, const QString& command) {
    m_title->setText(title);
    m_text->setText(text);
    m_command->setText(command);
    m_buttons->show();
    m_progress->hide();
}

void PageOffer::showWaiting(const QString& title) {
    m_title->setText(title);
    m_text->clear();
    m_command->clear();
    m_buttons->hide();
    m_progress->show();
}

JobStatus* pageProgress(const QString& name, Workspace& workspace) {
    auto* status = new JobStatus(nullptr, name);
    QObject::connect(&workspace, &Workspace::progressed, status, &JobStatus::setProgress);
    return status;
}

} // namespace layerscope
