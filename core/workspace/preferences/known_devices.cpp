#include "core/workspace/preferences/known_devices.h"

#include "core/workspace/preferences/host_list.h"

namespace layerscope {

std::string KnownDevices::pythonFor(const std::string& device) const {
    for (const Device& each : m_list.devices) {
        if (each.id == device && each.host.empty())
            return each.python;
    }
    return {};
}

void KnownDevices::find(const JobOptions& options) {
    m_pythonQuery.reset();
    m_workerQuery = std::make_unique<DeviceQuery>(options);
    connect(m_workerQuery.get(), &DeviceQuery::failed, this, &KnownDevices::failed);
    connect(m_workerQuery.get(), &DeviceQuery::answered, this, [this, options](const DeviceList& list) {
        m_ofWorker = list;
        update();
        m_pythonQuery = std::make_unique<DeviceQuery>("", forPythonsHere(options));
        connect(m_pythonQuery.get(), &DeviceQuery::answered, this, [this](const DeviceList& more) {
            m_ofPythons = more;
            update();
        });
    });
}

void KnownDevices::update() {
    if (m_ofWorker.devices.empty())
        return;
    m_list = m_ofWorker;
    mergeDevices(m_list, m_ofPythons);
    for (const Host& host : addedHosts())
        mergeDevices(m_list, {host.devices});
    emit changed(m_list);
}

} // namespace layerscope
