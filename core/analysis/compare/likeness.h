// Whether two runs do work so alike that the ratio of their times is a speed-up.
#pragma once

#include "core/model/run.h"

namespace layerscope {

/// Why the ratio of two times would say nothing.
enum class Mismatch {
    None,
    /// Only one has a backward pass.
    Training,
    /// Only one is a forecast of serving.
    Serving,
    /// Different models on different inputs.
    Unrelated,
    /// One is a trace that may hold any number of passes.
    WholeTrace,
};

struct Likeness {
    Mismatch mismatch = Mismatch::None;
    bool isAnotherModel = false;

    bool comparesWhole() const { return mismatch == Mismatch::None; }
    /// A layer's time is that of its forward pass, which one model has in training and in inference.
    bool comparesLayers() const { return comparesWhole() || (mismatch == Mismatch::Training && !isAnotherModel); }
};

Likeness likenessOf(const Run& baseline, const Run& other);

} // namespace layerscope
