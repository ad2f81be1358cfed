#include "core/jobs/launch/background.h"

#include "core/base/error.h"

namespace layerscope {

void Background::Ticket::post(std::function<void()> action) const {
    QMetaObject::invokeMethod(
        m_home,
        [cancelled = m_cancelled, action = std::move(action)] {
            if (!*cancelled)
                action();
        },
        Qt::QueuedConnection);
}

Background::Background() {
    m_thread.setMaxThreadCount(1);
}

Background::~Background() {
    cancel();
    finish();
}

void Background::start(Work work) {
    m_thread.start([work = std::move(work), ticket = Ticket(m_home, m_cancelled)] { work(ticket); });
}

void Background::start(Work work, std::function<void(const Notice&)> fail) {
    start([work = std::move(work), fail = std::move(fail)](const Ticket& ticket) {
        try {
            work(ticket);
        } catch (const std::exception& error) {
            ticket.post(std::bind_front(fail, noticeOf(error)));
        }
    });
}

void Background::cancel() {
    m_thread.clear();
    *m_cancelled = true;
    m_cancelled = std::make_shared<std::atomic<bool>>(false);
}

void Background::finish() {
    m_thread.waitForDone();
}

} // namespace layerscope
