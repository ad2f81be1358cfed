// Reads a log again whenever it changes, in the background.
#pragma once

#include "core/imports/logs/log_reader.h"
#include "core/jobs/launch/background.h"
#include "core/model/run.h"

#include <QTimer>

namespace layerscope {

/// Destroying it stops it.
class LogFollower : public QObject {
    Q_OBJECT

public:
    /// `reader` has read the file once.
    explicit LogFollower(std::shared_ptr<LogReader> reader);

signals:
    /// With `replaced`, the file has been written anew since the last run, and may be of another training.
    void published(const std::shared_ptr<const layerscope::Run>& run, bool replaced);

private:
    void poll(const Background::Ticket& ticket);

    const std::shared_ptr<LogReader> m_reader;
    /// Only the background touches it.
    bool m_replaced = false;
    /// Polled, because change notifications do not cross the network file systems that clusters write logs to.
    QTimer m_timer;
    Background m_background;
};

} // namespace layerscope
