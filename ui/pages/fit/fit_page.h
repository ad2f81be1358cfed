// The Fit page: whether a model fits on a card, how quick it is there, and what would save memory.
#pragma once

#include "ui/pages/page.h"

class QLabel;
class QStackedWidget;

namespace layerscope {

class CardBar;
class CardsPanel;
class ChartPanel;
class MoreOptions;
class ShareBar;
class TableView;
class TrainBar;

class FitPage : public Page {
    Q_OBJECT

public:
    /// `chosen` gives the toolbar's settings, and may throw Error.
    FitPage(QAction* forecast, std::function<RunSettings()> chosen, QWidget* parent = nullptr);

    void showEntries(const RunLibrary& list) override;
    bool suits(const Run& run) const override { return run.runnable(); }
    std::optional<Export> csvExport() const override;

    void showSettings(const Entry& entry);
    /// Turns `settings` into those of a forecast. Throws Error if the card is not understood.
    void addForecast(RunSettings& settings) const;
    /// Sets the chosen card and context in a forecast's settings; returns false for any other task. Throws Error if the
    /// card is not understood.
    bool changeCard(RunSettings& settings) const;
    /// The forecast that comes next is for the settings as they are now.
    void noteAsked();
    /// Greys the result out while the settings are no longer its own.
    void markIfOutdated();

signals:
    /// The user has picked a card from the list.
    void cardChosen();
    void cardsEdited();

protected:
    void showEvent(QShowEvent* event) override;

private:
    QWidget* makeResult();
    void addTask(RunSettings& settings) const;
    /// Without the card, to which the result adapts by itself. Unset while a field is wrong.
    std::optional<RunSettings> settingsNow() const;
    void showParts(const Run& run);
    void showTables(const Run& run);

    const std::function<RunSettings()> m_chosen;
    std::optional<RunSettings> m_asked;
    std::optional<RunSettings> m_shownFor;
    QLabel* m_outdated;
    CardBar* m_cardBar;
    TrainBar* m_trainBar;
    MoreOptions* m_more;
    QStackedWidget* m_stack;
    QLabel* m_verdict;
    QLabel* m_largest;
    QLabel* m_speed;
    CardsPanel* m_cards;
    ShareBar* m_parts;
    ChartPanel* m_chart;
    /// Its combinations if it does not fit, or the figures of serving.
    TableView* m_answers;
    TableView* m_alternatives;
    QLabel* m_leftOut;
    std::shared_ptr<const Run> m_run;
};

} // namespace layerscope
