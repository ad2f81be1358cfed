#include "core/report/charts/svg.h"

#include "core/report/charts/labels.h"
#include "core/report/charts/ticks.h"
#include "core/report/formats/markup.h"
#include "core/report/tables/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

namespace layerscope {
namespace {

// In pixels. No font is at hand to measure, so text is taken to be as wide as it is in a wide one.
constexpr double pageWidth = 960;
constexpr double letterWidth = 6.8;
constexpr double lineHeight = 17;

constexpr double mostRowsDrawn = 60;

/// Only the root of a document matches `svg:root`, so these styles leave a surrounding page alone.
constexpr std::string_view definitions =
    "<style>svg:root{color:#1c2024;background:#fff}"
    "@media(prefers-color-scheme:dark){svg:root{color:#e4e6e9;background:#1e2024}}</style>"
    R"(<pattern id="chart-hatch" width="8" height="8" patternUnits="userSpaceOnUse">)"
    R"(<path d="M0 8L8 0" stroke="#fff" stroke-opacity=".7"/></pattern>)";

/// By Chart::Stroke.
constexpr std::array dashArrays{"none", "2 3", "8 3 2 3", "8 3 2 3 2 3", "7 5"};
/// By Chart::Symbol, each from its centre.
constexpr std::array symbolPaths{"m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
                                 "m-3-3h6v6h-6z",
                                 "m0-4l4 7h-8z",
                                 "m0-4l4 4l-4 4l-4-4z",
                                 "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
                                 "m-5-5l10 10m0-10l-10 10",
                                 "m-6 0a6 6 0 1 0 12 0a6 6 0 1 0-12 0"};

double textWidth(std::string_view text) {
    return letterWidth * static_cast<double>(letterCount(text));
}

std::string elided(std::string_view text, double width, bool keepEnd) {
    return shortened(text, static_cast<std::size_t>(std::max(0.0, width / letterWidth)), keepEnd);
}

/// The attributes that give a "fill" or a "stroke" its colour.
std::string paint(std::string_view what, const Colour& colour) {
    return fmt::format(R"({}="{}")", what, colour.rgb ? fmt::format("#{:06x}", *colour.rgb) : "currentColor") +
           (colour.opacity < 1 ? fmt::format(R"( {}-opacity="{:.2f}")", what, colour.opacity) : "");
}

std::string textAt(double x, double y, std::string_view text, std::string_view anchor, const Colour& colour = {}) {
    return text.empty() ? ""
                        : fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\" {}>{}</text>\n", x, y + 4,
                                      anchor, paint("fill", colour), markupText(text));
}

std::string stroked(std::string_view path, const Colour& colour, double width = 1, Chart::Stroke stroke = {}) {
    return fmt::format("<path d=\"{}\" fill=\"none\" {} stroke-width=\"{}\" stroke-dasharray=\"{}\"/>\n", path,
                       paint("stroke", colour), width, dashArrays.at(static_cast<std::size_t>(stroke)));
}

std::string filled(std::string_view path, const Colour& colour, bool hatched = false) {
    return fmt::format("<path d=\"{}\" {}/>\n", path, paint("fill", colour)) +
           (hatched ? fmt::format("<path d=\"{}\" fill=\"url(#chart-hatch)\"/>\n", path) : "");
}

/// Points that share a pixel are drawn once.
std::string symbolsAt(const std::vector<Chart::Point>& pixels, const Chart::Series& series) {
    if (!series.symbol)
        return {};
    std::set<std::pair<double, double>> taken;
    std::string path;
    for (const auto& [x, y] : pixels) {
        if (taken.emplace(std::round(x), std::round(y)).second)
            path += fmt::format("M{:.1f} {:.1f}{}", x, y, symbolPaths.at(static_cast<std::size_t>(*series.symbol)));
    }
    return (series.symbol < Chart::Symbol::Hollow ? filled(path, series.colour) : "") +
           stroked(path, series.colour, 1.5);
}

/// Of each column of pixels it keeps the highest, the lowest and the last point, so no peak is lost.
std::vector<Chart::Point> thinned(const std::vector<Chart::Point>& pixels) {
    std::vector<Chart::Point> kept;
    for (auto start = pixels.begin(), end = start; start != pixels.end(); start = end) {
        end = std::find_if(start, pixels.end(), [&](auto& next) { return std::floor(next.x) != std::floor(start->x); });
        const auto [highest, lowest] = std::ranges::minmax_element(start, end, {}, &Chart::Point::y);
        for (const auto point : std::set{highest, lowest, end - 1})
            kept.push_back(*point);
    }
    return kept;
}

/// The rectangle between the axes. Its pixels count from its top left corner.
class PlotArea {
public:
    PlotArea(const Chart& chart, Interval rows, double width, double height)
        : m_chart(chart), m_rows(rows), m_width(width), m_height(height) {}

