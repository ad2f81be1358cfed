#include "ui/dialogs/log_dialog.h"

#include "core/imports/logs/values/quantity.h"
#include "ui/style/qt_text.h"

#include <QInputDialog>
#include <QLabel>

namespace layerscope {
namespace {

struct QuestionWords {
    QString title;
    QString prompt;
};

QuestionWords wordsFor(Remedy about) {
    if (about == Remedy::ChooseColumn)
        return {QInputDialog::tr("Memory Column"), QInputDialog::tr("Which one is the memory?")};
    if (about == Remedy::ChooseUnit)
        return {QInputDialog::tr("Unit of Memory"), QInputDialog::tr("Which unit is it?")};
    return {QInputDialog::tr("Order of Dates"), QInputDialog::tr("Which comes first?")};
}

LogOptions withAnswer(LogOptions options, Remedy about, const std::string& answer) {
    if (about == Remedy::ChooseDateOrder)
        options.dates = answer == nameOf(DateOrder::DayFirst) ? DateOrder::DayFirst : DateOrder::MonthFirst;
    else if (about == Remedy::ChooseUnit)
        options.unit = answer;
    else // the unit that was given is the other column's
        options = {.column = answer, .dates = options.dates};
    return options;
}

QInputDialog* ask(QWidget* parent, Workspace& workspace, const QString& path, const LogOptions& options,
                  const LogQuestion& question) {
    const auto [title, prompt] = wordsFor(question.about);
    auto* dialog = new QInputDialog(parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(title);
    QStringList choices;
    for (const auto& choice : question.choices)
        choices << qtText(choice);
    dialog->setComboBoxItems(choices);
    dialog->setOption(QInputDialog::UseListViewForComboBoxItems);
    dialog->setLabelText(QString(question.what()) + "\n\n" + prompt);
    auto* label = dialog->findChild<QLabel*>();
    label->setTextFormat(Qt::PlainText);
    label->setWordWrap(true);
    label->setMinimumWidth(420);
    QObject::connect(dialog, &QInputDialog::textValueSelected, &workspace,
                     [&workspace, path, options, about = question.about](const QString& answer) {
                         workspace.openLog(path, withAnswer(options, about, answer.toStdString()));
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

void askToCorrectLog(QWidget* parent, Workspace& workspace, Remedy about) {
    const Entry* entry = workspace.library().current();
    if (!entry || !entry->run->history)
        return;
    const std::string& file = entry->run->file;
    const LogQuestion question =
        about == Remedy::ChooseUnit
            ? LogQuestion("The memory in " + fileName(file) + " can be read in another unit.", about, byteUnits())
            : LogQuestion("These are the figures in " + fileName(file) + ".", about, entry->run->history->columns);
    if (question.choices.empty()) // a saved run does not keep them
        workspace.openLog(qtText(file), {});
    else
        ask(parent, workspace, qtText(file), entry->followedWith.value_or(LogOptions()), question);
}

} // namespace layerscope
