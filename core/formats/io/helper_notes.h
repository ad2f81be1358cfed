// What the Python helper notes in a graph that it has made of a checkpoint.
#pragma once

#include "core/formats/io/archive.h"
#include "core/model/layers/model.h"

namespace layerscope {

/// For a graph that the helper did not make, the notes are empty and change nothing.
class HelperNotes {
public:
    using Paths = std::map<std::string, std::string, std::less<>>;

    explicit HelperNotes(const Archive& archive);

    /// The checkpoint's path for a layer or weight of the graph.
    std::string pathFor(std::string_view graphPath) const;
    /// All that pathFor() goes by.
    const Paths& paths() const { return m_paths; }
    /// Whether the layer at this path of the graph only wraps the model.
    bool isWrapper(std::string_view graphPath) const { return graphPath.empty() && !m_paths.empty(); }
    /// For each block that was not traced, the block that it is like. Both have the checkpoint's paths.
    /// Unset if the graph has no markers on its blocks.
    const std::optional<Paths>& repeats() const { return m_repeats; }
    /// Says where its inputs came from, and in which mode it was captured.
    void applyTo(Model& model) const;

private:
    Paths m_paths;
    std::optional<Paths> m_repeats;
    std::int64_t m_longestText = 0;
    bool m_guessed = false;
    bool m_training = false;
};

} // namespace layerscope
