// The GPUs that a forecast can be for: common ones, until the user edits the table.
#pragma once

#include "core/model/forecast.h"

#include <string_view>

namespace layerscope {

/// With the memory that nvidia-smi reports for each.
const std::vector<Card>& commonCards();

std::vector<Card> cardTable();
void setCardTable(const std::vector<Card>& cards);

/// From "8GiB", "24 GB" or "512M", all in powers of 1024: a card sold as 8 GB has 8 GiB. Unset for anything else.
std::optional<std::int64_t> parseMemorySize(std::string_view text);

/// By its name, else by the first that contains it, in any case and without spaces. Throws Error, with the names.
Card findCard(std::string_view name);

} // namespace layerscope
