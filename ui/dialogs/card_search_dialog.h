// Finds the card to forecast for, by its name or its size.
#pragma once

#include "core/model/devices/card.h"
#include "ui/dialogs/search_dialog.h"

namespace layerscope {

class CardSearchDialog : public SearchDialog {
    Q_OBJECT

public:
    explicit CardSearchDialog(QWidget* parent);

signals:
    void chosen(const layerscope::Card& card);
    void cardsEdited();

private:
    void showMatches();
};

} // namespace layerscope
