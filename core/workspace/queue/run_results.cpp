#include "core/workspace/queue/run_results.h"

#include "core/analysis/values/verifier.h"
#include "core/base/error.h"
#include "core/workspace/library/same_run.h"

namespace layerscope {
namespace {

/// A new run replaces an inspection. It also replaces a dry run with the same input, since it has all of that one's
/// figures, and a forecast that is only being shown for another card. Other results are kept.
bool isReplacedBy(const Entry& earlier, const Order& order) {
    const RunSettings& before = earlier.settings;
    const RunSettings& next = order.settings;
    if (order.reason == Order::Reason::Values)
        return false;
    if (order.reason == Order::Reason::AnotherCard)
        return !earlier.isValued();
    return !earlier.isRun() ||
           (before.as<CountTask>() && !earlier.isValued() && (next.as<CountTask>() || next.as<ProfileTask>()) &&
            before.inputs == next.inputs && before.precision == next.precision && before.autocast == next.autocast &&
            before.eagerAttention == next.eagerAttention && before.microbatch == next.microbatch);
}

} // namespace

RunResults::RunResults(RunQueue& queue, RunLibrary& library) : m_queue(queue), m_library(library) {
    connect(&queue, &RunQueue::started, this, &RunResults::onStarted);
    connect(&queue, &RunQueue::reread, this, &RunResults::onReread);
    connect(&queue, &RunQueue::published, this, &RunResults::onPublished);
    connect(&queue, &RunQueue::ended, this, &RunResults::onEnded);
    connect(&library, &RunLibrary::removed, this, &RunResults::onRemoved);
}

void RunResults::onStarted(const Order& order) {
    const Entry* asking = m_library.find(order.entry);
    m_targets[order.number] = {asking && isReplacedBy(*asking, order) ? order.entry : EntryId()};
}

void RunResults::onReread(const std::shared_ptr<const Run>& inspection) {
    if (const Entry* target = m_library.find(m_targets[m_queue.running()->number].entry); target && !target->isRun())
        m_library.put({inspection, target->settings, target->id});
    emit advised(
        Notice{NoticeCode::SourceChanged,
               fileName(inspection->file) + ", or a file that it is built from, has changed. It has been read again."});
}

void RunResults::onPublished(const std::shared_ptr<const Run>& run) {
    const Order order = *m_queue.running();
    if (order.reason == Order::Reason::Values)
        return addValues(order, *run);
    auto [entry, hasPublished] = m_targets[order.number];
    const Entry* shown = m_library.current();
    const EntryId watched = shown && shown->run->file == order.of->file ? shown->id : EntryId();
    if (const Entry* target = m_library.find(entry); target && target->isRun() && !hasPublished &&
                                                     order.reason != Order::Reason::AnotherCard &&
                                                     !areOfSameFile(*target->run, *run))
        entry = {}; // the result of an earlier file stays
    entry = m_library.put({run, run->scriptForecast() ? run->settings : order.settings, entry});
    m_targets[order.number] = {entry, true};
    if (run->history && !run->history->epochs.empty()) // so that a kill loses none
        m_library.keep(entry);
    if (hasPublished)
        return;
    if (order.reason == Order::Reason::Comparison) {
        m_library.setCompared(entry, true);
        if (const auto compared = m_library.compared();
            compared.size() == 1 ||
            (run->origin != Origin::Forecast && compared.at(0)->run->origin == Origin::Forecast))
            m_library.setBaseline(entry);
    }
    if (!watched)
        return;
    emit followed(watched, entry);
    m_library.follow(entry);
}

void RunResults::addValues(const Order& order, const Run& checked) {
    Target& target = m_targets[order.number];
    for (const Entry* entry : target.hasPublished ? std::vector<const Entry*>() : m_library.compared()) {
        RunSettings settings = entry->settings;
        settings.task = order.settings.task;
        if (settings == order.settings && entry->run->file == checked.file && entry->run->execution)
            target = {entry->id, true};
    }
    if (const Entry* entry = target.hasPublished ? m_library.find(target.entry) : nullptr)
        m_library.put({std::make_shared<const Run>(withValuesOf(*entry->run, checked)), entry->settings, entry->id});
}

void RunResults::onEnded(const std::optional<Notice>& failure) {
    const auto [entry, hasPublished] = m_targets[m_queue.running()->number];
    m_targets.erase(m_queue.running()->number);
    if (hasPublished)
        m_library.keep(entry);
    if (!failure)
        return;
    const Order& order = *m_queue.running();
    const bool shown = m_library.current() && m_library.current()->id == order.entry;
    const bool isOfShownModel = m_library.current() && m_library.current()->run->file == order.of->file;
    // What was asked for is there in the first three cases: the times, the verdict for another card, or a checkpoint's
    // layers.
    if (order.reason == Order::Reason::Values)
        emit advised(Error(*failure).withPrefix("The values could not be checked. ").notice());
    else if (order.reason == Order::Reason::AnotherCard && hasPublished)
        emit advised(Error(*failure).withPrefix("No further batch size was traced. ").notice());
    else if (order.reason == Order::Reason::Opened && order.of->model->needsPython() && shown)
        emit advised(*failure);
    else
        emit failed(*failure, hasPublished ? entry : isOfShownModel ? m_library.current()->id : order.entry);
}

void RunResults::onRemoved(EntryId id) {
    m_queue.dropWaiting(id);
    for (const auto& [number, target] : std::map(m_targets)) {
        if (target.entry == id)
            m_queue.abandonPaused(number);
    }
    if (m_queue.running() && m_targets[m_queue.running()->number].entry == id)
        m_queue.abandonRunning();
}

} // namespace layerscope
