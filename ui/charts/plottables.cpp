#include "ui/charts/plottables.h"

#include "core/report/charts/labels.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <array>

namespace layerscope {
namespace {

/// Any pattern is drawn lighter on top of the colour, so that a label stays readable.
void fill(QCPPainter* painter, const QRectF& box, const QBrush& brush) {
    painter->fillRect(box, brush.color());
    if (brush.style() != Qt::SolidPattern)
        painter->fillRect(box, QBrush(QColor(255, 255, 255, 170), brush.style()));
}

/// Draws a square of the colour, in place of a graph's icon of a line over a strip.
class SquareLegendItem : public QCPPlottableLegendItem {
public:
    using QCPPlottableLegendItem::QCPPlottableLegendItem;

protected:
    void draw(QCPPainter* painter) override {
        QCPPlottableLegendItem::draw(painter);
        fill(painter, QRect(rect().topLeft(), mParentLegend->iconSize()), mPlottable->brush());
    }
};

class BoxPlottable : public QCPAbstractPlottable {
public:
    BoxPlottable(QCustomPlot& plot, const Chart::Series& series, const QColor& text)
        : QCPAbstractPlottable(plot.xAxis, plot.yAxis), m_series(series), m_text(text) {}

    // The chart's description has its ranges, and finds what was clicked.
    double selectTest(const QPointF& /*position*/, bool /*onlySelectable*/, QVariant* /*details*/) const override {
        return -1;
    }
    QCPRange getKeyRange(bool& found, QCP::SignDomain /*domain*/) const override {
        found = false;
        return {};
    }
    QCPRange getValueRange(bool& found, QCP::SignDomain domain, const QCPRange& /*keys*/) const override {
        return getKeyRange(found, domain);
    }

protected:
    void drawLegendIcon(QCPPainter* /*painter*/, const QRectF& /*rect*/) const override {}

    void draw(QCPPainter* painter) override {
        const QRectF visible = clipRect();
        painter->setAntialiasing(false);
        painter->setFont(scaledFont(mParentPlot->font(), 0.9));
        const QFontMetricsF metrics(painter->font());
        for (const Chart::Box& box : m_series.boxes) {
            QRectF place =
                QRectF(coordsToPixels(box.x.low, box.y.low), coordsToPixels(box.x.high, box.y.high)).normalized();
            place.setTop(std::min(place.top(), place.bottom() - 1)); // a bin of a few values stays visible
            if (!place.intersects(visible))
                continue;
            place &= visible;
            if (!m_series.isFilled()) {
                painter->setPen(mPen);
                painter->drawRect(place);
                continue;
            }
            place.adjust(0, 0, place.width() > 3 ? -1 : 0, place.height() > 3 ? -1 : 0); // a gap, where there is room
            fill(painter, place, mBrush);
            if (box.error) {
                painter->setPen(qtColour(Colour::muted(), m_text));
                painter->drawLine(QLineF(mKeyAxis->coordToPixel(box.error->low), place.center().y(),
                                         mKeyAxis->coordToPixel(box.error->high), place.center().y()));
            }
            if (!box.label.empty() && place.width() >= 2 * metrics.averageCharWidth() + 4 &&
                place.height() >= metrics.capHeight() + 3)
                drawLabel(painter, metrics, place, box.label);
        }
    }

private:
    void drawLabel(QCPPainter* painter, const QFontMetricsF& metrics, const QRectF& place, const std::string& label) {
        const QString text = metrics.elidedText(qtText(label), endMattersMost(label) ? Qt::ElideLeft : Qt::ElideRight,
                                                place.width() - 5);
        painter->setPen(qtColour(m_series.colour.contrasting(), m_text));
        if (text.size() > 3 || text == qtText(label))
            painter->drawText(place.adjusted(3, 0, 0, 0), Qt::AlignVCenter | Qt::TextSingleLine | Qt::TextDontClip,
                              text);
    }

    const Chart::Series& m_series;
    QColor m_text;
};

QCPScatterStyle scatterOf(Chart::Symbol symbol, const QColor& colour) {
    using Style = QCPScatterStyle;
    constexpr std::array shapes{Style::ssDisc,   Style::ssSquare, Style::ssTriangle, Style::ssDiamond,
                                Style::ssCircle, Style::ssCross,  Style::ssCircle};
    return {shapes.at(static_cast<std::size_t>(symbol)), QPen(colour, 1.5),
            symbol < Chart::Symbol::Hollow ? QBrush(colour) : QBrush(), symbol > Chart::Symbol::Hollow ? 12.0 : 6.5};
}

QCPGraph* addGraph(QCustomPlot& plot, const Chart::Series& series, const QColor& colour) {
    const bool isScattered = series.mark == Chart::Mark::Points;
    QVector<QCPGraphData> data;
    data.reserve(std::ssize(series.points));
    for (const auto& [x, y] : series.points)
        data.append({x, y});
    QCPGraph* graph = plot.addGraph();
    graph->data()->set(data, !isScattered);
    graph->setAdaptiveSampling(!isScattered);
    graph->setLineStyle(isScattered ? QCPGraph::lsNone : series.isStepped() ? QCPGraph::lsStepLeft : QCPGraph::lsLine);
    graph->setAntialiasedFill(false);
    if (series.symbol)
        graph->setScatterStyle(scatterOf(*series.symbol, colour));
    return graph;
}

} // namespace

QCPAbstractPlottable* addPlottable(QCustomPlot& plot, const Chart::Series& series, const QColor& text) {
    constexpr std::array strokes{Qt::SolidLine, Qt::DotLine, Qt::DashDotLine, Qt::DashDotDotLine, Qt::DashLine};
    const QColor colour = qtColour(series.colour, text);
    QCPAbstractPlottable* plottable = series.hasBoxes()
                                          ? static_cast<QCPAbstractPlottable*>(new BoxPlottable(plot, series, text))
                                          : addGraph(plot, series, colour);
    plottable->setName(qtText(series.name));
    plottable->setPen(series.isFilled()
                          ? QPen(Qt::NoPen)
                          : QPen(colour, series.width, strokes.at(static_cast<std::size_t>(series.stroke))));
    if (series.isFilled())
        plottable->setBrush({colour, series.hatched ? Qt::BDiagPattern : Qt::SolidPattern});
    if (series.mark == Chart::Mark::Area)
        plottable->setBrush(qtColour(series.colour.faded(0.25), text));
    return plottable;
}

void addLegendEntry(QCPLegend& legend, QCPAbstractPlottable& plottable, const Chart::Series& series) {
    legend.addItem(series.isFilled() ? new SquareLegendItem(&legend, &plottable)
                                     : new QCPPlottableLegendItem(&legend, &plottable));
}

} // namespace layerscope
