// Fits UTF-8 text into a chart.
#pragma once

#include <string>
#include <string_view>

namespace layerscope {

std::size_t letterCount(std::string_view text);

/// At most `letters` long, with an ellipsis for what is cut; "" if too little would be left to say anything.
std::string shortened(std::string_view text, std::size_t letters, bool keepEnd);

/// Whether a label that is too long should lose its start rather than its end, as "encoder.layer.11" should.
bool endMattersMost(std::string_view label);

/// For the title of an axis.
std::string capitalised(std::string text);

} // namespace layerscope
