#include "ui/dialogs/python_dialog.h"

#include "core/workspace/settings/remembered.h"
#include "ui/style/qt_text.h"

#include <QBoxLayout>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QHeaderView>
#include <QLabel>
#include <QPushButton>
#include <QTreeWidget>

namespace layerscope {

namespace {

const QStringList shownPackages{"torch", "torchvision", "timm", "transformers"};

} // namespace

PythonDialog::PythonDialog(QWidget* parent) : QDialog(parent), m_list(new QTreeWidget) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(tr("Python"));
    m_list->setObjectName("pythons");
    m_list->setRootIsDecorated(false);
    m_list->setTextElideMode(Qt::ElideMiddle);
    m_list->setHeaderLabels(QStringList{tr("Interpreter"), "Python", "PyTorch"} + shownPackages.mid(1));
    m_list->header()->setStretchLastSection(false);
    m_list->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    m_list->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
    buttons->button(QDialogButtonBox::Ok)->setObjectName("usePython");
    const QPushButton* browse = buttons->addButton(tr("&Another…"), QDialogButtonBox::ResetRole);
    auto* layout = new QVBoxLayout(this);
    layout->addWidget(plainLabel(
        tr("Python builds a checkpoint's model, and runs what LibTorch cannot: its own operators, and its GPUs.")));
    layout->addWidget(m_list);
    layout->addWidget(buttons);
    resize(860, 320);

    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(m_list, &QTreeWidget::itemDoubleClicked, this, &QDialog::accept);
    connect(this, &QDialog::accepted, this, [this] {
        if (const QTreeWidgetItem* item = m_list->currentItem())
            remember("python", item->data(0, Qt::UserRole).toString());
    });
    connect(browse, &QPushButton::clicked, this, [this] {
        auto* files = new QFileDialog(this, tr("Choose a Python Interpreter"));
        files->setAttribute(Qt::WA_DeleteOnClose);
        files->setFileMode(QFileDialog::ExistingFile);
        files->setOption(QFileDialog::DontResolveSymlinks); // a venv's is a link
        connect(files, &QFileDialog::fileSelected, this, &PythonDialog::search);
        files->open();
    });
    search(remembered("python"));
}

void PythonDialog::search(const QString& chosen) {
    m_list->clear();
    (new QTreeWidgetItem(m_list, {tr("Looking…")}))->setDisabled(true);
    m_query = std::make_unique<PythonQuery>(
        (chosen.isEmpty() ? QStringList() : QStringList(chosen)) + PythonQuery::usualPaths(), QStringList());
    connect(m_query.get(), &PythonQuery::answered, this,
            [this, chosen](const QList<Interpreter>& found) { list(found, chosen); });
}

void PythonDialog::list(const QList<Interpreter>& found, const QString& chosen) {
    m_list->clear();
    m_list->setCurrentItem(new QTreeWidgetItem(
        m_list,
        {found.isEmpty() ? tr("Automatic: none was found") : tr("Automatic: the first that has what a file needs")}));
    for (const Interpreter& python : found) {
        QStringList cells{python.path, python.version.isEmpty() ? tr("does not run") : python.version};
        for (const QString& package : shownPackages)
            cells << python.packages.value(package, QStringLiteral("\u2013"));
        auto* item = new QTreeWidgetItem(m_list, cells);
        item->setData(0, Qt::UserRole, python.path);
        item->setToolTip(0, toolTipText(python.path));
        if (python.path == chosen)
            m_list->setCurrentItem(item);
    }
}

} // namespace layerscope
