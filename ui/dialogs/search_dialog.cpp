#include "ui/dialogs/search_dialog.h"

#include "ui/style/qt_text.h"

#include <QApplication>
#include <QDialogButtonBox>
#include <QKeyEvent>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QRegularExpression>
#include <QVBoxLayout>

#include <algorithm>

namespace layerscope {
namespace {

QString searchForm(const QString& text) {
    static const QRegularExpression separators("[-_.]");
    return text.toLower().remove(separators);
}

} // namespace

SearchDialog::SearchDialog(const QString& name, const QString& placeholder, const QString& about, QWidget* parent)
    : QDialog(parent), search(new QLineEdit),
      buttons(new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel)), m_items(new QListWidget) {
    setAttribute(Qt::WA_DeleteOnClose);
    search->setObjectName(name);
    search->setPlaceholderText(placeholder);
    search->installEventFilter(this);
    m_items->setObjectName(name + 's');
    m_items->setAccessibleName(tr("Matches"));
    m_items->setUniformItemSizes(true);
    QLabel* note = plainLabel(about);
    note->setWordWrap(true);
    auto* layout = new QVBoxLayout(this);
    for (QWidget* part : std::initializer_list<QWidget*>{search, m_items, note, buttons})
        layout->addWidget(part);
    resize(560, 460);
    connect(m_items, &QListWidget::itemDoubleClicked, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
}

bool SearchDialog::matches(const QString& item) const {
    const QStringList words = searchForm(search->text()).split(' ', Qt::SkipEmptyParts);
    return std::all_of(words.begin(), words.end(),
                       [form = searchForm(item).remove(' ')](const QString& it) { return form.contains(it); });
}

void SearchDialog::showItems(const QStringList& items) {
    m_items->clear();
    m_items->addItems(items);
    m_items->setCurrentRow(0);
}

QString SearchDialog::answer() const {
    return m_items->currentItem() ? m_items->currentItem()->text() : search->text().trimmed();
}

bool SearchDialog::eventFilter(QObject* watched, QEvent* event) {
    const int key = event->type() == QEvent::KeyPress ? static_cast<QKeyEvent*>(event)->key() : 0;
    if (key == Qt::Key_Up || key == Qt::Key_Down || key == Qt::Key_PageUp || key == Qt::Key_PageDown)
        return QApplication::sendEvent(m_items, event);
    return QDialog::eventFilter(watched, event);
}

} // namespace layerscope
