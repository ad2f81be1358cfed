#include "core/model/layers/skipped_layers.h"

#include "core/base/text.h"

#include <algorithm>
#include <regex>

namespace layerscope {
namespace {

/// With a dot at each end, and without the wrappers that transformers has moved since many folders were written:
/// language_model.model.layers is now model.language_model.layers.
std::string comparablePath(std::string_view path) {
    std::string plain = ".";
    for (const std::string_view name : split(path, '.')) {
        const bool isWrapper = name == "model" || (name == "vision_model" && plain.ends_with(".vision_tower."));
        if (!isWrapper)
            plain += std::string(name == "visual" ? "vision_tower" : name) + ".";
    }
    return plain;
}

bool hasInOrder(std::string_view text, const std::vector<std::string>& parts) {
    for (const std::string& part : parts) {
        const auto place = text.find(part);
        if (place == std::string_view::npos)
            return false;
        text.remove_prefix(place + part.size());
    }
    return true;
}

} // namespace

SkippedLayers::SkippedLayers(const QuantizationLayout& layout) {
    for (const std::string& text : layout.skipped) {
        if (text.starts_with("re:")) {
            try {
                m_expressions.emplace_back([expression = std::regex(text.substr(3))](const std::string& path) {
                    return std::regex_search(path, expression, std::regex_constants::match_continuous);
                });
            } catch (const std::regex_error&) {
                continue; // one that only Python reads names no layer here
            }
        } else if (const std::string pattern = comparablePath(text); pattern.size() > 2) {
            const auto parts = split(pattern, '*');
            m_patterns.emplace_back(parts.begin(), parts.end());
        }
    }
}

bool SkippedLayers::has(const std::string& weightName) const {
    const std::string name = comparablePath(weightName);
    const std::string path(lastName(weightName) == "weight" ? parentPath(weightName) : weightName);
    const std::string unwrapped = path.starts_with("model.") ? path.substr(path.find('.') + 1) : path;
    return std::ranges::any_of(m_patterns, [&](const auto& parts) { return hasInOrder(name, parts); }) ||
           std::ranges::any_of(m_expressions, [&](const auto& matches) { return matches(path) || matches(unwrapped); });
}

} // namespace layerscope
