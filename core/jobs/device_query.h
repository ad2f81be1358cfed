// Asks the worker which devices its LibTorch finds.
#pragma once

#include "core/jobs/worker_process.h"

namespace layerscope {

class DeviceQuery : public QObject {
    Q_OBJECT

public:
    explicit DeviceQuery(const WorkerOptions& options, QObject* parent = nullptr);

signals:
    /// Exactly one of these comes.
    void answered(const layerscope::DeviceList& list);
    void failed(const QString& message);

private:
    DeviceList m_list;
    WorkerProcess m_worker;
};

} // namespace layerscope
