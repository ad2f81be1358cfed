// Text from a file, made safe for HTML and SVG.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace layerscope {

/// For an element's content or a quoted attribute. Control characters, which XML forbids, become "?".
std::string markupText(std::string_view text);

/// Leaves out those that are empty. `attributes` is markup, with a space before it.
std::string paragraphsHtml(const std::vector<std::string>& paragraphs, std::string_view attributes = {});

} // namespace layerscope
