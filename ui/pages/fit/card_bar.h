// The settings of a forecast that a training run does not have: the card, the context, and the task.
#pragma once

#include "core/model/run_settings.h"

#include <QWidget>

class QComboBox;
class QSpinBox;

namespace layerscope {

class CardBar : public QWidget {
    Q_OBJECT

public:
    explicit CardBar(QWidget* parent = nullptr);

    void showSettings(const RunSettings& settings);
    /// Makes training settings those of a forecast, and remembers the card. Throws Error if that is not understood.
    void addTo(RunSettings& settings) const;

signals:
    void inferenceChosen(bool inference);
    /// The user has pressed Enter on the card.
    void entered();

private:
    void listCards(const QString& chosen);

    QComboBox* m_card;
    QSpinBox* m_context;
    QComboBox* m_task;
};

} // namespace layerscope
