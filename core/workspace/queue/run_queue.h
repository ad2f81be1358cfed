// Carries out orders one at a time, so that timings do not disturb each other. Those that take turns are loaded
// together, and all but one are paused.
#pragma once

#include "core/jobs/run_job.h"
#include "core/workspace/queue/order.h"

#include <deque>

namespace layerscope {

class RunQueue : public QObject {
    Q_OBJECT

public:
    /// What to do about a pickled module that its options do not trust.
    enum class Untrusted { Fail, Ask };
    using OptionsFor = std::function<JobOptions(const Model&, const RunSettings&)>;

    /// `optionsFor` is called as each order starts, with the model as it is then.
    RunQueue(OptionsFor optionsFor, Untrusted untrusted);

    void add(Order order);
    /// Publishes what training has finished, ends the running order, and drops the others.
    void stop();
    /// Drops the orders that wait and were asked from this entry.
    void dropWaiting(EntryId entry);
    /// Ends the order with this number, if it is paused.
    void abandonPaused(int number);
    /// Ends the running order without publishing anything more, and goes on with the next.
    void abandonRunning();
    /// Goes on after trustNeeded().
    void resume();

    /// Null while there is none.
    const Order* running() const { return m_running ? &*m_running : nullptr; }
    /// Whether any order passes the test, be it running, paused or waiting its turn.
    bool holds(const std::function<bool(const Order&)>& test) const;

signals:
    void started(const layerscope::Order& order);
    /// The files of the running order had changed, and this is what they hold now.
    void reread(const std::shared_ptr<const layerscope::Run>& inspection);
    void progressed(const layerscope::Progress& progress);
    void published(const std::shared_ptr<const layerscope::Run>& run);
    /// With why it failed, if it did. running() is still the order.
    void ended(const std::optional<layerscope::Notice>& failure);
    /// All orders wait until resume().
    void trustNeeded(const std::shared_ptr<const layerscope::Model>& model);
    /// Whether there is a running order.
    void busyChanged();

private:
    struct Paused {
        Order order;
        std::unique_ptr<RunJob> job;
        /// Set if its engine has died meanwhile.
        std::optional<Notice> failure;
    };

    void startNext();
    void pauseRunning();
    void resumeFirstPaused();
    void listenToJob();
    void launch(const Preparation& ready, const RunLabel& label);
    void end(const std::optional<Notice>& failure);

    const OptionsFor m_optionsFor;
    const Untrusted m_untrusted;
    std::deque<Order> m_waiting;
    std::deque<Order> m_awaitingTrust;
    std::deque<Paused> m_paused;
    int m_orderCount = 0;
    std::optional<Order> m_running;
    std::unique_ptr<RunJob> m_job;
    /// Between two turns, so that the threads of the paused engine have stopped spinning.
    QTimer m_rest;
    Background m_preparing;
};

} // namespace layerscope
