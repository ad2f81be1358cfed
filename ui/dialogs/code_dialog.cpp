#include "ui/dialogs/code_dialog.h"

#include "ui/dialogs/typed_path.h"
#include "ui/style/qt_text.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>

namespace layerscope {

CodeDialog::CodeDialog(std::shared_ptr<const Model> checkpoint, const QString& code, QWidget* parent)
    : QDialog(parent), m_checkpoint(std::move(checkpoint)), m_source(new QLineEdit), m_callable(new QComboBox),
      m_arguments(new QLineEdit), m_hint(plainLabel()) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(tr("Use My Code"));
    m_callable->setEditable(true);
    m_callable->setInsertPolicy(QComboBox::NoInsert);
    m_callable->setCompleter(nullptr);
    m_callable->setObjectName("codeBuilders");
    const auto prepare = [](QLineEdit* field, const char* name, const QString& text, const QString& example) {
        field->setObjectName(name);
        field->setText(text);
        field->setPlaceholderText(example);
    };
    const qsizetype colon = code.section('(', 0, 0).lastIndexOf(':');
    const QString call = code.mid(colon + 1);
    prepare(m_source, "codeSource", code.left(colon), tr("model.py, or package.module"));
    parseSource();
    prepare(m_callable->lineEdit(), "codeCallable", call.section('(', 0, 0), tr("Net, or a function that returns one"));
    prepare(m_arguments, "codeArguments", call.contains('(') ? call.section('(', 1).chopped(1) : QString(),
            "num_classes=10, norm='batch'");
    m_hint->setObjectName("codeHint");
    m_hint->setWordWrap(true);
    m_hint->setForegroundRole(QPalette::PlaceholderText);
    m_hint->setMinimumHeight(2 * fontMetrics().lineSpacing());
    auto* browser = new QPushButton(tr("&Browse…"));
    browser->setAutoDefault(false);
    auto* sourceRow = new QHBoxLayout;
    sourceRow->addWidget(m_source);
    sourceRow->addWidget(browser);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    QPushButton* run = buttons->addButton(tr("Build and Run"), QDialogButtonBox::AcceptRole);
    run->setObjectName("useCode");

    auto* form = new QFormLayout(this);
    form->addRow(plainLabel(tr("Your code builds the model, and the checkpoint's weights are loaded into it.\n"
                               "It is remembered for this file. Empty the fields to do without it.")));
    form->addRow(tr("File or module"), sourceRow);
    form->addRow(tr("&Class or function"), m_callable);
    form->addRow(tr("&Arguments"), m_arguments);
    form->addRow(QString(), m_hint);
    form->addRow(buttons);
    run->setDefault(true); // which holds only once the button is in its dialog
    resize(620, sizeHint().height());

    for (const QLineEdit* each : {m_source, m_callable->lineEdit()})
        connect(each, &QLineEdit::textChanged, this, [this, run] {
            run->setEnabled(m_source->text().trimmed().isEmpty() == m_callable->currentText().trimmed().isEmpty());
        });
    connect(m_source, &QLineEdit::textChanged, this, &CodeDialog::parseSource);
    connect(m_callable, &QComboBox::currentTextChanged, this, &CodeDialog::suggestArguments);
    connect(browser, &QPushButton::clicked, this, &CodeDialog::browse);
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
}

CodeDialog::~CodeDialog() {
    if (m_parser)
        m_parser->disconnect(this);
}

void CodeDialog::browse() {
    auto* files = new QFileDialog(this, tr("Choose the Model's Code"), m_source->text(), tr("Python (*.py)"));
    files->setAttribute(Qt::WA_DeleteOnClose);
    files->setFileMode(QFileDialog::ExistingFile);
    connect(files, &QFileDialog::fileSelected, m_source, &QLineEdit::setText);
    files->open();
}

void CodeDialog::parseSource() {
    if (QProcess* stale = std::exchange(m_parser, nullptr)) {
        stale->disconnect(this);
        stale->kill();
    }
    const QString path = withHomeFolder(m_source->text());
    if (!path.endsWith(".py") || !QFileInfo(path).isFile())
        return listBuilders({});
    m_parser = new QProcess(this);
    connect(m_parser, &QProcess::finished, m_parser, &QObject::deleteLater);
    connect(m_parser, &QProcess::finished, this, [this](int status) {
        QProcess* parser = std::exchange(m_parser, nullptr);
        listBuilders(buildersIn(parser->readAllStandardOutput(), *m_checkpoint));
        if (status != 0)
            m_hint->setText(
                tr("Python cannot parse this file: %1").arg(QString(parser->readAllStandardError()).trimmed()));
    });
    startOutline(*m_parser, path);
}

void CodeDialog::listBuilders(std::vector<Builder> builders) {
    if (builders.empty() && m_builders.empty())
        return;
    m_builders = std::move(builders);
    const QString typed = m_callable->currentText();
    const bool wasListed = m_callable->findText(typed) >= 0;
    m_callable->clear();
    for (const Builder& builder : m_builders)
        m_callable->addItem(builder.name);
    if (!typed.isEmpty() && !wasListed)
        m_callable->setCurrentText(typed);
}

void CodeDialog::suggestArguments() {
    const auto builder = std::ranges::find(m_builders, m_callable->currentText().trimmed(), &Builder::name);
    const auto [text, missing] =
        builder == m_builders.end() ? SuggestedArguments() : argumentsFor(*builder, *m_checkpoint);
    const bool isOurs = m_arguments->text().isEmpty() || m_arguments->text() == m_suggested;
    if (isOurs)
        m_arguments->setText(m_suggested = text);
    const QString filled =
        isOurs && !text.isEmpty() ? tr("These are from the checkpoint's saved settings. ") : QString();
    m_hint->setText(filled + (missing.isEmpty() ? QString() : tr("It needs a value for: %1.").arg(missing.join(", "))));
}

QString CodeDialog::code() const {
    const QString from = m_source->text().trimmed();
    const QString given = m_arguments->text().trimmed();
    if (from.isEmpty())
        return {};
    return (from.endsWith(".py") && !from.startsWith('~') ? QFileInfo(from).absoluteFilePath() : from) + ":" +
           m_callable->currentText().trimmed() + (given.isEmpty() ? given : "(" + given + ")");
}

} // namespace layerscope
