// The one list of devices: the worker's, then those that only a Python here reaches, then those of the added hosts.
#pragma once

#include "core/jobs/device_query.h"

namespace layerscope {

class KnownDevices : public QObject {
    Q_OBJECT

public:
    /// Empty until the worker has answered.
    const DeviceList& list() const { return m_list; }
    /// The Python of this machine that a device needs; "" if the worker has it.
    std::string pythonFor(const std::string& device) const;

    /// Asks the worker, and then the Pythons, which may take seconds.
    void find(const JobOptions& options);
    /// Call it after a host has been added or changed.
    void update();

signals:
    void changed(const layerscope::DeviceList& list);
    /// Only the worker's failure is one.
    void failed(const layerscope::Notice& notice);

private:
    DeviceList m_ofWorker;
    DeviceList m_ofPythons;
    DeviceList m_list;
    std::unique_ptr<DeviceQuery> m_workerQuery;
    std::unique_ptr<DeviceQuery> m_pythonQuery;
};

} // namespace layerscope
