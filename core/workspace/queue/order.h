// One run that is asked for, and how its model is got ready.
#pragma once

#include "core/workspace/library/entry.h"

namespace layerscope {

struct Order {
    enum class Reason {
        Asked,
        /// It starts by itself, so a checkpoint that cannot be built is no error of the user's.
        Opened,
        Comparison,
        /// The same forecast for another card, which is made from its recording.
        AnotherCard,
        /// A check of values, whose result joins the compared run that has the same settings.
        Values,
    };

    /// Any run of the model, or its inspection.
    std::shared_ptr<const Run> of;
    RunSettings settings;
    /// The entry that it was asked from, if any.
    EntryId entry;
    Reason reason = Reason::Asked;
    /// Unset for a new one.
    std::optional<RunLabel> label;
    /// Its timed passes alternate with those of the orders beside it that do so too.
    bool takesTurns = false;
    /// The queue gives each order its own.
    int number = 0;
};

/// Whether `run` has what a forecast with these settings is made from.
bool servesForecast(const Run& run, const RunSettings& settings);

struct Preparation {
    /// An inspection or a run whose model is as its files are now. Null if nothing is to be run.
    std::shared_ptr<const Run> current;
    /// The files had changed since they were read.
    bool reread = false;
    /// The forecast that the order's recording gives for its card; null if the recording is not used.
    std::shared_ptr<const Run> replayed;
    /// The candidate of a check of values, if that is another model.
    std::shared_ptr<const Model> other;
};

/// Reads the model again if it has changed or is only a saved run's record of one, and replays a recording that can
/// serve. It may take a while. Throws Error.
Preparation prepare(const Order& order, const RunLabel& label);

} // namespace layerscope
