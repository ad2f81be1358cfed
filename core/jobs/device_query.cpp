#include "core/jobs/device_query.h"

namespace layerscope {

DeviceQuery::DeviceQuery(const WorkerOptions& options, QObject* parent)
    : QObject(parent), m_worker({.task = Task::ListDevices}, options) {
    const auto keep = [this](const Message& message) {
        if (const auto* list = std::get_if<DeviceList>(&message))
            m_list = *list;
    };
    connect(&m_worker, &WorkerProcess::received, this, keep, Qt::DirectConnection);
    connect(&m_worker, &WorkerProcess::succeeded, this, [this] { emit answered(m_list); });
    connect(&m_worker, &WorkerProcess::failed, this, [this](const WorkerFault& fault) {
        emit failed(QString::fromStdString(fault.text(" while looking for devices")).trimmed());
    });
}

} // namespace layerscope
