#include "ui/pages/fit/fit_page.h"

#include "core/base/error.h"
#include "core/report/charts/memory_charts.h"
#include "core/report/sections/forecast.h"
#include "core/report/sections/left_out.h"
#include "core/report/sections/serving.h"
#include "ui/charts/chart_panel.h"
#include "ui/pages/fit/card_bar.h"
#include "ui/pages/fit/cards_panel.h"
#include "ui/pages/fit/more_options.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/remembered_splitter.h"
#include "ui/widgets/settings_form.h"
#include "ui/widgets/share_bar.h"
#include "ui/widgets/table_view.h"
#include "ui/widgets/train_bar.h"

#include <QAction>
#include <QBoxLayout>
#include <QLabel>
#include <QStackedWidget>

namespace layerscope {

FitPage::FitPage(QAction* forecast, std::function<RunSettings()> chosen, QWidget* parent)
    : Page(parent), m_chosen(std::move(chosen)),
      m_outdated(plainLabel(tr("The settings have changed. Press Forecast to answer for them."))),
      m_cardBar(new CardBar), m_trainBar(new TrainBar(forecast, ForTrainingForecast)),
      m_more(new MoreOptions(m_trainBar->form())), m_stack(new QStackedWidget), m_verdict(plainLabel()),
      m_largest(plainLabel()), m_speed(plainLabel()), m_cards(new CardsPanel), m_parts(new ShareBar),
      m_chart(new ChartPanel("fitChart", Qt::Horizontal, true)),
      m_answers(new TableView("answers", tr("What would fit"))),
      m_alternatives(new TableView("alternatives", tr("What each change would save"))), m_leftOut(plainLabel()) {
    QLabel* empty = plainLabel(tr("Will it fit, and how quick is it? Choose a card, or all, and press Forecast.\n\nIt "
                                  "needs no GPU. A few steps run "
                                  "on shapes alone, and their memory\ngoes through a model of CUDA's allocator."));
    empty->setAlignment(Qt::AlignCenter);
    empty->setForegroundRole(QPalette::PlaceholderText);
    m_stack->addWidget(empty);
    m_stack->addWidget(makeResult());
    m_stack->addWidget(m_cards);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 6, 0, 0);
    layout->addWidget(m_cardBar);
    layout->addWidget(m_trainBar);
    layout->addWidget(m_more);
    layout->addWidget(m_outdated);
    layout->addWidget(m_stack, 1);
    m_outdated->setObjectName("outdated");
    m_outdated->setForegroundRole(QPalette::Link);
    m_outdated->hide();
    m_cardBar->addWidget(m_more->toggle());
    connect(m_cardBar, &CardBar::taskChosen, this, [this] { m_more->setActivity(m_cardBar->activity()); });
    connect(m_cardBar, &CardBar::cardChosen, this, &FitPage::cardChosen);
    connect(m_cardBar, &CardBar::entered, forecast, &QAction::trigger);
    connect(m_cardBar, &CardBar::cardsEdited, this, &FitPage::cardsEdited);
    connect(m_cards, &CardsPanel::cardActivated, m_cardBar, &CardBar::chooseCard);
    connect(&m_trainBar->form(), &SettingsForm::changed, this, &FitPage::markIfOutdated, Qt::QueuedConnection);
}

std::optional<RunSettings> FitPage::settingsNow() const {
    try {
        RunSettings settings = m_chosen();
        addTask(settings);
        return settings;
    } catch (const Error&) {
        return std::nullopt;
    }
}

void FitPage::noteAsked() {
    m_asked = settingsNow();
}

void FitPage::markIfOutdated() {
    const auto now = settingsNow();
    const bool isOutdated = m_run && m_run->forecast && m_shownFor && now != m_shownFor;
    m_outdated->setVisible(isOutdated && now != m_asked);
    m_stack->setEnabled(!isOutdated);
    m_verdict->setFont(scaledFont(font(), 1.3, isOutdated ? QFont::Normal : QFont::DemiBold));
}

void FitPage::showEvent(QShowEvent* event) {
    m_cardBar->refresh(); // a card may have been calibrated
    Page::showEvent(event);
}

