// Which card to choose, and the table of all cards with the prices that the user types into it.
#pragma once

#include "core/report/sections/cards.h"

#include <QWidget>

class QLabel;
class QPushButton;
class QSpinBox;

namespace layerscope {

class TableView;

class CardsPanel : public QWidget {
    Q_OBJECT

public:
    explicit CardsPanel(QWidget* parent = nullptr);

    /// Its rows are changed in place, so that the order, the selection and a price being typed all stay.
    void setRun(std::shared_ptr<const Run> run);
    /// They are remembered.
    static Prices prices();

signals:
    void cardActivated(const layerscope::Card& card);

private:
    QLayout* makePicks();
    void showPicks();
    void activate(const std::string& name);
    void fill();
    void takePrice(int card, QString text);

    std::shared_ptr<const Run> m_run;
    /// The smallest, the fastest and the cheapest: each one's button and figures.
    std::vector<std::pair<QPushButton*, QLabel*>> m_picks;
    QLabel* m_tie;
    QLabel* m_caption;
    QSpinBox* m_samples;
    TableView* m_table;
};

} // namespace layerscope
