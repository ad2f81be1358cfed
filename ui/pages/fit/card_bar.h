// The settings of a forecast that a training run does not have: the card, the context, and the task.
#pragma once

#include "core/workspace/settings/activity.h"

#include <QWidget>

class QComboBox;

namespace layerscope {

class SettingField;

class CardBar : public QWidget {
    Q_OBJECT

public:
    explicit CardBar(QWidget* parent = nullptr);

    void showSettings(const RunSettings& settings);
    /// Gives a forecast the card and the context, and remembers them. Throws Error if the card is not understood.
    void addTo(RunSettings& settings) const;
    Activity activity() const;
    /// Only a model of text can be served.
    void offerServing(bool offered);
    /// At the end of the row.
    void addWidget(QWidget* widget);
    /// As if the user had picked it.
    void chooseCard(const std::string& name);
    /// Reads the table again, and keeps the choice.
    void refresh();

signals:
    void taskChosen();
    /// The user has picked a card from the list.
    void cardChosen();
    void cardsEdited();
    /// The user has pressed Enter on the card.
    void entered();

private:
    void listCards(const QString& chosen);

    QComboBox* m_card;
    SettingField* m_context;
    QComboBox* m_task;
};

} // namespace layerscope
