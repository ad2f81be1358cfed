// What a forecast finds for a card.
#pragma once

#include "core/model/devices/duration.h"
#include "core/model/recording/recording.h"

namespace layerscope {

struct ForecastPeaks {
    std::int64_t batch = 0;
    std::int64_t allocatedBytes = 0;
    std::int64_t reservedBytes = 0;
    /// Always true if no card was chosen.
    bool fits = true;
};

/// The same forecast with one thing changed.
struct Alternative {
    std::string change;
    ForecastPeaks peaks;
    /// Only for a combination, on a card with a datasheet.
    std::optional<Duration> time;
    int gpus = 1;
    /// The one change is to turn mixed precision on.
    bool addsMixedPrecision = false;
    /// Unset in a run that an earlier version saved.
    std::optional<Plan> plan;
};

/// How many sequences of one length the cache holds.
struct ServingPoint {
    std::int64_t tokens = 0;
    std::int64_t sequences = 0;
};

/// Its bytes are those on each GPU.
struct Serving {
    std::int64_t weightBytes = 0;
    /// What a server sets aside for its largest step, and what lies outside PyTorch's allocator.
    std::int64_t workingBytes = 0;
    /// Over all layers, before any window saves some.
    std::int64_t bytesPerToken = 0;
    std::int64_t contextTokens = 0;
    /// At that length, with what windows save.
    std::int64_t bytesPerSequence = 0;
    /// The sines and cosines that a server works out for every position as it loads the model.
    std::int64_t rotaryBytes = 0;
    /// Of `bytesPerSequence`, what recurrent layers keep.
    std::int64_t stateBytes = 0;
    /// Of `bytesPerToken`, what indexers keep.
    std::int64_t indexerBytes = 0;
    /// Its layers with a window and those without do not make equal groups, so a server pads its cache.
    bool hasUnevenGroups = false;

    // These need a card.
    std::int64_t cacheBytes = 0;
    std::int64_t cacheTokens = 0;
    std::int64_t sequences = 0;
    /// In order of length.
    std::vector<ServingPoint> byContext;

    // These need its datasheet too.
    /// For one prompt that fills the context.
    std::optional<Duration> prefill;
    /// Of one more token for each sequence of the batch, and for each of as many as fit.
    std::optional<Duration> decode;
    std::optional<Duration> fullDecode;
};

/// One row of the table of all cards.
struct CardForecast {
    std::string name;
    std::int64_t bytes = 0;
    bool calibrated = false;
    /// Unset for a card that would run other kernels than those that were traced.
    std::optional<bool> fits;
    std::optional<std::int64_t> largestBatch;
    std::optional<Duration> time;
    /// Of that time, the share in which it waits for launches.
    double waitingShare = 0;
    /// For a script: the time of a step once its loader is allowed for.
    std::optional<double> withLoaderMilliseconds;

    /// Unset without a time.
    std::optional<double> stepMilliseconds() const {
        return withLoaderMilliseconds || !time ? withLoaderMilliseconds : time->milliseconds;
    }
};

struct ScriptForecast {
    ScriptLoop loop;
    /// Once its loader is allowed for.
    std::optional<double> stepMilliseconds;
    /// Unset if its memory does not grow, or without a card.
    std::optional<std::int64_t> runsOutAtStep;
    /// It ends before that step.
    bool lasts = true;
    /// For generate(): the time of its last pass.
    std::optional<Duration> laterPass;
};

struct Forecast {
    ForecastPeaks peaks;
    /// The card's memory minus the CUDA context and the least memory that the allocator needs; negative if it does not
    /// fit.
    std::optional<std::int64_t> marginBytes;
    /// 0 if not even one sample fits; unset if it is not known, and then `batchNote` says why.
    std::optional<std::int64_t> largestBatch;
    std::string batchNote;
    /// In order of batch size.
    std::vector<ForecastPeaks> byBatch;
    std::vector<Alternative> alternatives;
    std::vector<CardForecast> cards;
    /// The share of its time in which the card waits for launches, and that of its work in kinds of kernel that were
    /// never measured on it.
    double waitingShare = 0;
    double unmeasuredShare = 0;
    /// At this batch size. 0 if not even a few fit; unset if the length cannot change, or is not known yet.
    std::optional<std::int64_t> largestTokens;
    /// For training that does not fit: sets of changes that would, the quickest first.
    std::vector<Alternative> combinations;
    std::optional<Serving> serving;
    std::optional<ScriptForecast> script;
};

} // namespace layerscope
