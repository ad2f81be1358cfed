#include "ui/dialogs/store_dialog.h"

#include "core/base/units.h"
#include "core/workspace/library/store_bound.h"
#include "ui/style/qt_text.h"

#include <QMessageBox>
#include <QPushButton>

namespace layerscope {

void askToFreeSpace(QWidget* parent, Workspace& workspace) {
    constexpr qsizetype mostListed = 10;
    const RunLibrary& library = workspace.library();
    const StoreSurplus surplus = storeSurplus(library.entries(), library.current() ? library.current()->id : EntryId());
    auto* box = new QMessageBox(QMessageBox::Question, QDialog::tr("Free Space"), {}, QMessageBox::Cancel, parent);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->setTextFormat(Qt::PlainText);
    const QString spared = QDialog::tr("Runs that are named, ticked, shown or still going on are never offered here.");
    if (surplus.names.isEmpty()) {
        box->setText(QDialog::tr("There is nothing to offer. Remove runs from the list, or raise the bound with "
                                 "LAYERSCOPE_STORE_MIB.\n\n%1")
                         .arg(spared));
        return box->open();
    }
    QStringList listed = surplus.names.mid(0, mostListed);
    if (surplus.names.size() > mostListed) {
        listed << QDialog::tr("and %1 more").arg(surplus.names.size() - mostListed);
        box->setDetailedText(surplus.names.join('\n'));
    }
    box->setText(QDialog::tr("Remove the oldest runs and recordings, to free %1?\n\n%2\n\n%3")
                     .arg(qtText(bytesText(surplus.bytes)), listed.join('\n'), spared));
    QPushButton* remove = box->addButton(QDialog::tr("&Remove"), QMessageBox::DestructiveRole);
    remove->setObjectName("freeSpace");
    box->setDefaultButton(QMessageBox::Cancel);
    QObject::connect(remove, &QPushButton::clicked, &workspace, [&workspace, surplus] {
        if (const auto full = fullStoreNotice())
            workspace.notices().dismiss(*full);
        for (const QString& file : surplus.files)
            QFile::remove(file);
        workspace.library().remove(surplus.entries);
    });
    box->open();
}

} // namespace layerscope
