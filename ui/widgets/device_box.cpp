#include "ui/widgets/device_box.h"

#include "core/base/units.h"
#include "core/report/sections/conditions.h"
#include "core/workspace/preferences/card_table.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QAbstractItemView>
#include <QStandardItemModel>
#include <QTimer>

namespace layerscope {
namespace {

/// Set on the item that opens the search for a card.
constexpr int searchRole = Qt::UserRole + 1;

QStringList choiceOf(const Card& card) {
    return {"", "cpu", cardTitle(card)};
}

} // namespace

DeviceBox::DeviceBox(bool offersMore) : m_offersMore(offersMore) {
    setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    setMinimumContentsLength(20);
    setMaxVisibleItems(24);
    setDevices({});
    connect(this, &QComboBox::currentIndexChanged, this, [this] {
        if (const QStringList item = currentData().toStringList();
            !item.isEmpty() && std::exchange(m_chosen, item) != item)
            emit deviceChanged();
    });
    connect(this, &QComboBox::activated, this, [this] {
        if (const auto chosen = card(); chosen && currentData().isValid())
            noteChosenCard(*chosen);
        if (currentData().isValid())
            return;
        const bool isSearch = currentData(searchRole).toBool();
        setCurrentIndex(findData(m_chosen));
        if (m_wasOpen) // the wheel and the arrow keys reach it too, and must open no dialog
            isSearch ? emit cardSearchRequested() : emit hostRequested();
    });
}

void DeviceBox::hidePopup() {
    m_wasOpen = view()->isVisible() || m_wasOpen;
    QTimer::singleShot(0, this, [this] { m_wasOpen = false; }); // a choice follows at once, if one was made
    QComboBox::hidePopup();
}

void DeviceBox::setDevices(const DeviceList& list) {
    const auto chosen = card();
    m_devices = list.devices;
    m_cards = m_offersMore ? recentCards() : std::vector<Card>();
    if (chosen && std::ranges::count(m_cards, m_chosen, choiceOf) == 0)
        m_cards.push_back(cardNamed(chosen->name).value_or(*chosen));
    fill();
}

void DeviceBox::fill() {
    const QSignalBlocker quiet(this);
    clear();
    if (m_devices.empty()) // until the worker has answered
        addItem(tr("CPU"), QStringList{"", "cpu"});
    auto* items = qobject_cast<QStandardItemModel*>(model());
    for (Device device : m_devices) {
        device.freeBytes.reset(); // it would be out of date
        addItem(qtText(deviceText(device)), QStringList{qtText(device.host), qtText(device.id)});
        QStandardItem* item = items->item(count() - 1);
        item->setEnabled(device.available());
        item->setToolTip(toolTipText(qtText(!device.available()     ? device.advice
                                            : device.python.empty() ? device.id
                                                                    : device.id + ", through " + device.python)));
    }
    if (m_offersMore) {
        addItem(tr("Add Host…"));
        addCards();
    }
    view()->setMinimumWidth(view()->sizeHintForColumn(0) + 40);
    setCurrentIndex(std::max(0, findData(m_chosen)));
    m_chosen = currentData().toStringList();
}

void DeviceBox::addCards() {
    addItem(tr("Forecast, with no GPU"));
    QStandardItem* heading = qobject_cast<QStandardItemModel*>(model())->item(count() - 1);
    heading->setEnabled(false);
    heading->setFont(scaledFont(font(), 1, QFont::DemiBold));
    for (const Card& card : m_cards) {
        addItem(tr("%1 (forecast)").arg(cardTitle(card)), choiceOf(card));
        setItemData(count() - 1, qtText(bytesText(card.bytes)), Qt::ToolTipRole);
    }
    addItem(tr("Another Card…"));
    setItemData(count() - 1, true, searchRole);
}

std::optional<Card> DeviceBox::card() const {
    const auto found = std::ranges::find(m_cards, m_chosen, choiceOf);
    return found == m_cards.end() ? std::nullopt : std::optional(*found);
}

void DeviceBox::chooseCard(const Card& card) {
    if (findData(choiceOf(card)) < 0) {
        constexpr std::size_t most = 6;
        m_cards.insert(m_cards.begin(), cardNamed(card.name).value_or(card));
        m_cards.resize(std::min(m_cards.size(), most));
        fill();
    }
    setCurrentIndex(findData(choiceOf(card)));
}

void DeviceBox::choose(const std::string& host, const std::string& device) {
    setCurrentIndex(std::max(0, findData(QStringList{qtText(host), qtText(device)})));
}

} // namespace layerscope
