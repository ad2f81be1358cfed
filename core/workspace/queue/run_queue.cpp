#include "core/workspace/queue/run_queue.h"

#include "core/jobs/python/preconditions.h"
#include "core/workspace/opening/code_outline.h"
#include "core/workspace/preferences/card_table.h"

namespace layerscope {

RunQueue::RunQueue(OptionsFor optionsFor, Untrusted untrusted)
    : m_optionsFor(std::move(optionsFor)), m_untrusted(untrusted) {
    m_rest.setSingleShot(true);
    m_rest.setInterval(std::chrono::milliseconds(250));
    connect(&m_rest, &QTimer::timeout, this, [this] { m_job->resume(); });
}

void RunQueue::add(Order order) {
    order.number = ++m_orderCount;
    m_waiting.push_back(std::move(order));
    startNext();
}

bool RunQueue::holds(const std::function<bool(const Order&)>& test) const {
    return (m_running && test(*m_running)) || std::ranges::any_of(m_waiting, test) ||
           std::ranges::any_of(m_paused, test, &Paused::order);
}

void RunQueue::stop() {
    m_waiting.clear();
    m_awaitingTrust.clear();
    m_paused.clear();
    if (m_job)
        m_job->markStopped();
    if (m_running)
        emit ended(std::nullopt);
    abandonRunning();
}

void RunQueue::dropWaiting(EntryId entry) {
    for (auto* orders : {&m_waiting, &m_awaitingTrust})
        std::erase_if(*orders, [entry](const Order& order) { return order.entry == entry; });
}

void RunQueue::abandonPaused(int number) {
    std::erase_if(m_paused, [number](const Paused& each) { return each.order.number == number; });
}

void RunQueue::abandonRunning() {
    m_rest.stop();
    m_preparing.cancel();
    m_job.reset();
    m_running.reset();
    startNext();
}

void RunQueue::resume() {
    m_waiting.insert(m_waiting.begin(), m_awaitingTrust.begin(), m_awaitingTrust.end());
    m_awaitingTrust.clear();
    startNext();
}

void RunQueue::pauseRunning() {
    m_job->disconnect(this);
    connect(m_job.get(), &RunJob::failed, this, [this, number = m_running->number](const Notice& failure) {
        for (Paused& each : m_paused) {
            if (each.order.number == number)
                each.failure = failure;
        }
    });
    m_paused.push_back({*std::exchange(m_running, std::nullopt), std::move(m_job)});
    startNext();
}

void RunQueue::resumeFirstPaused() {
    Paused first = std::move(m_paused.front());
    m_paused.pop_front();
    m_running = std::move(first.order);
    m_job = std::move(first.job);
    if (first.failure)
        return end(first.failure);
    m_job->disconnect(this);
    listenToJob();
    m_rest.start();
}

void RunQueue::startNext() {
    if (!m_running && !m_paused.empty() && (m_waiting.empty() || !m_waiting.front().takesTurns))
        resumeFirstPaused();
    if (!m_running && !m_waiting.empty()) {
        m_running = std::move(m_waiting.front());
        m_waiting.pop_front();
        m_preparing.start(
            [this, order = *m_running](const Background::Ticket& ticket) {
                const RunLabel label = order.label.value_or(newRunLabel());
                ticket.post([this, label, ready = prepare(order, label)] { launch(ready, label); });
            },
            std::bind_front(&RunQueue::end, this));
        emit started(*m_running);
    }
    emit busyChanged();
}

void RunQueue::launch(const Preparation& ready, const RunLabel& label) {
    if (ready.replayed)
        emit published(ready.replayed);
    if (!ready.current)
        return end(std::nullopt);
    if (ready.reread)
        emit reread(ready.current);
    const std::shared_ptr<const Model> model = ready.current->model;
    JobOptions options = m_optionsFor(*model, m_running->settings);
    if (const bool lacksTrust = needsUnpickling(*model, options.build) && !options.build.trust;
        lacksTrust && ready.replayed) {
        return end(std::nullopt); // the forecast stands, and says which sizes it lacks
    } else if (lacksTrust && m_untrusted == Untrusted::Ask) {
        m_awaitingTrust = std::exchange(m_waiting, {});
        m_awaitingTrust.push_front(*m_running);
        m_awaitingTrust.front().of = ready.current;
        abandonRunning();
        emit trustNeeded(model);
        return;
    }
    m_job = std::make_unique<RunJob>(RunSpec{model, m_running->settings, std::move(options), label,
                                             ready.replayed ? ready.replayed->recording : PackedRecording(),
                                             m_running->takesTurns, ready.other});
    listenToJob();
}

void RunQueue::listenToJob() {
    connect(m_job.get(), &RunJob::paused, this, &RunQueue::pauseRunning);
    connect(m_job.get(), &RunJob::progressed, this, &RunQueue::progressed);
    connect(m_job.get(), &RunJob::published, this,
            [this](const std::shared_ptr<const Run>& run) { emit published(withRoof(run)); });
    connect(m_job.get(), &RunJob::succeeded, this, [this] { end(std::nullopt); });
    connect(m_job.get(), &RunJob::failed, this,
            [this](const Notice& why) { end(withSavedArguments(why, *m_running.value().of->model)); });
}

void RunQueue::end(const std::optional<Notice>& failure) {
    m_rest.stop();
    if (m_job) { // we are inside one of its signals
        m_job->disconnect(this);
        m_job->setParent(this);
        m_job.release()->deleteLater();
    }
    emit ended(failure);
    m_running.reset();
    startNext();
}

} // namespace layerscope
