// Reads a log in the background, and again whenever it grows.
#pragma once

#include "core/imports/logs/log_reader.h"
#include "core/model/run.h"

#include <QObject>
#include <QThreadPool>
#include <QTimer>

namespace layerscope {

/// The Run of what `reader` has read. Throws as LogReader::log() does.
std::shared_ptr<const Run> runOf(const LogReader& reader);

/// Destroying it stops it.
class LogFollower : public QObject {
    Q_OBJECT

public:
    /// `reader` has read the file once.
    explicit LogFollower(std::shared_ptr<LogReader> reader, QObject* parent = nullptr);

signals:
    void published(const std::shared_ptr<const layerscope::Run>& run);

private:
    void poll();

    std::shared_ptr<LogReader> m_reader;
    /// Polled, because change notifications do not cross the network file systems that clusters write logs to.
    QTimer m_timer;
    QThreadPool m_thread;
};

} // namespace layerscope
