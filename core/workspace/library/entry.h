// One line of the run list: a file as it was read, one run of it, or a log.
#pragma once

#include "core/imports/logs/series/log.h"
#include "core/model/run.h"

namespace layerscope {

/// Unique in one RunLibrary, and the same for an entry's life.
using EntryId = Index<struct EntryTag>;

struct Entry {
    std::shared_ptr<const Run> run;
    /// What it was, or is to be, run with.
    RunSettings settings;
    EntryId id;
    /// A number that no other run has, and that it keeps. Unset until it has figures to chart.
    std::optional<int> colour;
    bool compared = false;
    /// Whether it is on disk, for the next start.
    bool kept = false;
    /// It comes from an earlier start, or from another window.
    bool earlier = false;
    /// Set while it is a log that is being followed: the answers that it is read with.
    std::optional<LogOptions> followedWith;

    /// Set while the user has limited its tables to a range of its timeline. It is never stored.
    std::shared_ptr<const Run> excerpt;

    /// What its tables show.
    const std::shared_ptr<const Run>& shown() const { return excerpt ? excerpt : run; }
    /// As opposed to a file that was only read.
    bool isRun() const { return run->origin.has_value(); }
    /// The user has named it or ticked it, so no other run takes its place unasked.
    bool isValued() const { return compared || !run->label.name.empty(); }
};

} // namespace layerscope
