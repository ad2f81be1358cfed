#include "ui/widgets/device_box.h"

#include "core/report/sections/conditions.h"
#include "core/workspace/preferences/card_table.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QAbstractItemView>
#include <QStandardItemModel>
#include <QTimer>

namespace layerscope {

DeviceBox::DeviceBox(bool offersMore) : m_offersMore(offersMore) {
    addItem(tr("CPU"), m_chosen); // until the worker has answered
    setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    setMinimumContentsLength(17);
    connect(this, &QComboBox::currentIndexChanged, this, [this] {
        if (const QStringList item = currentData().toStringList();
            !item.isEmpty() && std::exchange(m_chosen, item) != item)
            emit deviceChanged();
    });
    connect(this, &QComboBox::activated, this, [this] {
        if (currentData().isValid())
            return;
        setCurrentIndex(findData(m_chosen));
        if (m_wasOpen) // the wheel and the arrow keys reach it too, and must open no dialog
            emit hostRequested();
    });
}

void DeviceBox::hidePopup() {
    m_wasOpen = view()->isVisible() || m_wasOpen;
    QTimer::singleShot(0, this, [this] { m_wasOpen = false; }); // a choice follows at once, if one was made
    QComboBox::hidePopup();
}

void DeviceBox::setDevices(const DeviceList& list) {
    if (list.devices.empty())
        return;
    const QSignalBlocker quiet(this);
    clear();
    auto* items = qobject_cast<QStandardItemModel*>(model());
    for (Device device : list.devices) {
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
    for (const Card& card : cardTable()) {
        if (!card.hasSpeed())
            continue;
        addItem(tr("Forecast: %1").arg(qtText(card.name)), QStringList{"", "cpu", qtText(card.name)});
        setItemData(count() - 1,
                    card.isCalibrated() ? tr("Fitted to measurements of this card") : tr("By its datasheet alone"),
                    Qt::ToolTipRole);
    }
}

void DeviceBox::chooseCard(const std::string& name) {
    setCurrentIndex(std::max(0, findData(QStringList{"", "cpu", qtText(name)})));
}

void DeviceBox::choose(const std::string& host, const std::string& device) {
    setCurrentIndex(std::max(0, findData(QStringList{qtText(host), qtText(device)})));
}

} // namespace layerscope
