// The one way in which work leaves the main thread.
#pragma once

#include "core/base/notice.h"

#include <QObject>
#include <QThreadPool>

#include <atomic>
#include <functional>
#include <memory>

namespace layerscope {

/// Runs pieces of work one at a time, in order, on a thread of its own. Declare it after the members that the work
/// uses: destroying it cancels the work and waits for the piece that is running.
class Background {
public:
    /// What a piece of work is given.
    class Ticket {
    public:
        /// Long work should ask this now and then, and return.
        bool cancelled() const { return *m_cancelled; }
        /// Runs `action` on the owner's thread, unless the work has been cancelled by then.
        void post(std::function<void()> action) const;

    private:
        friend class Background;
        Ticket(QObject& home, std::shared_ptr<std::atomic<bool>> cancelled)
            : m_home(&home), m_cancelled(std::move(cancelled)) {}

        QObject* m_home;
        std::shared_ptr<std::atomic<bool>> m_cancelled;
    };

    using Work = std::function<void(const Ticket&)>;

    Background();
    ~Background();
    Background(const Background&) = delete;
    Background& operator=(const Background&) = delete;

    /// `work` must not throw.
    void start(Work work);
    /// If `work` throws, `fail` gets the cause, on the owner's thread.
    void start(Work work, std::function<void(const Notice&)> fail);
    /// Drops the work that is waiting, and everything that earlier work has posted or will post. It does not wait.
    void cancel();
    /// Waits until all work has run.
    void finish();

private:
    QObject m_home;
    std::shared_ptr<std::atomic<bool>> m_cancelled = std::make_shared<std::atomic<bool>>(false);
    QThreadPool m_thread;
};

} // namespace layerscope
