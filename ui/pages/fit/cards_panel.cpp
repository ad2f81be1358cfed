#include "ui/pages/fit/cards_panel.h"

#include "core/base/text.h"
#include "core/workspace/preferences/preferences.h"
#include "core/workspace/settings/remembered.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/cost_bar_delegate.h"
#include "ui/widgets/labelled_fields.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLabel>
#include <QRegularExpression>
#include <QSpinBox>
#include <QTreeWidget>

namespace layerscope {
namespace {

constexpr int sortRole = Qt::UserRole + 20;

int cardColumnAt(std::string_view key) {
    const auto all = cardColumns();
    return static_cast<int>(std::find_if(all.begin(), all.end(), [&](auto& it) { return it.key == key; }) -
                            all.begin());
}

/// Sorts numbers by their values, and what is unknown after them.
class CardItem : public QTreeWidgetItem {
public:
    using QTreeWidgetItem::QTreeWidgetItem;

    bool operator<(const QTreeWidgetItem& other) const override {
        const int column = treeWidget()->sortColumn();
        const QVariant mine = data(column, sortRole);
        const QVariant theirs = other.data(column, sortRole);
        if (mine.isValid() != theirs.isValid())
            return mine.isValid() == (treeWidget()->header()->sortIndicatorOrder() == Qt::AscendingOrder);
        return mine.isValid() ? mine.toDouble() < theirs.toDouble()
                              : isNaturallyBefore(text(column).toStdString(), other.text(column).toStdString());
    }
};

/// Only a price can be typed, and whatever is there is replaced.
class PriceDelegate : public CostBarDelegate {
public:
    using CostBarDelegate::CostBarDelegate;

    QWidget* createEditor(QWidget* parent, const QStyleOptionViewItem& option,
                          const QModelIndex& index) const override {
        return index.column() == cardColumnAt("price_per_hour") ? CostBarDelegate::createEditor(parent, option, index)
                                                                : nullptr;
    }
};

} // namespace

CardsPanel::CardsPanel(QWidget* parent)
    : QWidget(parent), m_caption(plainLabel()), m_samples(new QSpinBox), m_table(new QTreeWidget) {
    m_caption->setWordWrap(true);
    m_samples->setRange(1, 2'000'000'000);
    m_samples->setGroupSeparatorShown(true);
    m_samples->setValue(remembered("epoch-samples").toInt());
    m_table->setObjectName("allCards");
    m_table->setAccessibleName(tr("All cards"));
    m_table->setRootIsDecorated(false);
    m_table->setAlternatingRowColors(true);
    m_table->setItemDelegate(new PriceDelegate(this));
    m_table->setEditTriggers(QAbstractItemView::CurrentChanged | QAbstractItemView::SelectedClicked |
                             QAbstractItemView::AnyKeyPressed);
    for (const CardColumn& column : cardColumns()) {
        const int place = cardColumnAt(column.key);
        m_table->headerItem()->setText(place, qtText(column.title));
        m_table->headerItem()->setTextAlignment(place,
                                                Qt::AlignVCenter | (place == 0 ? Qt::AlignLeft : Qt::AlignRight));
    }
    m_table->header()->setStretchLastSection(false);
    m_table->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    m_table->header()->setSectionResizeMode(cardColumnAt("samples_per_second"), QHeaderView::Stretch);
    m_table->setSortingEnabled(true);
    m_table->sortByColumn(cardColumnAt("latency_ms"), Qt::AscendingOrder);

    auto* below = new QHBoxLayout;
    below->addWidget(plainLabel(tr("Click a price to type it. Double-click a card for its whole forecast.")), 1);
    addField(*below, tr("Samples in an epoch"), m_samples, "samplesInEpoch");
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 4, 0, 0);
    layout->addWidget(m_caption);
    layout->addWidget(m_table, 1);
    layout->addLayout(below);
    connect(m_table, &QTreeWidget::itemChanged, this, &CardsPanel::takePrice);
    connect(m_table, &QTreeWidget::itemDoubleClicked, this, [this](const QTreeWidgetItem* item, int column) {
        if (column != cardColumnAt("price_per_hour"))
            emit cardActivated(item->text(0).toStdString());
    });
    connect(m_samples, &QSpinBox::valueChanged, this, [this](int samples) {
        remember("epoch-samples", QString::number(samples));
        fill();
    });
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
    m_caption->setText(qtText(cardsCaption(*m_run)));
    fill();
}

void CardsPanel::fill() {
    const auto rows = m_run ? cardRows(*m_run, prices()) : std::vector<std::vector<Cell>>();
    const QSignalBlocker quiet(m_table);
    m_table->setSortingEnabled(false);
    if (rows.size() != m_items.size()) {
        m_table->clear();
        m_items.clear();
        while (m_items.size() < rows.size())
            m_items.push_back(new CardItem(m_table));
    }
    const int rate = cardColumnAt("samples_per_second");
    double quickest = 0;
    for (const auto& row : rows)
        quickest = std::max(quickest, numberIn(row[rate]).value_or(0));
    for (std::size_t place = 0; place < rows.size(); ++place) {
        QTreeWidgetItem& item = *m_items[place];
        const auto& row = rows[place];
        const bool fits = rawText(row[cardColumnAt("fits")]) == "true";
        item.setFlags(item.flags() | Qt::ItemIsEditable);
        for (int column = 0; column < m_table->columnCount(); ++column) {
            const auto number = numberIn(row[column]);
            item.setText(column, qtText(cardCellText(row[column], cardColumns()[column])));
            item.setData(column, sortRole, number ? QVariant(*number) : QVariant());
            item.setData(column, Qt::TextAlignmentRole, m_table->headerItem()->data(column, Qt::TextAlignmentRole));
            item.setData(column, Qt::ForegroundRole, fits ? QVariant() : QVariant(mutedText(palette())));
        }
        item.setData(rate, CostBarDelegate::BarRole, quickest > 0 ? numberIn(row[rate]).value_or(0) / quickest : 0);
        item.setData(rate, CostBarDelegate::HatchedRole, true);
    }
    m_table->setSortingEnabled(true);
}

/// A currency's sign is passed over, and a comma is a decimal point. Anything else removes the price.
void CardsPanel::takePrice(QTreeWidgetItem* item, int column) {
    static const QRegularExpression signs(R"([\p{Sc}\s])");
    QVariantMap stored = preferences::hourlyPrices.get();
    const auto price = parseReal(item->text(column).remove(signs).replace(',', '.').toStdString());
    if (price && *price >= 0 && *price < 1e9)
        stored[item->text(0)] = *price;
    else
        stored.remove(item->text(0));
    preferences::hourlyPrices.set(stored);
    QMetaObject::invokeMethod(this, &CardsPanel::fill, Qt::QueuedConnection); // once the editor has closed
}

} // namespace layerscope
