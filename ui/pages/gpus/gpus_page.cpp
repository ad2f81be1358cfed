#include "ui/pages/gpus/gpus_page.h"

#include "core/report/kinds/forecast_kind.h"
#include "core/workspace/workspace.h"
#include "ui/pages/gpus/cards_panel.h"
#include "ui/pages/gpus/fit_panel.h"
#include "ui/pages/page_offer.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/labelled_fields.h"

#include <QAction>
#include <QStackedWidget>
#include <QTabWidget>
#include <QVBoxLayout>

namespace layerscope {

GpusPage::GpusPage(Workspace& workspace, QAction* ask, QWidget* parent)
    : Page(parent), m_workspace(workspace), m_views(plainTabs("gpuViews")), m_all(new QStackedWidget),
      m_offer(new PageOffer("cards", workspace, {ask})), m_cards(new CardsPanel), m_fit(new FitPanel) {
    m_all->addWidget(m_offer);
    m_all->addWidget(m_cards);
    m_views->addTab(m_all, tr("All cards"));
    m_views->addTab(m_fit, {});
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 6, 0, 0);
    layout->addWidget(m_views);

    connect(m_views, &QTabWidget::currentChanged, this, [this, ask](int view) {
        m_prefersOwnCard = view == 1;
        if (view == 0 && m_all->currentWidget() == m_offer)
            ask->trigger();
    });
    connect(m_cards, &CardsPanel::cardActivated, this, &GpusPage::cardChosen);
    connect(m_fit, &FitPanel::changeChosen, this, &GpusPage::changeChosen);
}

void GpusPage::showEntries(const RunLibrary& list) {
    const Entry& entry = *list.current();
    const Run& run = *entry.run;
    const bool isNew = std::exchange(m_run, entry.run) != entry.run;
    const bool hasAllCards = run.forecast && !run.forecast->cards.empty();
    const bool hasOwnCard = run.forecast && (run.card() || !hasAllCards);
    const bool isWaiting = m_workspace.workingOnCurrent();
    if (isNew && hasAllCards)
        m_cards->setRun(m_run);
    if (isNew && hasOwnCard)
        m_fit->setEntry(entry);
    if (isWaiting)
        m_offer->showWaiting(tr("Forecasting its memory and time…"));
    else
        m_offer->offer(tr("Which GPU does it need?"),
                       tr("Layerscope forecasts its memory and time on every card that it knows, for the task that you "
                          "choose above. That needs no GPU."));
    m_all->setCurrentIndex(hasAllCards ? 1 : 0);

    const QSignalBlocker quiet(m_views);
    m_views->setTabText(1, hasOwnCard ? mnemonicFree(qtText(kindOf(run)->shortName())) : QString());
    showTabs(*m_views, {true, hasOwnCard});
    m_views->setCurrentIndex(hasOwnCard && (m_prefersOwnCard || (!hasAllCards && !isWaiting)) ? 1 : 0);
}

void GpusPage::showAllCards() {
    m_prefersOwnCard = false;
}

void GpusPage::showOwnCard() {
    m_prefersOwnCard = true;
}

std::optional<Export> GpusPage::csvExport() const {
    if (!m_run->forecast)
        return std::nullopt;
    if (m_views->currentWidget() == m_fit || m_run->forecast->cards.empty())
        return csvOf(m_run, "forecast", {});
    return csvOf(qtText(m_run->file), "cards",
                 [run = m_run] { return allCardsContent(*run, CardsPanel::prices()).table; });
}

} // namespace layerscope
