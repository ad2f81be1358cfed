#include "core/report/graph/svg.h"

#include "core/report/formats/markup.h"

#include <fmt/format.h>

namespace layerscope {
namespace {

constexpr std::string_view ink = "#1c2024";
constexpr std::string_view paleInk = "#555b63";

std::string svgRectangle(const Picture::Node& node, double inset, std::string_view fill) {
    const bool isRound = node.look == Picture::Look::Operator || node.look == Picture::Look::Terminal;
    return fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" rx="{}" fill="{}" stroke="{}"/>)",
                       node.corner.x + inset, node.corner.y + inset, node.width - 2 * inset, node.height - 2 * inset,
                       isRound ? 10 : 5, fill, node.look == Picture::Look::Frame ? "#b4b9c0" : paleInk);
}

std::string svgNode(const Picture::Node& node) {
    const bool isFrame = node.look == Picture::Look::Frame;
    const bool hasTwoLines = node.look == Picture::Look::Layer;
    const double x = isFrame ? node.corner.x + 8 : node.corner.x + node.width / 2;
    const std::string fill = isFrame || node.look == Picture::Look::Terminal
                                 ? "#f3f4f6"
                                 : fmt::format("#{:06x}", shadeColour(node.shade, 0xFFFFFF));
    return fmt::format(R"(<g><title>{}</title>{}{}<text x="{:.1f}" y="{:.1f}" text-anchor="{}" fill="{}">)"
                       R"(<tspan font-weight="{}">{}</tspan><tspan font-size="{}" {}>{}</tspan></text></g>)"
                       "\n",
                       markupText(node.description), svgRectangle(node, 0, fill),
                       node.isShared ? svgRectangle(node, 2.5, "none") : "", x, node.corner.y + (isFrame ? 16 : 14.5),
                       isFrame ? "start" : "middle", ink, isFrame || hasTwoLines ? "bold" : "normal",
                       markupText(node.heading()), Picture::detailSize,
                       hasTwoLines ? fmt::format(R"(x="{:.1f}" dy="13")", x) : R"(dx="5")", markupText(node.detail()));
}

std::string svgArrow(const Picture::Arrow& arrow) {
    if (arrow.curve.empty())
        return {};
    std::string path;
    for (const Spot& point : arrow.curve)
        path += fmt::format("{}{:.1f},{:.1f}",
                            path.empty()                ? "M"
                            : &point == &arrow.curve[1] ? "C"
                                                        : " ",
                            point.x, point.y);
    std::string head;
    for (const Spot& point : headOf(arrow))
        head += fmt::format("{:.1f},{:.1f} ", point.x, point.y);
    return fmt::format(R"(<path d="{0}" fill="none" stroke="{1}"/><polygon points="{2}" fill="{1}"/>)"
                       R"(<text x="{3:.1f}" y="{4:.1f}" font-size="{5}" text-anchor="middle" fill="{1}">{6}</text>)"
                       "\n",
                       path, paleInk, head, arrow.labelCentre.x + 2, arrow.labelCentre.y + 3, Picture::detailSize,
                       markupText(arrow.label));
}

} // namespace

std::string svgText(const Picture& picture, const std::string& caption) {
    constexpr double captionHeight = 40;
    const auto letters = static_cast<double>(std::max(caption.size(), picture.legend.size()));
    const double width = std::max(picture.width, 0.6 * Picture::detailSize * letters + 20);
    std::string svg = fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}" )"
        R"(font-family="DejaVu Sans, Verdana, sans-serif" font-size="{2}"><rect width="100%" height="100%" fill="#fff"/>)"
        R"(<text x="10" y="16" font-size="{3}">{4}</text><text x="10" y="31" font-size="{3}">{5}</text>)"
        R"svg(<g transform="translate({6:.0f} {7})">)svg"
        "\n",
        width, picture.height + captionHeight, Picture::titleSize, Picture::detailSize, markupText(caption),
        markupText(picture.legend), (width - picture.width) / 2, captionHeight);
    for (const Picture::Node& node : picture.nodes)
        svg += svgNode(node);
    for (const Picture::Arrow& arrow : picture.arrows)
        svg += svgArrow(arrow);
    return svg + "</g></svg>\n";
}

} // namespace layerscope
