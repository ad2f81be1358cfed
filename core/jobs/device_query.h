// Asks the worker which devices its LibTorch finds.
#pragma once

#include "core/jobs/job_options.h"
#include "core/jobs/message_stream.h"

namespace layerscope {

class DeviceQuery : public QObject {
    Q_OBJECT

public:
    explicit DeviceQuery(const JobOptions& options, QObject* parent = nullptr);

signals:
    /// Exactly one of these comes.
    void answered(const layerscope::DeviceList& list);
    void failed(const layerscope::Notice& notice);

private:
    DeviceList m_list;
    MessageStream m_stream;
};

} // namespace layerscope