QWidget* FitPage::makeResult() {
    m_verdict->setObjectName("verdict");
    m_verdict->setFont(scaledFont(font(), 1.3, QFont::DemiBold));
    m_largest->setObjectName("largestFitting");
    m_speed->setObjectName("forecastSpeed");
    for (QLabel* label : {m_verdict, m_largest, m_speed, m_leftOut}) {
        label->setWordWrap(true);
        label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    }
    m_parts->setObjectName("forecastParts");
    m_leftOut->setObjectName("leftOut");
    m_leftOut->setForegroundRole(QPalette::PlaceholderText);
    auto* tables = new QWidget;
    auto* column = new QVBoxLayout(tables);
    column->setContentsMargins({});
    column->addWidget(m_answers);
    column->addWidget(m_alternatives);

    auto* result = new QWidget;
    auto* layout = new QVBoxLayout(result);
    layout->setContentsMargins(0, 4, 0, 0);
    layout->addWidget(m_verdict);
    layout->addWidget(m_largest);
    layout->addWidget(m_speed);
    layout->addWidget(m_parts);
    layout->addWidget(rememberedSplitter("fitChartAndChanges", Qt::Horizontal, {m_chart, 560, true}, {tables, 570}), 1);
    layout->addWidget(m_leftOut);
    return result;
}

void FitPage::showEntries(const RunLibrary& list) {
    const Entry& entry = *list.current();
    const auto earlier = std::exchange(m_run, entry.run);
    if (earlier == entry.run)
        return markIfOutdated();
    if (!earlier || earlier->label.id != m_run->label.id)
        m_shownFor = m_asked;
    markIfOutdated();
    const Run& run = *m_run;
    m_more->setModelOf(run);
    m_cardBar->offerServing(m_more->isOfText());
    m_stack->setCurrentIndex(!run.forecast ? 0 : run.forecast->cards.empty() ? 1 : 2);
    if (!run.forecast)
        return;
    if (!run.forecast->cards.empty())
        return m_cards->setRun(m_run);
    m_speed->setText(qtText(speedText(run)));
    m_speed->setVisible(!m_speed->text().isEmpty());
    m_verdict->setText(qtText(verdictText(run)));
    m_largest->setText(qtText(largestBatchText(run)));
    m_largest->setVisible(!run.forecast->serving);
    m_leftOut->setText(qtText(leftOutText(run)));
    showParts(run);
    m_chart->setChart(fitChart(run, *run.forecast, colourOf(entry)), tr("The weights leave no room for a cache."));
    showTables(run);
}

void FitPage::showParts(const Run& run) {
    std::vector<ShareBar::Share> shares;
    for (const auto& part : partsOnCard(run)) {
        const std::size_t place = shares.size();
        shares.push_back({qtText(part.title), part.bytes,
                          place < memoryParts().size() && part.key != "context_bytes"
                              ? memoryPartColour(place)
                              : QColor(part.key == "cached_bytes" ? 0xB0B0B0 : 0x6A6A6A)});
    }
    if (const auto margin = run.forecast->marginBytes; margin && !run.forecast->serving)
        shares.push_back({tr("To spare"), *margin, QColor(0x80, 0x80, 0x80, 0x30)});
    m_parts->setCaption(run.forecast->serving ? QString() : tr("At the peak:"));
    m_parts->setShares(std::move(shares), run.card() ? std::optional(run.card()->bytes) : std::nullopt);
}

void FitPage::showTables(const Run& run) {
    m_answers->showList(run.forecast->serving ? servingFiguresTable(run) : combinationsTable(run));
    m_alternatives->showList(alternativesTable(run));
    for (TableView* table : {m_answers, m_alternatives})
        table->setVisible(table->rows().rowCount() > 0);
    m_answers->parentWidget()->setVisible(!m_answers->isHidden() || !m_alternatives->isHidden());
}

void FitPage::showSettings(const Entry& entry) {
    m_trainBar->showSettings(entry);
    m_more->setModelOf(*entry.run);
    m_cardBar->offerServing(m_more->isOfText());
    m_cardBar->showSettings(entry.settings);
    m_more->showSettings(entry);
    noteAsked();
    m_shownFor = m_asked;
    markIfOutdated();
}

void FitPage::addForecast(RunSettings& settings) const {
    addTask(settings);
    m_cardBar->addTo(settings);
}

void FitPage::addTask(RunSettings& settings) const {
    m_trainBar->form().addTo(settings);
    m_more->complete(settings);
    settings.device = "cpu";
    settings.host.clear();
    settings.threads.reset();
}

bool FitPage::changeCard(RunSettings& settings) const {
    if (!settings.as<ForecastTask>())
        return false;
    settings.task = ForecastTask{.training = settings.training(), .serving = settings.serving()};
    m_cardBar->addTo(settings);
    return true;
}

std::optional<Export> FitPage::csvExport() const {
    if (!m_run->forecast)
        return std::nullopt;
    return csvOf(m_run, m_run->forecast->cards.empty() ? "forecast" : "cards", {.prices = CardsPanel::prices()});
}

} // namespace layerscope
