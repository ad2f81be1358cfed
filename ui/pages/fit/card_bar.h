// The settings of a forecast that a training run does not have: the card, the context, and the task.
#pragma once

#include "core/model/settings/run_settings.h"
#include "ui/pages/fit/fit_task.h"

#include <QWidget>

class QComboBox;
class QSpinBox;

namespace layerscope {

class CardBar : public QWidget {
    Q_OBJECT

public:
    explicit CardBar(QWidget* parent = nullptr);

    void showSettings(const RunSettings& settings);
    /// The card and the context, which it remembers. Throws Error if the card is not understood.
    ForecastTask task() const;
    FitTask chosenTask() const;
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
    QSpinBox* m_context;
    QComboBox* m_task;
};

} // namespace layerscope