    double xPixel(double x) const { return m_width * shareOf(m_chart.x, m_chart.x.range, x); }
    double yPixel(double y) const {
        const double share = shareOf(m_chart.y, m_rows, y);
        return m_height * (m_chart.y.downward ? share : 1 - share);
    }

    /// A nested <svg> clips what it holds.
    std::string content() const {
        std::string stack;
        std::string rest;
        for (const Chart::Series& series : m_chart.series) {
            if (series.mark == Chart::Mark::Stack)
                stack.insert(0, curve(series));
            else
                rest += series.hasBoxes() ? boxes(series) : curve(series);
        }
        for (const double y : m_chart.levels)
            rest += stroked(across(y), Colour::muted(), 1.2);
        for (const double x : m_chart.dividers)
            rest += stroked(upright(x), Colour::muted(), 1, Chart::Stroke::Dashed);
        for (const Chart::Label& label : m_chart.labels) {
            rest += textAt((label.x ? xPixel(*label.x) : 0) + (label.endsAtX ? -5 : 5),
                           label.y ? yPixel(*label.y) - lineHeight / 2 : lineHeight * (label.linesDown + 0.5),
                           label.text, label.endsAtX ? "end" : "start", label.colour);
        }
        return fmt::format("<svg width=\"{:.0f}\" height=\"{:.0f}\">\n{}{}</svg>\n", m_width, m_height, stack, rest);
    }

    std::string across(double y) const { return fmt::format("M0 {:.1f}H{:.0f}", yPixel(y), m_width); }
    std::string upright(double x) const { return fmt::format("M{:.1f} 0V{:.0f}", xPixel(x), m_height); }

private:
    std::string curve(const Chart::Series& series) const {
        std::vector<Chart::Point> pixels;
        for (const auto& [x, y] : series.points) {
            if (const Chart::Point pixel{xPixel(x), yPixel(y)}; std::isfinite(pixel.x + pixel.y))
                pixels.push_back(pixel);
        }
        if (series.mark == Chart::Mark::Points || pixels.empty())
            return symbolsAt(pixels, series);
        std::string path = fmt::format("M{:.1f} {:.1f}", pixels[0].x, pixels[0].y);
        for (const auto& [x, y] : thinned(pixels))
            path += series.isStepped() ? fmt::format("H{:.0f}V{:.0f}", x, y) : fmt::format("L{:.1f} {:.1f}", x, y);
        const std::string toZero = fmt::format("V{:.0f}H{:.1f}z", m_height, pixels[0].x);
        if (series.mark == Chart::Mark::Stack)
            return filled(path + toZero, series.colour);
        return (series.mark == Chart::Mark::Area ? filled(path + toZero, series.colour.faded(0.25)) : "") +
               stroked(path, series.colour, series.width, series.stroke) + symbolsAt(pixels, series);
    }

    std::string boxes(const Chart::Series& series) const {
        std::string path;
        std::string errors;
        std::string labels;
        for (const Chart::Box& box : series.boxes) {
            const double left = std::round(xPixel(box.x.low));
            const double width = std::round(xPixel(box.x.high)) - left;
            const double top = std::floor(std::min(yPixel(box.y.low), yPixel(box.y.high)));
            const double height = std::floor(std::max(yPixel(box.y.low), yPixel(box.y.high))) - top;
            if (top > m_height)
                continue;
            const auto lessGap = [](double size) { return size > 3 ? size - 1 : std::max(size, 1.0); };
            if (width > 0)
                path += fmt::format("M{:.0f} {:.0f}h{:.0f}v{:.0f}H{:.0f}z", left, std::min(top, m_height - 1),
                                    lessGap(width), lessGap(height), left);
            if (box.error)
                errors += fmt::format("M{:.1f} {:.1f}H{:.1f}", xPixel(box.error->low), top + height / 2,
                                      xPixel(box.error->high));
            labels += textAt(left + 3, top + height / 2, elided(box.label, width - 5, endMattersMost(box.label)),
                             "start", series.colour.contrasting());
        }
        return (series.isFilled() ? filled(path, series.colour, series.hatched)
                                  : stroked(path, series.colour, series.width)) +
               (errors.empty() ? "" : stroked(errors, Colour::muted())) + labels;
    }

