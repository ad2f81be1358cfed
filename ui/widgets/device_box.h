// The list from which a device is chosen, of this machine or of a host, or else a card to forecast for.
#pragma once

#include "core/model/devices/card.h"
#include "core/model/devices/device.h"

#include <QComboBox>

namespace layerscope {

class DeviceBox : public QComboBox {
    Q_OBJECT

public:
    /// With `offersMore`, the devices are followed by Add Host, a few recent cards, and a search for the others.
    explicit DeviceBox(bool offersMore);

    /// The choice stays, if it is still there. The cards are read again too.
    void setDevices(const DeviceList& list);
    /// One that is not in the list gives the CPU.
    void choose(const std::string& host, const std::string& device);
    /// It joins the list if need be.
    void chooseCard(const Card& card);

    /// While a card is chosen, the device is this machine's CPU.
    std::optional<Card> card() const;
    std::string host() const { return m_chosen.value(0).toStdString(); }
    std::string device() const { return m_chosen.value(1).toStdString(); }
    /// The same for the same choice.
    const QStringList& choice() const { return m_chosen; }

    void hidePopup() override;

signals:
    /// Not through setDevices().
    void deviceChanged();
    void hostRequested();
    void cardSearchRequested();

private:
    void fill();
    void addCards();

    const bool m_offersMore;
    bool m_wasOpen = false;
    std::vector<Device> m_devices;
    std::vector<Card> m_cards;
    /// The host, the id and any card's title, as each item has them.
    QStringList m_chosen{"", "cpu"};
};

} // namespace layerscope
