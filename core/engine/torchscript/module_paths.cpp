#include "core/engine/torchscript/module_paths.h"

#include "core/base/text.h"

namespace layerscope {

ModulePaths::ModulePaths(const LayerTree& tree) {
    for (const Layer& layer : tree.layers()) {
        if (layer.weights.empty())
            m_plainLayers.emplace(layer.path, layer.type);
        m_plainLayers.erase(std::string(parentPath(layer.path)));
    }
}

const std::string* ModulePaths::pathOf(const c10::ivalue::Object& module, const std::string& caller) const {
    const auto known = m_paths.find(&module);
    if (known == m_paths.end())
        return nullptr;
    const std::string& path = known->second;
    if (caller.empty() || isWithin(path, caller))
        return &path;
    const auto shared = m_plainLayers.find(path);
    const auto own = m_plainLayers.find(childPath(caller, lastName(path)));
    const bool hasOwn = shared != m_plainLayers.end() && own != m_plainLayers.end() && own->second == shared->second;
    return hasOwn ? &own->first : &path;
}

} // namespace layerscope
