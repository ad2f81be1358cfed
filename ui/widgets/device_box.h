// The list from which a device is chosen, of this machine or of a host.
#pragma once

#include "core/model/devices/device.h"

#include <QComboBox>

namespace layerscope {

class DeviceBox : public QComboBox {
    Q_OBJECT

public:
    /// With `offersMore`, the devices are followed by Add Host, and by the cards that can be forecast.
    explicit DeviceBox(bool offersMore);

    /// The choice stays, if it is still there.
    void setDevices(const DeviceList& list);
    /// One that is not in the list gives the CPU.
    void choose(const std::string& host, const std::string& device);
    void chooseCard(const std::string& name);
    /// "" unless a card is chosen, and the device is then the CPU.
    std::string card() const { return m_chosen.value(2).toStdString(); }
    std::string host() const { return m_chosen.value(0).toStdString(); }
    std::string device() const { return m_chosen.value(1).toStdString(); }

    void hidePopup() override;

signals:
    /// Not through setDevices().
    void deviceChanged();
    void hostRequested();

private:
    void addCards();
    const bool m_offersMore;
    bool m_wasOpen = false;
    /// The host, the id and any card, as each item has them.
    QStringList m_chosen{"", "cpu"};
};

} // namespace layerscope
