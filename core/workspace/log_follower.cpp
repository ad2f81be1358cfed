#include "core/workspace/log_follower.h"

#include "core/analysis/run_assembler.h"
#include "core/workspace/run_keeper.h"

namespace layerscope {

std::shared_ptr<const Run> runOf(const LogReader& reader) {
    Log log = reader.log();
    Run run = logRun(reader.path(), std::move(log.history), std::move(log.notes));
    run.label = newRunLabel();
    return std::make_shared<const Run>(std::move(run));
}

LogFollower::LogFollower(std::shared_ptr<LogReader> reader, QObject* parent)
    : QObject(parent), m_reader(std::move(reader)) {
    m_timer.setSingleShot(true);
    connect(&m_timer, &QTimer::timeout, this, [this] { m_thread.start([this] { poll(); }); });
    m_timer.start(std::chrono::seconds(1));
}

void LogFollower::poll() {
    std::shared_ptr<const Run> run;
    try {
        if (m_reader->update())
            run = runOf(*m_reader);
    } catch (const Error&) {
        run = nullptr; // the file is gone, or has been started afresh and has no memory yet: what was read stays
    }
    QMetaObject::invokeMethod(this, [this, run] {
        m_timer.start();
        if (run)
            emit published(run);
    });
}

} // namespace layerscope
