// The one description of a chart. The window draws it with ChartView, and reports with svgText().
// report_charts.h says which charts a report has.
#pragma once

#include "core/report/charts/colour.h"
#include "core/report/tables/columns.h"

#include <functional>

namespace layerscope {

/// Every position is in the units of the axes.
struct Chart {
    struct Point {
        double x = 0;
        double y = 0;
    };

    /// A bar, a bin or a block.
    struct Box {
        Interval x;
        Interval y;
        /// Written inside it, where there is room.
        std::string label;
        /// An error bar along x.
        std::optional<Interval> error;
    };

    /// What the mouse can do to an axis. One that zooms also pans.
    enum class Motion { Fixed, Pans, Zooms };

    struct Axis {
        std::string title;
        /// Unset for plain real numbers.
        std::optional<Unit> unit;
        /// What is in view at first.
        Interval range{0, 1};
        bool logarithmic = false;
        Motion motion = Motion::Zooms;
        bool hasGrid = true;
        /// How far the view can be moved.
        std::optional<Interval> limits;
        /// Only y can run downward, or have names.
        bool downward = false;
        /// Row i is centred on i. The window shows as many as it can give `rowHeight` pixels, and scrolls.
        std::vector<std::string> rowNames;
        int rowHeight = 0;
        /// All rows are in view however thin that makes them, and only some have their names.
        bool showsAllRows = false;
    };

    enum class Mark {
        Line,
        Points,
        /// Each value holds until the next point.
        Steps,
        /// Steps, with a tint below them.
        Area,
        /// Steps, filled down to zero behind the series before it. Its values are the top of its part of the stack.
        Stack,
        Boxes,
        Outlines,
    };
    /// Dashed lines, hollow points and hatched boxes are kept for forecasts.
    enum class Stroke { Solid, Dotted, DashDot, DashDotDot, Dashed };
    enum class Symbol { Disc, Square, Triangle, Diamond, Hollow, Cross, Ring };

    struct Series {
        /// "" keeps it out of the legend.
        std::string name;
        Mark mark = Mark::Line;
        Colour colour;
        /// In order of x, except for Mark::Points.
        std::vector<Point> points;
        std::vector<Box> boxes;
        /// Of its line, in pixels.
        double width = 1;
        Stroke stroke = Stroke::Solid;
        std::optional<Symbol> symbol;
        bool hatched = false;

        bool hasBoxes() const { return mark == Mark::Boxes || mark == Mark::Outlines; }
        /// Whether the legend shows it as a square of its colour.
        bool isFilled() const { return mark == Mark::Boxes || mark == Mark::Stack; }
        bool isStepped() const { return mark == Mark::Steps || mark == Mark::Area || mark == Mark::Stack; }
    };

    struct Label {
        std::string text;
        /// Without x it is at the left edge. It stands on y, or else hangs `linesDown` lines below the top edge.
        std::optional<double> x;
        std::optional<double> y;
        bool endsAtX = false;
        int linesDown = 0;
        Colour colour;
    };

    struct Pointer {
        Point at;
        /// One pixel to the right, and one down.
        Point next;
    };

    struct Hit {
        /// Plain text; "" for none.
        std::string tooltip;
        /// What a click selects. The function that makes a chart says what its items are.
        std::optional<int> item;
    };

    std::string title;
    /// The file that its figures come from, and a word for them. They name an export: "resnet50-memory.png".
    std::string file;
    std::string subject;
    /// The conditions of its figures, with a line for each run.
    std::string caption;

    Axis x;
    Axis y;
    std::vector<Series> series;
    /// Lines right across it: level ones at these y, and dashed upright ones at these x.
    std::vector<double> levels;
    std::vector<double> dividers;
    std::vector<Label> labels;

    /// What is under the mouse. It is a function, since a chart may have a million points. Both may be null.
    std::function<Hit(const Pointer&)> hitAt;
    /// What is drawn over the chart to mark an item as selected.
    std::function<Series(int item)> highlightOf;
    /// A double click zooms to the item's highlight.
    bool zoomsToItems = false;

    bool empty() const { return series.empty(); }
};

/// An empty chart with the run's file and conditions.
Chart chartAbout(const Run& run, std::string title, std::string subject);

/// Its width suits the number of points, which are marked if they are few. `variant` chooses their symbol.
Chart::Series lineSeries(std::string name, Colour colour, std::vector<Chart::Point> points, std::size_t variant = 0);

/// Around the points and boxes of every series. Without any, it is the point (1, 1).
Chart::Box boundsOf(const std::vector<Chart::Series>& series);

/// Tooltips with a line for each series so far, on its point nearest in x: "Epoch 3 · 1.20 GiB · peak allocated".
void describeNearestPoints(Chart& chart);

/// Where `value` lies in `view`, from 0 at its low end to 1 at its high end.
double shareOf(const Chart::Axis& axis, Interval view, double value);

} // namespace layerscope
