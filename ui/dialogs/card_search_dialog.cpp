#include "ui/dialogs/card_search_dialog.h"

#include "core/base/units.h"
#include "core/workspace/preferences/card_table.h"
#include "ui/dialogs/card_dialog.h"
#include "ui/style/qt_text.h"

#include <QDialogButtonBox>
#include <QLineEdit>
#include <QPushButton>

namespace layerscope {

CardSearchDialog::CardSearchDialog(QWidget* parent)
    : SearchDialog("cardName", tr("Search for a card, or type a size such as 8 GiB"),
                   tr("A forecast needs no GPU. With a size alone it tells the memory, but no time."), parent) {
    setWindowTitle(tr("Choose a Card"));
    QPushButton* edit = buttons->addButton(tr("&Edit Cards…"), QDialogButtonBox::ResetRole);
    edit->setObjectName("editCards");
    connect(search, &QLineEdit::textChanged, this, &CardSearchDialog::showMatches);
    connect(this, &QDialog::accepted, this, [this] { emit chosen(cardTitled(answer().section(" \u00b7 ", 0, -2))); });
    connect(edit, &QPushButton::clicked, this, [this] {
        auto* dialog = new CardDialog(this);
        connect(dialog, &QDialog::accepted, this, &CardSearchDialog::showMatches);
        connect(dialog, &QDialog::accepted, this, &CardSearchDialog::cardsEdited);
        dialog->open();
    });
    showMatches();
}

void CardSearchDialog::showMatches() {
    QStringList items;
    if (const auto bytes = parseMemorySize(search->text().toStdString()); bytes > 0)
        items << cardTitle({.bytes = *bytes}) + " \u00b7 " + tr("any card of this size");
    for (const Card& card : cardTable()) {
        if (matches(qtText(card.name)))
            items << qtText(card.name + " \u00b7 " + bytesText(card.bytes) + (card.hasSpeed() ? "" : ", with no time"));
    }
    showItems(items);
    buttons->button(QDialogButtonBox::Ok)->setEnabled(!items.isEmpty());
}

} // namespace layerscope
