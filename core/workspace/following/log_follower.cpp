#include "core/workspace/following/log_follower.h"

#include "core/workspace/opening/open_anything.h"

namespace layerscope {

LogFollower::LogFollower(std::shared_ptr<LogReader> reader) : m_reader(std::move(reader)) {
    m_timer.setSingleShot(true);
    connect(&m_timer, &QTimer::timeout, this,
            [this] { m_background.start([this](const Background::Ticket& ticket) { poll(ticket); }); });
    m_timer.start(std::chrono::seconds(1));
}

void LogFollower::poll(const Background::Ticket& ticket) {
    std::shared_ptr<const Run> run;
    try {
        const LogReader::Change change = m_reader->update();
        m_replaced |= change == LogReader::Change::Replaced;
        if (change != LogReader::Change::None)
            run = runOf(*m_reader);
    } catch (const Error&) {
        m_replaced = true; // the file is gone, or has been started afresh and has no memory yet: what was read stays
    }
    ticket.post([this, run, replaced = run && std::exchange(m_replaced, false)] {
        // Each growth is stored, which takes longer the longer the log is.
        m_timer.start(std::chrono::milliseconds(1000 + (run ? run->history->length() / 20 : 0)));
        if (run)
            emit published(run, replaced);
    });
}

} // namespace layerscope
