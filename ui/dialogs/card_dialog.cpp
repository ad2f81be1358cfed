#include "ui/dialogs/card_dialog.h"

#include "core/base/text.h"
#include "core/workspace/preferences/card_table.h"
#include "ui/style/qt_text.h"

#include <QBoxLayout>
#include <QDialogButtonBox>
#include <QHeaderView>
#include <QLabel>
#include <QPushButton>
#include <QTableWidget>

namespace layerscope {
namespace {

enum CardField { Name, Memory, Capability, Float32, Half, Bandwidth, BasedOn, FieldCount };

QString numberCell(double number) {
    return number > 0 ? QString::number(number, 'g', 5) : QString();
}

QStringList cellsOfCard(const Card& card) {
    const Datasheet sheet = card.datasheet.value_or(Datasheet());
    return {qtText(card.name),
            card.bytes > 0 ? QStringLiteral("%1 MiB").arg(card.bytes >> 20) : QString(),
            card.computeCapability > 0 ? QString::number(card.computeCapability, 'f', 1) : QString(),
            numberCell(sheet.float32Teraflops),
            numberCell(sheet.halfTeraflops),
            numberCell(sheet.gigabytesPerSecond),
            !card.hasSpeed()      ? QString()
            : card.isCalibrated() ? CardDialog::tr("measurements")
                                  : CardDialog::tr("datasheet only")};
}

/// `card` is what the row showed at first. Returns the field that is wrong, if one is.
std::optional<CardField> readRow(const QStringList& cells, Card& card) {
    const QStringList before = cellsOfCard(card);
    std::array<double, FieldCount> numbers{};
    for (const CardField field : {Capability, Float32, Half, Bandwidth}) {
        const auto number = cells[field].isEmpty() ? 0 : parseReal(cells[field].toStdString());
        if (!number || !(*number >= 0 && *number < 1e7))
            return field;
        numbers.at(field) = *number;
    }
    if (cells[Name] != before[Name])
        card.otherNames.clear();
    card.name = cells[Name].toStdString();
    card.computeCapability = numbers[Capability];
    if (cells[Memory] != before[Memory])
        card.bytes = parseMemorySize(cells[Memory].toStdString()).value_or(0);
    if (cells.mid(Float32, 3) != before.mid(Float32, 3)) {
        if ((numbers[Float32] > 0) != (numbers[Bandwidth] > 0))
            return numbers[Float32] > 0 ? Bandwidth : Float32;
        Datasheet sheet = card.datasheet.value_or(Datasheet());
        sheet.float32Teraflops = numbers[Float32];
        sheet.halfTeraflops = numbers[Half];
        sheet.tf32Teraflops = card.computeCapability >= 8 ? numbers[Half] / 2 : 0;
        sheet.gigabytesPerSecond = numbers[Bandwidth];
        sheet.source = "Typed in";
        card.datasheet = sheet;
        card.tuning = {};
    }
    return card.bytes > 0 ? std::nullopt : std::optional(Memory);
}

} // namespace

CardDialog::CardDialog(QWidget* parent)
    : QDialog(parent), m_table(new QTableWidget(0, FieldCount)),
      m_hint(plainLabel(tr("Type in the first row to add a card. For forecasts of time it needs its datasheet's dense "
                           "rates. Empty a name to remove your own card, or to reset another."))) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(tr("Cards"));
    m_table->setObjectName("cardTable");
    m_table->setHorizontalHeaderLabels({tr("Name"), tr("Memory"), tr("Capability"), tr("float32 TFLOP/s"),
                                        tr("16-bit TFLOP/s"), tr("GB/s"), tr("Based on")});
    m_table->horizontalHeader()->setSectionResizeMode(QHeaderView::ResizeToContents);
    m_table->horizontalHeader()->setSectionResizeMode(Name, QHeaderView::Stretch);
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
    resize(860, 560);
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(buttons->button(QDialogButtonBox::RestoreDefaults), &QPushButton::clicked, this,
            [this] { showCards(commonCards()); });
    showCards(cardTable());
}

void CardDialog::showCards(const std::vector<Card>& cards) {
    m_shown = cards;
    m_shown.insert(m_shown.begin(), Card());
    m_table->setRowCount(static_cast<int>(m_shown.size()));
    for (int row = 0; row < m_table->rowCount(); ++row) {
        const QStringList cells = cellsOfCard(m_shown[row]);
        for (int column = 0; column < cells.size(); ++column)
            m_table->setItem(row, column, new QTableWidgetItem(cells[column]));
        m_table->item(row, BasedOn)->setFlags(Qt::ItemIsEnabled);
        m_table->item(row, BasedOn)
            ->setToolTip(toolTipText(qtText(m_shown[row].datasheet.value_or(Datasheet()).source)));
    }
    m_table->setCurrentCell(0, 0);
}

void CardDialog::accept() {
    m_table->setCurrentItem(nullptr); // which ends any editing
    std::vector<Card> cards;
    for (int row = 0; row < m_table->rowCount(); ++row) {
        QStringList cells;
        for (int column = 0; column < FieldCount; ++column)
            cells << m_table->item(row, column)->text().simplified();
        if (cells[Name].isEmpty())
            continue;
        if (const auto wrong = readRow(cells, cards.emplace_back(m_shown[row]))) {
            m_hint->setText(wrong == Memory
                                ? tr("The memory of %1 needs a number and a unit, such as 24 GiB.").arg(cells[Name])
                                : tr("%1 of %2 needs a plain number, such as 82.6.")
                                      .arg(m_table->horizontalHeaderItem(*wrong)->text(), cells[Name]));
            return m_table->setCurrentCell(row, *wrong);
        }
    }
    setCardTable(cards);
    QDialog::accept();
}

} // namespace layerscope
