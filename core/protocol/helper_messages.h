// What the Python helper is asked when it builds a checkpoint's model, and what it reports.
#pragma once

#include "core/model/layers/live_model.h"
#include "core/model/layers/model.h"

namespace layerscope {

/// Where the values of one weight lie, so that Python can read them without unpickling anything.
struct TensorPlace {
    std::string name;
    TensorSpec spec;
    Shape strides;
    /// In elements.
    std::int64_t offset = 0;
    std::string file;
    /// "" if it has no values.
    std::string storage;
    /// Of the storage in the file; -1 for an entry of a zip archive.
    std::int64_t start = -1;
    std::int64_t bytes = 0;
    /// If set, those bytes are a zip, and the values are this entry of it.
    std::string entry;
    /// As in StoredTensor.
    std::string form;
    std::vector<TensorPlace> parts;
    Shape corner;
};

/// An input field by field, since the helper does not read their text form.
struct HelperInput {
    InputSpec spec;
};

struct HelperRequest {
    // What decides the graph. These are its key in the cache, too.
    std::string file;
    /// Its folder and name, which may hint at its architecture.
    std::string name;
    /// The keys from the top of the file to the model.
    std::vector<std::string> part;
    /// "" if there is no config.json.
    std::string config;
    bool unpickle = false;
    std::string code;
    std::vector<std::string> arguments;
    std::string architecture;
    std::vector<HelperInput> inputs;
    /// For the first input, if the user gave none.
    std::vector<HelperInput> guesses;
    /// The height and width that its settings name, and where they do so; both empty if they name none.
    Shape imageSize;
    std::string imageSizeSource;
    bool training = false;
    /// The graph will never meet real values, so a detector gets one with fixed sizes.
    bool forecast = false;
    /// The Python engine may take over from a model that gives no graph.
    bool mayRunLive = false;
    /// LoRA's alpha over its rank, if `adapter` is to be added to the model.
    std::optional<double> adapterScale;
    bool anyBatch = false;
    /// Build it without its weights, if it can be built so.
    bool weightless = false;
    /// There is no checkpoint: only `code`, `architecture` or `config`.
    bool blueprint = false;
    std::optional<int> tokens;
    /// The graph is to take any number of tokens, if the model allows.
    bool anyLength = false;
    /// To build a config.json in; unset for the one that it names.
    std::optional<DType> precision;
    /// Its files name a quantization, so it is not in float32 even if they name no precision.
    bool quantized = false;
    bool eagerAttention = false;
    /// A model of text and images gets no image, unless `inputs` has one.
    bool textOnly = false;
    /// For such a model, whose graph may not take every batch size: the one that is enough, if one is.
    std::optional<int> onlyBatch;
    std::vector<Source> sources;
    /// The Python, its packages and the like.
    std::vector<std::string> environment;

    // What only the helper needs.
    bool weightsFitInMemory = true;
    /// For a blueprint, whose size is known only once it is built.
    std::int64_t availableBytes = 0;
    /// Where to write the graph, and where to keep the index of architectures.
    std::string graph;
    std::string index;
    std::vector<TensorPlace> tensors;
    std::vector<TensorPlace> adapter;
};

/// Something outside the request that the user's code looked at while the model was built.
struct Dependency {
    enum class Kind { File, Presence, Listing, Variable, VariableNames };

    Kind kind = Kind::File;
    /// A path, or the name of an environment variable.
    std::string name;
    /// How it was then. The cache fills it in.
    std::string fingerprint;
};

constexpr auto namesOf(Dependency::Kind /*kind*/) {
    return std::to_array<EnumName>({{"file"}, {"presence"}, {"listing"}, {"variable"}, {"variable names"}});
}

/// A model that the Python engine has built to run as it is. A graph would tell the same.
struct LiveBuild {
    collected::LiveModel model;
    std::vector<std::string> arguments;
    Inputs inputs;
};

/// The helper's answer, which the cache keeps beside the graph.
struct Built {
    BuildRecord record;
    /// Of the input that the graph was made with.
    int batch = 1;
    std::vector<Dependency> dependencies;
    /// The cache fills it in.
    FileIdentity graph;
    std::optional<LiveBuild> live;
};

/// With its line feed.
std::string encode(const HelperRequest& request);

} // namespace layerscope
