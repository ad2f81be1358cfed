// The GPUs page: which card to choose, and for one card whether the model fits and what would save memory.
#pragma once

#include "core/workspace/library/script_forecasts.h"
#include "ui/pages/page.h"

class QStackedWidget;
class QTabWidget;

namespace layerscope {

class CardsPanel;
class FitPanel;
class PageOffer;
class Workspace;

class GpusPage : public Page {
    Q_OBJECT

public:
    /// `ask` fills the table of all cards.
    GpusPage(Workspace& workspace, QAction* ask, QWidget* parent = nullptr);

    void showEntries(const RunLibrary& list) override;
    bool suits(const Run& run) const override { return run.runnable() || run.forecast || forecastsAsScript(run); }
    std::optional<Export> csvExport() const override;

    // These choose one of its two views, also for a forecast that is yet to come.
    void showAllCards();
    void showOwnCard();

signals:
    void cardChosen(const layerscope::Card& card);
    /// The user wants the forecast with these settings.
    void changeChosen(const layerscope::RunSettings& settings);

private:
    Workspace& m_workspace;
    std::shared_ptr<const Run> m_run;
    bool m_prefersOwnCard = true;

    QTabWidget* m_views;
    QStackedWidget* m_all;
    PageOffer* m_offer;
    CardsPanel* m_cards;
    FitPanel* m_fit;
};

} // namespace layerscope
