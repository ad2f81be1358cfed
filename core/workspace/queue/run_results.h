// Puts each stage of a run into the library, in place of an earlier entry or beside it.
#pragma once

#include "core/workspace/library/run_library.h"
#include "core/workspace/queue/run_queue.h"

#include <map>

namespace layerscope {

class RunResults : public QObject {
    Q_OBJECT

public:
    RunResults(RunQueue& queue, RunLibrary& library);

    /// Call it after the queue has been stopped.
    void forgetOrders() { m_targets.clear(); }

signals:
    /// Something has gone wrong or changed, but what was asked for is there.
    void advised(const layerscope::Notice& notice);
    void failed(const layerscope::Notice& notice, layerscope::EntryId entry);
    /// The result of an order has become current in place of the entry that was.
    void followed(layerscope::EntryId from, layerscope::EntryId to);

private:
    struct Target {
        /// What the order's next result takes the place of; none for a new one.
        EntryId entry;
        bool hasPublished = false;
    };

    void onStarted(const Order& order);
    void onReread(const std::shared_ptr<const Run>& inspection);
    void onPublished(const std::shared_ptr<const Run>& run);
    void addValues(const Order& order, const Run& checked);
    void onEnded(const std::optional<Notice>& failure);
    void onRemoved(EntryId id);

    RunQueue& m_queue;
    RunLibrary& m_library;
    /// By the number of each order that has started.
    std::map<int, Target> m_targets;
};

} // namespace layerscope
