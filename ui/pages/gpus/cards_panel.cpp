#include "ui/pages/gpus/cards_panel.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/sections/card_advice.h"
#include "core/workspace/preferences/preferences.h"
#include "core/workspace/settings/remembered.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/cost_bar_delegate.h"
#include "ui/widgets/elided_label.h"
#include "ui/widgets/labelled_fields.h"
#include "ui/widgets/table_view.h"

#include <QBoxLayout>
#include <QGridLayout>
#include <QHeaderView>
#include <QLabel>
#include <QPushButton>
#include <QRegularExpression>
#include <QSpinBox>

namespace layerscope {
namespace {

/// Qt keeps room for the sort arrow in every column, which would push the cost out of a small window.
class NarrowHeader : public QHeaderView {
public:
    NarrowHeader() : QHeaderView(Qt::Horizontal) {}

protected:
    QSize sectionSizeFromContents(int section) const override {
        const QSize size = QHeaderView::sectionSizeFromContents(section);
        const bool hasSpareRoom = isSortIndicatorShown() && section != sortIndicatorSection();
        return {size.width() - (hasSpareRoom ? size.height() : 0), size.height()};
    }
};

} // namespace

CardsPanel::CardsPanel(QWidget* parent)
    : QWidget(parent), m_tie(plainLabel()), m_caption(plainLabel()), m_samples(new QSpinBox),
      m_table(new TableView("allCards", tr("All cards"))) {
    m_tie->setObjectName("cardTie");
    m_tie->setWordWrap(true);
    m_caption->setWordWrap(true);
    m_caption->setFont(scaledFont(font(), 0.92));
    m_caption->setForegroundRole(QPalette::PlaceholderText);
    m_samples->setRange(1, 2'000'000'000);
    m_samples->setGroupSeparatorShown(true);
    m_samples->setValue(remembered("epoch-samples").toInt());
    m_table->setHeader(new NarrowHeader);
    m_table->setEditTriggers(QAbstractItemView::CurrentChanged | QAbstractItemView::SelectedClicked |
                             QAbstractItemView::AnyKeyPressed);

    auto* below = new QHBoxLayout;
    below->addWidget(new ElidedLabel(tr("Click a price to type it. Double-click a card for its whole forecast.")), 1);
    addField(*below, tr("Samples in an epoch"), m_samples, "samplesInEpoch");
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 4, 0, 0);
    layout->setSpacing(4);
    layout->addLayout(makePicks());
    layout->addWidget(m_tie);
    layout->addWidget(m_table, 1);
    layout->addLayout(below);
    layout->addWidget(m_caption);
    connect(&m_table->rows(), &TableModel::edited, this, &CardsPanel::takePrice);
    connect(m_table, &QTreeView::activated, this, [this](const QModelIndex& index) {
        if (!index.flags().testFlag(Qt::ItemIsEditable))
            activate(m_run->forecast.value().cards.at(TableModel::placeOf(index)).name);
    });
    connect(m_samples, &QSpinBox::valueChanged, this, [this](int samples) {
        remember("epoch-samples", QString::number(samples));
        fill();
    });
}

QLayout* CardsPanel::makePicks() {
    auto* grid = new QGridLayout;
    grid->setVerticalSpacing(0);
    for (const QString& title : {tr("Smallest that fits"), tr("Fastest"), tr("Cheapest for the job")}) {
        const int place = static_cast<int>(m_picks.size());
        const auto [card, figures] = m_picks.emplace_back(new QPushButton, plainLabel());
        card->setObjectName(QStringLiteral("pick %1").arg(place + 1));
        card->setFont(scaledFont(font(), 1.3, QFont::DemiBold));
        card->setToolTip(tr("Show the whole forecast for this card"));
        connect(card, &QPushButton::clicked, this,
                [this, place] { activate(recommendedCards(*m_run, prices()).at(place).card); });
        figures->setObjectName(card->objectName() + " figures");
        figures->setWordWrap(true);
        figures->setAlignment(Qt::AlignTop);
        QLabel* heading = plainLabel(title);
        heading->setForegroundRole(QPalette::PlaceholderText);
        grid->addWidget(heading, 0, place);
        grid->addWidget(card, 1, place, Qt::AlignLeft);
        grid->addWidget(figures, 2, place);
        grid->setColumnStretch(place, 1);
    }
    return grid;
}

void CardsPanel::showPicks() {
    const auto picks = recommendedCards(*m_run, prices());
    for (std::size_t place = 0; place < m_picks.size(); ++place) {
        const auto [card, figures] = m_picks[place];
        const bool isKnown = place < picks.size();
        card->setText(isKnown ? mnemonicFree(qtText(picks[place].card)) : qtText(unknownText));
        card->setEnabled(isKnown);
        figures->setText(isKnown         ? qtText(picks[place].figures)
                         : picks.empty() ? tr("No card fits.")
                                         : tr("Type the hourly prices of some cards below."));
    }
    m_tie->setText(picks.empty() ? tr("Double-click a card to see which changes would make it fit.")
                                 : qtText(tieText(*m_run)));
    m_tie->setVisible(!m_tie->text().isEmpty());
}

void CardsPanel::activate(const std::string& name) {
    const auto& cards = m_run->settings.as<ForecastTask>()->cards;
    if (const auto card = std::ranges::find(cards, name, &Card::name); card != cards.end())
        emit cardActivated(Card(*card));
}

Prices CardsPanel::prices() {
    Prices prices{.samplesInEpoch = remembered("epoch-samples").toInt()};
    const QVariantMap stored = preferences::hourlyPrices.get();
    for (auto each = stored.begin(); each != stored.end(); ++each)
        prices.hourly[each.key().toStdString()] = each->toDouble();
    return prices;
}

void CardsPanel::setRun(std::shared_ptr<const Run> run) {
    m_run = std::move(run);
    fill();
}

void CardsPanel::fill() {
    if (!m_run)
        return;
    showPicks();
    m_samples->setEnabled(goesBySamples(*m_run));
    m_caption->setText(qtText(cardsCaption(*m_run) + " " + jobText(*m_run, prices())));
    const Table table = cardsTable(*m_run, prices());
    const auto& cards = m_run->forecast.value().cards;
    const auto placeOf = [&](std::string_view key) { return static_cast<int>(table.placeOf(key)); };
    const int rate = placeOf("samples_per_second");

    TableExtras extras{.source = m_run, .editable = placeOf("price_per_hour")};
    std::vector<double> rates;
    for (int card = 0; card < std::ssize(cards); ++card) {
        extras.order.push_back(card);
        rates.push_back(numberIn(table.columns[rate].cell(card)).value_or(0));
    }
    std::ranges::sort(extras.order, isNaturallyBefore, [&](int card) -> std::string_view { return cards[card].name; });
    extras.data = [this, &cards, rate, rates, quickest = std::ranges::max(rates)](int card, int column,
                                                                                  int role) -> QVariant {
        if (card >= 0 && role == Qt::ForegroundRole && cards[card].fits != true)
            return mutedText(palette());
        if (card >= 0 && role == CostBarDelegate::BarRole && column == rate && quickest > 0)
            return rates[card] / quickest;
        return role == CostBarDelegate::HatchedRole ? true : QVariant();
    };

    if (m_table->isSortingEnabled())
        return m_table->rows().updateTable(table, std::move(extras));
    m_table->showList(table, std::move(extras), rate);
    m_table->header()->setSectionResizeMode(rate, QHeaderView::ResizeToContents);
    m_table->header()->setStretchLastSection(true);
    m_table->setSortingEnabled(true);
    m_table->sortByColumn(placeOf("latency_ms"), Qt::AscendingOrder);
}

/// A currency's sign is passed over, and a comma is a decimal point. Anything else removes the price.
void CardsPanel::takePrice(int card, QString text) {
    static const QRegularExpression signs(R"([\p{Sc}\s])");
    const QString name = qtText(m_run->forecast.value().cards.at(card).name);
    QVariantMap stored = preferences::hourlyPrices.get();
    const auto price = parseReal(text.remove(signs).replace(',', '.').toStdString());
    if (price && *price >= 0 && *price < 1e9)
        stored[name] = *price;
    else
        stored.remove(name);
    preferences::hourlyPrices.set(stored);
    QMetaObject::invokeMethod(this, &CardsPanel::fill, Qt::QueuedConnection); // once the editor has closed
}

} // namespace layerscope
