// The layer paths of a TorchScript file's modules.
#pragma once

#include "core/model/layers/model.h"

#include <ATen/core/ivalue.h>

namespace layerscope {

class ModulePaths {
public:
    explicit ModulePaths(const LayerTree& tree);

    void add(const c10::ivalue::Object& module, std::string path) { m_paths.emplace(&module, std::move(path)); }

    /// Null for an object that is no layer. A trace calls an activation that several blocks share, as YOLO's do their
    /// one SiLU, by only one of its names. Where `caller` has such a layer too, the path is that of its own.
    const std::string* pathOf(const c10::ivalue::Object& module, const std::string& caller) const;

private:
    std::unordered_map<const c10::ivalue::Object*, std::string> m_paths;
    /// By path, the type of each layer that has neither weights nor children.
    std::unordered_map<std::string, std::string> m_plainLayers;
};

} // namespace layerscope
