#include "ui/dialogs/code_dialog.h"

#include "ui/style/qt_text.h"

#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>

namespace layerscope {

void askForCode(QWidget* parent, const QString& code, const std::function<void(const QString&)>& use) {
    auto* dialog = new QDialog(parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(QDialog::tr("Use My Code"));
    const auto field = [](const char* name, const QString& text, const QString& example) {
        auto* edit = new QLineEdit(text);
        edit->setObjectName(name);
        edit->setPlaceholderText(example);
        return edit;
    };
    const qsizetype colon = code.section('(', 0, 0).lastIndexOf(':');
    const QString call = code.mid(colon + 1);
    QLineEdit* source = field("codeSource", code.left(colon), QDialog::tr("model.py, or package.module"));
    QLineEdit* callable =
        field("codeCallable", call.section('(', 0, 0), QDialog::tr("Net, or a function that returns one"));
    QLineEdit* arguments = field("codeArguments", call.contains('(') ? call.section('(', 1).chopped(1) : QString(),
                                 "num_classes=10, norm='batch'");
    auto* browse = new QPushButton(QDialog::tr("&Browse…"));
    browse->setAutoDefault(false);
    auto* sourceRow = new QHBoxLayout;
    sourceRow->addWidget(source);
    sourceRow->addWidget(browse);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    QPushButton* run = buttons->addButton(QDialog::tr("Build and Run"), QDialogButtonBox::AcceptRole);
    run->setObjectName("useCode");

    auto* form = new QFormLayout(dialog);
    form->addRow(plainLabel(QDialog::tr("Your code builds the model, and the checkpoint's weights are loaded into "
                                        "it.\nIt is remembered for this file. Empty the fields to do without it.")));
    form->addRow(QDialog::tr("File or module"), sourceRow);
    form->addRow(QDialog::tr("&Class or function"), callable);
    form->addRow(QDialog::tr("&Arguments"), arguments);
    form->addRow(buttons);
    run->setDefault(true); // which holds only once the button is in its dialog
    dialog->resize(620, dialog->sizeHint().height());

    for (const QLineEdit* each : {source, callable})
        QObject::connect(each, &QLineEdit::textChanged, dialog, [=] {
            run->setEnabled(source->text().trimmed().isEmpty() == callable->text().trimmed().isEmpty());
        });
    QObject::connect(browse, &QPushButton::clicked, dialog, [dialog, source] {
        auto* files = new QFileDialog(dialog, QDialog::tr("Choose the Model's Code"), source->text(),
                                      QDialog::tr("Python (*.py)"));
        files->setAttribute(Qt::WA_DeleteOnClose);
        files->setFileMode(QFileDialog::ExistingFile);
        QObject::connect(files, &QFileDialog::fileSelected, source, &QLineEdit::setText);
        files->open();
    });
    QObject::connect(buttons, &QDialogButtonBox::accepted, dialog, &QDialog::accept);
    QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
    QObject::connect(dialog, &QDialog::accepted, parent, [=] {
        const QString from = source->text().trimmed();
        const QString given = arguments->text().trimmed();
        use(from.isEmpty()
                ? from
                : (from.endsWith(".py") && !from.startsWith('~') ? QFileInfo(from).absoluteFilePath() : from) + ":" +
                      callable->text().trimmed() + (given.isEmpty() ? given : "(" + given + ")"));
    });
    dialog->open();
}

} // namespace layerscope
