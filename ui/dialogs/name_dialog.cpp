#include "ui/dialogs/name_dialog.h"

#include "core/jobs/launch/launcher.h"

#include <QDialogButtonBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QPushButton>
#include <QRegularExpression>
#include <QTextStream>

namespace layerscope {
namespace {

/// The first group of each match in the file.
QStringList namesIn(const QString& path, const char* pattern) {
    QFile file(path);
    QStringList names;
    const QString text =
        QFileInfo(path).isFile() && file.open(QIODevice::ReadOnly) ? QTextStream(&file).read(1 << 22) : "";
    for (const auto& match : QRegularExpression(pattern, QRegularExpression::MultilineOption).globalMatch(text))
        names << match.captured(1);
    return names;
}

} // namespace

NameDialog::NameDialog(QWidget* parent)
    : SearchDialog("modelName", tr("Search timm and torchvision, or type a path or net.py:Net(depth=50)"),
                   tr("It needs no weights, and nothing is downloaded. Your Python builds it; for a class of your own, "
                      "that runs its file."),
                   parent),
      m_architectures(namesIn(resourcePath("python/layerscope/helper/architectures.txt"), R"(^(\S+))")) {
    setWindowTitle(tr("Open by Name"));
    const QPushButton* browsing = buttons->addButton(tr("Choose a &File…"), QDialogButtonBox::ResetRole);
    connect(search, &QLineEdit::textChanged, this, &NameDialog::showMatches);
    connect(browsing, &QPushButton::clicked, this, &NameDialog::browse);
    // What matches nothing is taken as it is: a path, a call with arguments, or a model of a later timm.
    connect(this, &QDialog::accepted, this, [this] {
        const QString name = answer();
        emit chosen(name.contains(':') || name.contains('/') || QFileInfo::exists(name) ? name : "timm:" + name);
    });
    showMatches();
}

void NameDialog::showMatches() {
    const QString typed = search->text().trimmed();
    QStringList found;
    if (const QString file = typed.section(".py:", 0, 0) + ".py"; typed.contains(".py:")) {
        for (const QString& name : namesIn(file, R"(^(?:class|def) ([A-Za-z]\w*))"))
            found << file + ':' + name;
        found.removeIf([&](const QString& name) { return !name.startsWith(typed); });
    } else {
        std::ranges::copy_if(m_architectures, std::back_inserter(found),
                             [this](const QString& it) { return matches(it); });
    }
    if (!typed.isEmpty()) // the plainest is the likeliest
        std::stable_sort(found.begin(), found.end(), [](const QString& a, const QString& b) {
            return a.size() - a.lastIndexOf(':') < b.size() - b.lastIndexOf(':');
        });
    showItems(found);
}

void NameDialog::browse() {
    auto* dialog = new QFileDialog(this, windowTitle(), {}, tr("Configurations and code (*.json *.py);;All files (*)"));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setFileMode(QFileDialog::ExistingFile);
    connect(dialog, &QFileDialog::fileSelected, this, [this](const QString& path) {
        search->setText(path.endsWith(".py") ? path + ':' : path);
        search->setFocus();
    });
    dialog->open();
}

} // namespace layerscope
