#include "core/model/layers/file_contents.h"

#include "core/base/text.h"

#include <limits>

namespace layerscope {

std::int64_t StoredTensor::bytes() const {
    std::int64_t sum = 0;
    for (const auto& part : parts)
        sum += part.bytes();
    return packedBytes.value_or(parts.empty() ? spec.bytes() : sum);
}

std::int64_t StoredTensor::storageElements() const {
    if (strides.size() != spec.shape.size() || offset < 0)
        return -1;
    if (spec.elements() == 0)
        return 0;
    std::int64_t last = offset;
    for (std::size_t i = 0; i < strides.size(); ++i) {
        std::int64_t reach = 0;
        if (strides[i] < 0 || __builtin_mul_overflow(spec.shape[i] - 1, strides[i], &reach) ||
            __builtin_add_overflow(last, reach, &last))
            return -1;
    }
    return last == std::numeric_limits<std::int64_t>::max() ? -1 : last + 1;
}

std::string StoredTensor::identity() const {
    if (!parts.empty())
        return parts[0].storage.empty() ? "" : form + parts[0].identity();
    return storage.empty()
               ? ""
               : std::to_string(file) + "/" + storage + "@" + std::to_string(offset) + ":" + shapeText(spec.shape);
}

std::string FileContents::pathOf(int value) const {
    std::vector<std::string> names;
    for (; value > 0; value = values[value].parent)
        names.push_back(values[value].name);
    return join({names.rbegin(), names.rend()}, ".");
}

std::vector<std::string> FileContents::unsafeImports() const {
    std::vector<std::string> names;
    for (const auto& import : imports) {
        if (!import.safe)
            names.push_back(import.name);
    }
    return names;
}

} // namespace layerscope
