// Which pickled modules the user has allowed to be loaded.
#pragma once

#include "core/model/layers/model.h"

#include <set>

namespace layerscope {

/// It is never stored, and it holds for a file only as it was when it was given.
class Trust {
public:
    void give(const Model& model) { m_files.insert(model.sources.at(0)); }
    bool covers(const Model& model) const { return !model.sources.empty() && m_files.contains(model.sources[0]); }

private:
    std::set<Source> m_files;
};

} // namespace layerscope
