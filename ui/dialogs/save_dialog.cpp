#include "ui/dialogs/save_dialog.h"

#include "core/base/error.h"
#include "core/store/output_file.h"
#include "core/workspace/preferences/preferences.h"

#include <QFileDialog>
#include <QRegularExpression>

namespace layerscope {
namespace {

QString extensionIn(const QString& filter) {
    return filter.section("*.", 1).chopped(1);
}

} // namespace

void askAndSave(QWidget* parent, Workspace& workspace, Export what, std::function<void(const QString&)> saved) {
    const QString folder = preferences::exportFolder.get();
    auto* dialog = new QFileDialog(parent, what.title, folder.isEmpty() ? QDir::currentPath() : folder);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setNameFilters(what.filters);
    dialog->setDefaultSuffix(extensionIn(what.filters.first()));
    dialog->selectFile(QFileInfo(what.source).completeBaseName() + "-" +
                       what.subject.replace(QRegularExpression("[/:\\s]+"), "-") + "." + dialog->defaultSuffix());
    QObject::connect(dialog, &QFileDialog::filterSelected, dialog,
                     [dialog](const QString& filter) { dialog->setDefaultSuffix(extensionIn(filter)); });
    QObject::connect(dialog, &QFileDialog::fileSelected, parent,
                     [&workspace, what = std::move(what), saved = std::move(saved)](const QString& path) {
                         try {
                             workspace.filesInUse().checkDestination(path.toStdString());
                             writeAtomically(path.toStdString(), what.render(QFileInfo(path).suffix().toLower()));
                             preferences::exportFolder.set(QFileInfo(path).absolutePath());
                             saved(path);
                         } catch (const Error& error) {
                             workspace.notices().reportError(error.notice());
                         }
                     });
    dialog->open();
}

} // namespace layerscope
