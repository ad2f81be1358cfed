#include "ui/dialogs/card_dialog.h"

#include "core/workspace/card_table.h"
#include "ui/style/qt_text.h"

#include <QBoxLayout>
#include <QDialogButtonBox>
#include <QHeaderView>
#include <QLabel>
#include <QPushButton>
#include <QTableWidget>

namespace layerscope {

CardDialog::CardDialog(QWidget* parent)
    : QDialog(parent), m_table(new QTableWidget(0, 3)),
      m_hint(plainLabel(tr("Type in the first row to add a card. Empty a name to remove one."))) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(tr("Cards"));
    m_table->setObjectName("cardTable");
    m_table->setHorizontalHeaderLabels({tr("Name"), tr("Memory"), tr("Compute capability")});
    m_table->horizontalHeader()->setSectionResizeMode(QHeaderView::Stretch);
    m_table->verticalHeader()->hide();
    m_table->setTabKeyNavigation(false);
    m_hint->setWordWrap(true);
    auto* buttons =
        new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel | QDialogButtonBox::RestoreDefaults);
    buttons->button(QDialogButtonBox::Ok)->setObjectName("keepCards");
    auto* layout = new QVBoxLayout(this);
    layout->addWidget(m_hint);
    layout->addWidget(m_table);
    layout->addWidget(buttons);
    resize(520, 520);
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(buttons->button(QDialogButtonBox::RestoreDefaults), &QPushButton::clicked, this,
            [this] { showCards(commonCards()); });
    showCards(cardTable());
}

void CardDialog::showCards(const std::vector<Card>& cards) {
    m_table->setRowCount(static_cast<int>(cards.size()) + 1);
    for (int row = 0; row < m_table->rowCount(); ++row) {
        const Card card = row == 0 ? Card() : cards[row - 1];
        const QStringList cells{
            qtText(card.name), card.bytes > 0 ? QStringLiteral("%1 MiB").arg(card.bytes >> 20) : QString(),
            card.computeCapability > 0 ? QString::number(card.computeCapability, 'f', 1) : QString()};
        for (int column = 0; column < cells.size(); ++column)
            m_table->setItem(row, column, new QTableWidgetItem(cells[column]));
    }
    m_table->setCurrentCell(0, 0);
}

void CardDialog::accept() {
    m_table->setCurrentItem(nullptr); // which ends any editing
    std::vector<Card> cards;
    for (int row = 0; row < m_table->rowCount(); ++row) {
        const QString name = m_table->item(row, 0)->text().simplified();
        if (name.isEmpty())
            continue;
        const auto bytes = parseMemorySize(m_table->item(row, 1)->text().toStdString());
        if (bytes.value_or(0) <= 0) {
            m_hint->setText(tr("The memory of %1 needs a number and a unit, such as 24 GiB.").arg(name));
            return m_table->setCurrentCell(row, 1);
        }
        cards.push_back({name.toStdString(), *bytes, m_table->item(row, 2)->text().toDouble()});
    }
    setCardTable(cards);
    QDialog::accept();
}

} // namespace layerscope
