#include "core/model/layers/model.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace layerscope {

LayerTree::LayerTree() : m_layers(1), m_indexByPath{{"", topLayer}} {}

LayerTree::LayerTree(std::vector<Layer> layers) : LayerTree() {
    for (auto& layer : layers) {
        for (const auto& weight : layer.weights)
            weight.spec.elements(); // rejects impossible shapes
        const LayerIndex index = add(layer.path);
        layer.parent = m_layers[index].parent;
        m_layers[index] = std::move(layer);
    }
}

LayerIndex LayerTree::add(std::string_view path) {
    if (const LayerIndex known = find(path))
        return known;
    constexpr int deepest = 200;
    if (std::count(path.begin(), path.end(), '.') >= deepest)
        throw Error("Its layers nest more than " + std::to_string(deepest) + " deep.");
    spend(sizeof(Layer) + 2 * path.size());
    const LayerIndex parent = add(parentPath(path));
    const LayerIndex index = m_layers.add({.path = std::string(path), .parent = parent});
    m_indexByPath.emplace(path, index);
    return index;
}

void LayerTree::setType(LayerIndex layer, std::string type) {
    spend(std::exchange(m_layers.at(layer).type, std::move(type)).empty() ? m_layers[layer].type.size() : 0);
}

void LayerTree::setSettings(LayerIndex layer, std::string settings) {
    spend(settings.size());
    m_layers.at(layer).settings = std::move(settings);
}

void LayerTree::spend(std::size_t bytes) {
    constexpr std::size_t budget = std::size_t{300} << 20;
    if ((m_spent += bytes) > budget || m_elements > std::int64_t{1} << 56)
        throw Error("Its layers and weights are past the limit of 300 MiB of names, far more than any real model's.");
}

Weight& LayerTree::addWeight(std::string_view dottedName, const TensorSpec& spec, bool buffer,
                             const std::string& identity, bool frozen) {
    m_elements += spec.elements(); // rejects impossible shapes while the file is being read
    spend(sizeof(Weight) + 2 * dottedName.size() + identity.size());
    Weight weight{.name = std::string(lastName(dottedName)), .spec = spec, .buffer = buffer, .frozen = frozen};
    if (!identity.empty()) {
        const auto [first, isNew] = m_firstNameByIdentity.emplace(identity, dottedName);
        if (!isNew)
            weight.sharedWith = first->second;
    }
    const LayerIndex layer = add(parentPath(dottedName));
    spend(weight.sharedWith.size());
    return m_layers[layer].weights.emplace_back(std::move(weight));
}

void LayerTree::addAsSecondName(LayerIndex layer, LayerIndex first) {
    if (layer == first)
        return;
    setSettings(layer, "the same module as " + (first == topLayer ? "the whole model" : m_layers[first].path));
    m_layers[layer].weights = m_layers[first].weights;
    for (auto& weight : m_layers[layer].weights) {
        if (weight.sharedWith.empty())
            weight.sharedWith = childPath(m_layers[first].path, weight.name);
        spend(sizeof(Weight) + 2 * weight.sharedWith.size());
    }
}

void LayerTree::sortNumberedLayers() {
    std::unordered_map<std::string, std::vector<int>> alike;
    for (int index = 1; index < std::ssize(m_layers); ++index) {
        std::string stem(lastName(m_layers[index].path));
        if (std::erase_if(stem, [](char c) { return c >= '0' && c <= '9'; }) > 0)
            alike[stem.append(".").append(std::to_string(m_layers[index].parent.place()))].push_back(index);
    }
    std::vector<int> order(m_layers.size());
    std::iota(order.begin(), order.end(), 0);
    for (const auto& [stem, places] : alike) {
        auto sorted = places;
        std::stable_sort(sorted.begin(), sorted.end(), [this](int a, int b) {
            return isNaturallyBefore(lastName(m_layers[a].path), lastName(m_layers[b].path));
        });
        for (std::size_t i = 0; i < places.size(); ++i)
            order[places[i]] = sorted[i];
    }
    if (std::is_sorted(order.begin(), order.end()))
        return;
    // By depth, which keeps the new order among siblings, and has every parent in place before its children.
    IndexedList<LayerIndex, int> depths(m_layers.size());
    for (std::size_t index = 1; index < depths.size(); ++index)
        depths[index] = depths[m_layers[index].parent] + 1;
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return depths[a] < depths[b]; });
    std::vector<Layer> layers;
    layers.reserve(order.size());
    for (const int index : order)
        layers.push_back(std::move(m_layers[index]));
    *this = LayerTree(std::move(layers));
}

std::int64_t LayerTree::params() const {
    std::int64_t sum = 0;
    for (const auto& layer : m_layers) {
        for (const auto& weight : layer.weights)
            sum += weight.buffer || !weight.sharedWith.empty() ? 0 : weight.spec.elements();
    }
    return sum;
}

std::int64_t LayerTree::weightBytes() const {
    std::int64_t sum = 0;
    for (const auto& layer : m_layers) {
        for (const auto& weight : layer.weights)
            sum += weight.sharedWith.empty() ? weight.storedBytes.value_or(weight.spec.bytes()) : 0;
    }
    return sum;
}

LayerIndex LayerTree::find(std::string_view path) const {
    const auto found = m_indexByPath.find(std::string(path));
    return found == m_indexByPath.end() ? LayerIndex() : found->second;
}

const Source* Model::changedSource() const {
    const auto found = std::find_if(sources.begin(), sources.end(), [](const Source& it) { return it.hasChanged(); });
    return found == sources.end() ? nullptr : &*found;
}

DType Model::savedPrecision() const {
    std::map<DType, std::int64_t> elements;
    for (const auto& layer : tree.layers()) {
        for (const auto& weight : layer.weights) {
            if (isPrecision(weight.spec.dtype))
                elements[weight.spec.dtype] += weight.spec.elements();
        }
    }
    if (!elements.empty()) {
        return std::max_element(elements.begin(), elements.end(), [](auto a, auto b) { return a.second < b.second; })
            ->first;
    }
    for (const auto& input : signature.inputs) {
        if (input.dtype && isPrecision(*input.dtype))
            return *input.dtype;
    }
    return DType::Float32;
}

std::string fileName(std::string_view path) {
    return std::string(path.substr(path.rfind('/') + 1));
}

std::string modelName(std::string_view path) {
    const std::string name = fileName(path);
    const bool isCommon = isOneOf(name, "config.json model.safetensors pytorch_model.bin model.safetensors.index.json "
                                        "pytorch_model.bin.index.json adapter_config.json adapter_model.safetensors "
                                        "adapter_model.bin diffusion_pytorch_model.safetensors .metadata");
    std::vector<std::string_view> folders = split(path, '/');
    std::erase_if(folders, [](std::string_view part) { return part.empty() || part == "." || part == ".."; });
    if (isCommon)
        folders.pop_back();
    // Hugging Face's cache has models--OWNER--NAME/snapshots/HASH.
    if (const auto count = folders.size();
        count >= 3 && folders[count - 2] == "snapshots" && folders[count - 3].starts_with("models--"))
        return std::string(folders[count - 3].substr(folders[count - 3].rfind("--") + 2));
    return isCommon && !folders.empty() ? std::string(folders.back()) : name;
}

std::string partName(const std::string& key) {
    return key.empty() ? "(top level)" : key;
}

} // namespace layerscope
