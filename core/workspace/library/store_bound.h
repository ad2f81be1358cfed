// Bounds the store: the kept runs and the recordings in Layerscope's data folder. Nothing in it goes unasked.
#pragma once

#include "core/workspace/library/entry.h"

#include <QStringList>

namespace layerscope {

/// Where recordings go that the user has named no file for.
QString recordingsFolder();

/// LAYERSCOPE_STORE_MIB, or else 2 GiB.
std::int64_t storeBound();
std::int64_t storeBytes();

/// Unset while the store is within its bound.
std::optional<Notice> fullStoreNotice();

/// What the user is offered to remove.
struct StoreSurplus {
    std::vector<EntryId> entries;
    /// Recordings and outputs: those of the entries, and those that no entry has.
    QStringList files;
    /// A line for each run and each lone recording, the oldest first.
    QStringList names;
    std::int64_t bytes = 0;
};

/// The oldest, until a quarter of the bound is free. Never a run that is named, ticked, shown or still going on.
StoreSurplus storeSurplus(const std::vector<Entry>& entries, EntryId shown);

} // namespace layerscope
