#include "ui/pages/fit/card_bar.h"

#include "core/base/units.h"
#include "core/workspace/preferences/card_table.h"
#include "core/workspace/preferences/preferences.h"
#include "core/workspace/settings/remembered.h"
#include "ui/dialogs/card_dialog.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/labelled_fields.h"
#include "ui/widgets/setting_field.h"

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
    : QWidget(parent), m_card(narrowComboBox(20)), m_context(new SettingField("context", ForTrainingForecast)),
      m_task(new QComboBox) {
    m_card->setEditable(true);
    m_card->setInsertPolicy(QComboBox::NoInsert);
    m_card->setMaxVisibleItems(24);
    m_card->lineEdit()->setObjectName("cardText");
    m_card->lineEdit()->setAcceptDrops(false);
    m_card->setToolTip(tr("Choose a card, or type a size such as 8 GiB"));
    qobject_cast<QSpinBox*>(m_context->widget())->setSingleStep(64);
    m_context->setText(remembered("context").toStdString());
    m_task->addItem(tr("Train"), static_cast<Activities>(ForTrainingForecast));
    m_task->addItem(tr("Infer"), static_cast<Activities>(ForInferenceForecast));
    QAction* edit = namedAction("editCards", tr("Edit Cards…"), this);

    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    addField(*layout, tr("Tas&k"), m_task, "task");
    addField(*layout, tr("Card or si&ze"), m_card, "card");
    layout->addWidget(actionButton(edit));
    layout->addSpacing(8);
    addField(*layout, tr("C&UDA context"), m_context->widget(), "context");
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
    m_context->show(settings);
    m_task->setCurrentIndex(std::max(0, m_task->findData(static_cast<Activities>(activityOf(settings)))));
}

Activity CardBar::activity() const {
    return static_cast<Activity>(m_task->currentData().toUInt());
}

void CardBar::offerServing(bool offered) {
    const int place = m_task->findData(static_cast<Activities>(ForServing));
    if (!offered)
        m_task->removeItem(place);
    else if (place < 0)
        m_task->addItem(tr("Serve"), static_cast<Activities>(ForServing));
}

void CardBar::addWidget(QWidget* widget) {
    static_cast<QHBoxLayout*>(layout())->insertWidget(layout()->count() - 1, widget);
}

void CardBar::addTo(RunSettings& settings) const {
    const std::string text = m_card->currentText().section(" \u00b7 ", 0, 0).toStdString();
    const bool isAll = m_card->itemText(0).startsWith(qtText(text).trimmed(), Qt::CaseInsensitive) && text.size() > 2;
    settingNamed(parseMemorySize(text) ? "memory" : "gpu").setIn(settings, isAll ? "all" : text);
    m_context->addTo(settings);
    preferences::card.set(m_card->currentText());
    remember("context", qtText(m_context->text()));
}

} // namespace layerscope
