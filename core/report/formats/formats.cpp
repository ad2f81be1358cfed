#include "core/report/formats/formats.h"

#include "core/base/text.h"

#include <algorithm>

namespace layerscope {

const Format& formatNamed(std::string_view name) {
    return reportFormats.at(std::ranges::find(reportFormats, name, &Format::name) - reportFormats.begin());
}

const Format* formatWithExtension(std::string_view extension) {
    const auto* found =
        std::ranges::find_if(reportFormats, [&](const Format& each) { return isOneOf(extension, each.extensions); });
    return found == reportFormats.end() || extension.empty() ? nullptr : found;
}

} // namespace layerscope
