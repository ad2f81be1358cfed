#include "ui/pages/fit/card_bar.h"

#include "core/base/units.h"
#include "core/workspace/preferences/card_table.h"
#include "core/workspace/preferences/preferences.h"
#include "ui/dialogs/card_dialog.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/labelled_fields.h"

#include <QAbstractItemView>
#include <QAction>
#include <QBoxLayout>
#include <QComboBox>
#include <QLineEdit>
#include <QSpinBox>
#include <QToolButton>

namespace layerscope {

namespace {

QString itemText(const Card& card) {
    return card.name.empty() ? QStringLiteral("%1 GiB").arg(static_cast<double>(card.bytes) / (1 << 30), 0, 'g', 8)
                             : qtText(card.name + " \u00b7 " + bytesText(card.bytes));
}

} // namespace

CardBar::CardBar(QWidget* parent)
    : QWidget(parent), m_card(narrowComboBox(20)), m_context(new QSpinBox), m_task(new QComboBox) {
    m_card->setEditable(true);
    m_card->setInsertPolicy(QComboBox::NoInsert);
    m_card->setMaxVisibleItems(24);
    m_card->lineEdit()->setObjectName("cardText");
    m_card->lineEdit()->setAcceptDrops(false);
    m_card->setToolTip(tr("Choose a card, or type a size such as 8 GiB"));
    m_context->setRange(0, 99'999);
    m_context->setSingleStep(64);
    m_context->setSuffix(" MiB");
    m_context->setValue(preferences::contextMebibytes.get());
    m_context->setToolTip(tr("An allowance for the driver, CUDA and a desktop, which PyTorch does not count"));
    m_task->addItems({tr("Train"), tr("Infer")});
    QAction* edit = namedAction("editCards", tr("Edit Cards…"), this);

    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    addField(*layout, tr("Tas&k"), m_task, "task");
    addField(*layout, tr("Card or si&ze"), m_card, "card");
    layout->addWidget(actionButton(edit));
    layout->addSpacing(8);
    addField(*layout, tr("C&UDA context"), m_context, "context");
    layout->addStretch();
    listCards(preferences::card.get());

    connect(m_task, &QComboBox::currentIndexChanged, this, &CardBar::taskChosen);
    connect(m_card, &QComboBox::activated, this, &CardBar::cardChosen);
    connect(m_card->lineEdit(), &QLineEdit::returnPressed, this, &CardBar::entered);
    connect(edit, &QAction::triggered, this, [this] {
        auto* dialog = new CardDialog(window());
        connect(dialog, &QDialog::accepted, this, [this] {
            listCards({});
            emit cardsEdited();
        });
        dialog->open();
    });
}

void CardBar::listCards(const QString& chosen) {
    m_card->clear();
    m_card->addItem(tr("All cards"));
    for (const Card& card : cardTable())
        m_card->addItem(itemText(card));
    QAbstractItemView* list = m_card->view();
    list->setMinimumWidth(list->sizeHintForColumn(0) + 2 * style()->pixelMetric(QStyle::PM_ScrollBarExtent));
    m_card->setCurrentIndex(1);
    if (!chosen.isEmpty())
        m_card->setCurrentText(chosen);
}

void CardBar::chooseCard(const std::string& name) {
    m_card->setCurrentText(itemText(cardNamed(name).value_or(Card{name})));
    emit cardChosen();
}

void CardBar::refresh() {
    listCards(m_card->currentText());
}

void CardBar::showSettings(const RunSettings& settings) {
    const auto* forecast = settings.as<ForecastTask>();
    if (!forecast)
        return;
    if (forecast->card)
        m_card->setCurrentText(itemText(*forecast->card));
    else if (!forecast->cards.empty())
        m_card->setCurrentText(m_card->itemText(0));
    m_context->setValue(static_cast<int>(forecast->contextBytes >> 20));
    m_task->setCurrentIndex(static_cast<int>(forecast->training  ? FitTask::Train
                                             : forecast->serving ? FitTask::Serve
                                                                 : FitTask::Infer));
}

FitTask CardBar::chosenTask() const {
    return static_cast<FitTask>(m_task->currentIndex());
}

void CardBar::offerServing(bool offered) {
    constexpr int place = static_cast<int>(FitTask::Serve);
    if (!offered)
        m_task->removeItem(place);
    else if (m_task->count() == place)
        m_task->addItem(tr("Serve"));
}

void CardBar::addWidget(QWidget* widget) {
    static_cast<QHBoxLayout*>(layout())->insertWidget(layout()->count() - 1, widget);
}

ForecastTask CardBar::task() const {
    const std::string text = m_card->currentText().section(" \u00b7 ", 0, 0).toStdString();
    const auto size = parseMemorySize(text);
    ForecastTask task{.contextBytes = std::int64_t{m_context->value()} << 20};
    if (m_card->itemText(0).startsWith(qtText(text).trimmed(), Qt::CaseInsensitive) && text.size() > 2)
        task.cards = cardTable();
    else
        task.card = size.value_or(0) > 0 ? Card{.bytes = *size} : findCard(text);
    preferences::card.set(m_card->currentText());
    preferences::contextMebibytes.set(m_context->value());
    return task;
}

} // namespace layerscope
