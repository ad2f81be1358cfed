#include "app/cli/running.h"

#include "core/base/units.h"
#include "core/jobs/device_query.h"
#include "core/platform/signals.h"
#include "core/platform/system.h"
#include "core/report/summary.h"
#include "core/workspace/run_queue.h"

#include <QEventLoop>
#include <QSocketNotifier>

#include <iostream>

namespace layerscope::cli {
namespace {

/// One line that rewrites itself, and only on a terminal. An empty text clears it.
void showStatus(const std::string& text) {
    if (standardErrorIsTerminal())
        std::cerr << "\r\033[K" << text << std::flush;
}

/// Returns false if a signal ended the loop.
bool runUntilQuit(QEventLoop& loop) {
    const QSocketNotifier stopSignals(catchStopSignals(), QSocketNotifier::Read);
    QObject::connect(&stopSignals, &QSocketNotifier::activated, &loop, [&] { loop.exit(1); });
    const bool stopped = loop.exec() != 0;
    showStatus("");
    return !stopped;
}

void announceEpoch(const Run& run, const Epoch& epoch) {
    showStatus("");
    std::cerr << "Epoch " << epoch.number << " of " << run.training()->settings.epochs << ": "
              << bytesText(static_cast<double>(epoch.peakAllocatedBytes.value_or(0))) << " peak " << memoryName(run)
              << ", " << quantityText(epoch.seconds.value_or(0), Unit::Seconds) << '\n';
}

} // namespace

Outcome carryOut(const Order& order, const JobOptions& options, const StageHandler& handle) {
    RunQueue queue([&](const Model& /*model*/) { return options; }, RunQueue::Untrusted::Fail);
    QEventLoop loop;
    Outcome outcome;
    std::optional<Notice> refusal;
    std::size_t announced = 0;
    QObject::connect(&queue, &RunQueue::published, [&](const std::shared_ptr<const Run>& run) {
        outcome.run = run;
        try {
            handle(run); // first, so that an epoch that has been announced is stored
        } catch (const Error& error) {
            refusal = error.notice();
            loop.quit();
        }
        for (; run->history && announced < run->history->epochs.size(); ++announced)
            announceEpoch(*run, run->history->epochs[announced]);
    });
    QObject::connect(&queue, &RunQueue::progressed,
                     [](const Progress& progress) { showStatus(progressText(progress)); });
    QObject::connect(&queue, &RunQueue::ended, [&](const std::optional<Notice>& failure) {
        outcome.failure = failure;
        loop.quit();
    });
    queue.add(order);
    if (!runUntilQuit(loop)) {
        queue.stop();
        outcome.failure = {.text = "Stopped."};
    }
    if (refusal)
        return {nullptr, refusal};
    if (!outcome.run && !outcome.failure)
        outcome.failure = {.text = "The worker ended without a result.", .remedy = Remedy::ShowDiagnostics};
    const bool replayed = order.reason == Order::Reason::AnotherCard;
    if (outcome.run && outcome.failure && announced == 0 && !outcome.run->latency() && !replayed)
        outcome.run.reset();
    return outcome;
}

DeviceList findDevices(const JobOptions& options) {
    DeviceQuery query(options);
    QEventLoop loop;
    DeviceList list;
    std::optional<Notice> failure;
    QObject::connect(&query, &DeviceQuery::answered, [&](const DeviceList& answer) {
        list = answer;
        loop.quit();
    });
    QObject::connect(&query, &DeviceQuery::failed, [&](const Notice& notice) {
        failure = notice;
        loop.quit();
    });
    if (!runUntilQuit(loop))
        throw Error("Stopped.");
    if (failure)
        throw Error(*failure);
    return list;
}

} // namespace layerscope::cli