    const Chart& m_chart;
    Interval m_rows;
    double m_width;
    double m_height;
};

struct Legend {
    std::string svg;
    double height = 0;
};

Legend legendOf(const Chart& chart) {
    Legend legend;
    double x = pageWidth;
    for (const Chart::Series& series : chart.series) {
        if (series.name.empty())
            continue;
        const std::string name = elided(series.name, pageWidth - 60, false);
        const double icon = series.isFilled() ? 12 : 26;
        if (x + icon + 4 + textWidth(name) > pageWidth) {
            x = 8;
            legend.height += lineHeight;
        }
        const double y = legend.height - 6;
        if (series.isFilled())
            legend.svg += filled(fmt::format("M{:.0f} {}h12v12h-12z", x, y - 6), series.colour, series.hatched);
        else if (series.mark != Chart::Mark::Points)
            legend.svg += stroked(fmt::format("M{:.0f} {}h26", x, y), series.colour, series.width, series.stroke);
        legend.svg += symbolsAt({{x + icon / 2, y}}, series) + textAt(x + icon + 4, y, name, "start");
        x += icon + textWidth(name) + 18;
    }
    return legend;
}

} // namespace

std::string svgText(const Chart& chart) {
    // A page cannot scroll a chart, so it shows more rows than the window does at first.
    const Interval all = chart.y.limits.value_or(chart.y.range);
    const bool scrolls = chart.y.downward && !chart.y.showsAllRows;
    const Interval rows = scrolls ? Interval{all.low, std::min(all.high, all.low + mostRowsDrawn)} : all;
    const double height = scrolls ? (rows.high - rows.low) * std::max(20, chart.y.rowHeight) : 250;
    std::vector<Tick> yTicks = ticksOf(chart.y, rows, height / lineHeight);
    double left = 0;
    for (Tick& tick : yTicks) {
        tick.text = elided(tick.text, 0.4 * pageWidth, true);
        left = std::max(left, std::ceil(textWidth(tick.text)));
    }
    left += 32;
    const double width = pageWidth - left - 32;
    const PlotArea area(chart, rows, width, height);

    std::string grid;
    std::string texts;
    for (const auto& [x, text] : ticksOf(chart.x, chart.x.range, width / 85)) {
        grid += chart.x.hasGrid ? area.upright(x) : "";
        texts += textAt(area.xPixel(x), height + 12, text, "middle", Colour::muted());
    }
    for (const auto& [y, text] : yTicks) {
        grid += chart.y.hasGrid ? area.across(y) : "";
        texts += textAt(-6, area.yPixel(y), text, "end", chart.y.rowNames.empty() ? Colour::muted() : Colour());
    }
    texts +=
        textAt(width / 2, height + 30, chart.x.title, "middle") +
        fmt::format("<g transform=\"rotate(-90)\">{}</g>", textAt(-height / 2, 10 - left, chart.y.title, "middle"));
    if (rows != all) {
        const auto note = fmt::format("The first {} of {} rows are shown.", mostRowsDrawn, all.high - all.low);
        texts += textAt(width, height + 30, note, "end", Colour::muted());
    }
    const Legend legend = legendOf(chart);
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1:.0f}" )"
        R"(viewBox="0 0 {0} {1:.0f}" role="img" aria-label="{2}" font-family="sans-serif" font-size="12" )"
        R"(stroke-linejoin="round" style="max-width:100%;height:auto">{3})"
        "\n{4}<g transform=\"translate({5} {6})\">\n{7}{8}{9}{10}</g></svg>\n",
        pageWidth, legend.height + height + 54, markupText(chart.title), definitions, legend.svg, left,
        legend.height + 12, stroked(grid, {.opacity = 0.1}),
        stroked(fmt::format("M0 0V{:.0f}H{:.0f}", height, width), {.opacity = 0.35}), area.content(), texts);
}

} // namespace layerscope
