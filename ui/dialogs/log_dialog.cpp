#include "ui/dialogs/log_dialog.h"

#include "core/imports/logs/quantity.h"
#include "ui/style/qt_text.h"

#include <QInputDialog>
#include <QLabel>

namespace layerscope {
namespace {

QInputDialog* ask(QWidget* parent, Workspace& workspace, const QString& path, const LogOptions& options,
                  const LogQuestion& question) {
    const bool aboutColumn = question.about == LogQuestion::About::Column;
    auto* dialog = new QInputDialog(parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(aboutColumn ? QInputDialog::tr("Memory Column") : QInputDialog::tr("Unit of Memory"));
    QStringList choices;
    for (const auto& choice : question.choices)
        choices << qtText(choice);
    dialog->setComboBoxItems(choices);
    dialog->setOption(QInputDialog::UseListViewForComboBoxItems);
    dialog->setLabelText(
        QString(question.what()) + "\n\n" +
        (aboutColumn ? QInputDialog::tr("Which column is it?") : QInputDialog::tr("Which unit is it?")));
    auto* label = dialog->findChild<QLabel*>();
    label->setTextFormat(Qt::PlainText);
    label->setWordWrap(true);
    label->setMinimumWidth(420);
    QObject::connect(dialog, &QInputDialog::textValueSelected, &workspace,
                     [&workspace, path, options, aboutColumn](const QString& answer) {
                         LogOptions answered = options;
                         (aboutColumn ? answered.column : answered.unit) = answer.toStdString();
                         workspace.openLog(path, answered);
                     });
    dialog->open();
    return dialog;
}

} // namespace

void askAboutLog(QWidget* parent, Workspace& workspace, const QString& path, const LogOptions& options,
                 const LogQuestion& question) {
    QObject::connect(ask(parent, workspace, path, options, question), &QDialog::rejected, &workspace,
                     [&workspace, notice = question.notice()] {
                         workspace.notices().reportError({notice.code, notice.text});
                     });
}

void askForLogUnit(QWidget* parent, Workspace& workspace) {
    const Entry& entry = *workspace.library().current();
    const std::string& file = entry.run->file;
    ask(parent, workspace, qtText(file), entry.followedWith.value_or(LogOptions()),
        {"The memory in " + fileName(file) + " can be read in another unit.", LogQuestion::About::Unit, byteUnits()});
}

} // namespace layerscope
