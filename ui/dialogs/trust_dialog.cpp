#include "ui/dialogs/trust_dialog.h"

#include "ui/style/qt_text.h"
#include "ui/widgets/import_list.h"

#include <QBoxLayout>
#include <QDialog>
#include <QDialogButtonBox>
#include <QLabel>
#include <QPushButton>

namespace layerscope {

void askForTrust(QWidget* parent, const Model& model, const std::function<void()>& trust) {
    auto* dialog = new QDialog(parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setObjectName("trustDialog");
    dialog->setWindowTitle(QDialog::tr("Load This Pickled Module?"));
    QLabel* text =
        plainLabel(QDialog::tr("To count the costs of %1, Python has to load it. That calls what is listed below, with "
                               "your rights, and a harmful "
                               "file can do anything that you can. Go on only if you trust where it came from.")
                       .arg(qtText(fileName(model.file))));
    text->setWordWrap(true);
    auto* imports = new ImportList;
    imports->setImports(model.contents->imports);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    QPushButton* agree = buttons->addButton(QDialog::tr("&Trust and Run"), QDialogButtonBox::AcceptRole);
    agree->setObjectName("trust");
    agree->setAutoDefault(false);
    auto* layout = new QVBoxLayout(dialog);
    layout->addWidget(text);
    layout->addWidget(imports);
    layout->addWidget(buttons);
    buttons->button(QDialogButtonBox::Cancel)->setObjectName("distrust");
    buttons->button(QDialogButtonBox::Cancel)->setDefault(true);
    dialog->resize(600, 460);
    QObject::connect(buttons, &QDialogButtonBox::accepted, dialog, &QDialog::accept);
    QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
    QObject::connect(dialog, &QDialog::accepted, parent, trust);
    dialog->open();
}

} // namespace layerscope
