#include "core/report/formats/markup.h"

#include <fmt/format.h>

namespace layerscope {

std::string markupText(std::string_view text) {
    std::string safe;
    for (const unsigned char letter : text) {
        if (std::string_view("<>&\"'").find(static_cast<char>(letter)) != std::string_view::npos)
            safe += "&#" + std::to_string(letter) + ";";
        else
            safe += letter < ' ' && letter != '\n' ? '?' : static_cast<char>(letter);
    }
    return safe;
}

std::string paragraphsHtml(const std::vector<std::string>& paragraphs, std::string_view attributes) {
    std::string html;
    for (const std::string& text : paragraphs)
        html += text.empty() ? "" : fmt::format("<p{}>{}</p>\n", attributes, markupText(text));
    return html;
}

} // namespace layerscope
