#include "core/imports/logs/tables/headerless_table.h"

#include "core/base/text.h"
#include "core/imports/logs/values/quantity.h"
#include "core/imports/logs/values/timestamp.h"

#include <algorithm>

namespace layerscope {

std::vector<std::string> namesForRow(const std::vector<std::string_view>& cells) {
    std::vector<std::string> names;
    const auto lacks = [&](const char* name) { return std::ranges::count(names, name) == 0; };
    const bool hasMebibytes = std::ranges::any_of(cells, [](std::string_view cell) {
        const auto quantity = parseQuantity(cell);
        return quantity && quantity->unit == "MiB";
    });
    for (const std::string_view cell : cells) {
        const auto quantity = parseQuantity(cell);
        const std::string numbered = "column " + std::to_string(names.size() + 1);
        if (parseTimestamp(cell) && lacks("timestamp"))
            names.emplace_back("timestamp");
        else if (hasMebibytes && cell == "0" &&
                 lacks("index")) // every other figure of nvidia-smi's has a unit, or is over 0
            names.emplace_back("index");
        else if (quantity && quantity->unit == "MiB")
            names.push_back(numbered + " [MiB]");
        else if ((quantity && quantity->unit.size() <= 3) || hasMebibytes) // the latter may be a card's name
            names.push_back(numbered);
        else
            return {};
    }
    return names;
}

} // namespace layerscope
