#include "ui/charts/chart_view.h"

#include "core/base/error.h"
#include "core/report/charts/ticks.h"
#include "ui/charts/plottables.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QApplication>
#include <QBuffer>
#include <QPdfWriter>
#include <QToolTip>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

/// About the pixels of height that the legend and the x axis take.
constexpr int frameHeight = 70;

QCPRange rangeOf(Interval interval) {
    return {interval.low, interval.high};
}

class AxisTicker : public QCPAxisTicker {
public:
    AxisTicker(const QCPAxis& drawn, const Chart::Axis& axis) : m_drawn(drawn), m_axis(axis) {}

    void generate(const QCPRange& range, const QLocale& /*locale*/, QChar /*format*/, int /*precision*/,
                  QVector<double>& values, QVector<double>* /*subTicks*/, QVector<QString>* labels) override {
        const QFontMetrics metrics(m_drawn.tickLabelFont());
        const QRect whole = m_drawn.parentPlot()->viewport();
        const double spacing = (m_axis.rowNames.empty() ? 1.5 : 1) * metrics.height();
        const double room = m_drawn.orientation() == Qt::Horizontal ? m_drawn.axisRect()->width() / 85.0
                                                                    : (whole.height() - frameHeight) / spacing;
        values.clear();
        labels->clear();
        for (const auto& [value, text] : ticksOf(m_axis, {range.lower, range.upper}, room)) {
            values << value;
            *labels << metrics.elidedText(qtText(text), Qt::ElideLeft, whole.width() * 2 / 5);
        }
    }

private:
    const QCPAxis& m_drawn;
    const Chart::Axis& m_axis;
};

bool showsTheSame(const Chart::Axis& one, const Chart::Axis& other) {
    return one.title == other.title && one.limits == other.limits && one.rowNames == other.rowNames;
}

Qt::Orientations axesThat(const Chart& chart, Chart::Motion can) {
    return Qt::Orientations()
        .setFlag(Qt::Horizontal, chart.x.motion >= can)
        .setFlag(Qt::Vertical, chart.y.motion >= can);
}

/// Centres the axis on the first of the boxes, unless one of them is in view.
void scrollTo(QCPAxis& axis, const std::vector<Chart::Box>& boxes, Interval Chart::Box::*side) {
    const auto isOutside = [&](const Chart::Box& box) {
        return (box.*side).low >= axis.range().upper || (box.*side).high <= axis.range().lower;
    };
    if (!boxes.empty() && std::ranges::all_of(boxes, isOutside))
        axis.setRange(rangeOf(boxes[0].*side).center(), axis.range().size(), Qt::AlignCenter);
}

} // namespace

ChartView::ChartView(QWidget* parent) : QCustomPlot(parent) {
    setMinimumHeight(120);
    setInteractions(QCP::iRangeDrag | QCP::iRangeZoom);
    setAutoAddPlottableToLegend(false);
    // The legend goes above the plot, where it hides no data.
    axisRect()->insetLayout()->take(legend);
    plotLayout()->insertRow(0);
    plotLayout()->addElement(0, 0, legend);
    plotLayout()->setRowStretchFactor(0, 0.001);
    plotLayout()->setRowSpacing(0);
    legend->setFillOrder(QCPLayoutGrid::foColumnsFirst);
    legend->setBorderPen(Qt::NoPen);
    legend->setBrush(Qt::NoBrush);
    legend->setIconTextPadding(4);
    legend->setColumnSpacing(14);
    legend->setRowSpacing(0);
    legend->setMargins({8, 2, 8, 0});
    legend->setVisible(true);
    for (QCPAxis* drawn : {xAxis, yAxis}) {
        const Chart::Axis* axis = drawn == xAxis ? &m_chart.x : &m_chart.y;
        drawn->setTicker(QSharedPointer<AxisTicker>::create(*drawn, *axis));
        drawn->setSubTicks(false);
        drawn->setLabelPadding(1);
        drawn->setPadding(2);
        drawn->grid()->setZeroLinePen(Qt::NoPen);
        connect(drawn, qOverload<const QCPRange&>(&QCPAxis::rangeChanged), this, [drawn, axis](const QCPRange& range) {
            if (axis->limits)
                drawn->setRange(range.bounded(axis->limits->low, axis->limits->high));
        });
    }
    redraw();
}

void ChartView::setChart(Chart chart, const QString& whyEmpty) {
    const bool wasMoved =
        !m_chart.empty() && (xAxis->range() != rangeOf(m_chart.x.range) || yAxis->range() != firstYRange());
    const bool isLaterStage = chart.file == m_chart.file && chart.caption == m_chart.caption &&
                              showsTheSame(chart.x, m_chart.x) && showsTheSame(chart.y, m_chart.y);
    const bool keepsView = (wasMoved && isLaterStage) || (hasRows() && showsTheSame(chart.y, m_chart.y));
    m_chart = std::move(chart);
    m_whyEmpty = whyEmpty;
    setAccessibleName(qtText(m_chart.title));
    axisRect()->setRangeDrag(axesThat(m_chart, Chart::Motion::Pans));
    axisRect()->setRangeZoom(axesThat(m_chart, Chart::Motion::Zooms));
    redraw();
    if (!keepsView || m_chart.x.motion == Chart::Motion::Fixed)
        xAxis->setRange(rangeOf(m_chart.x.range));
    if (!keepsView || m_chart.y.motion == Chart::Motion::Fixed)
        yAxis->setRange(firstYRange());
}

QCPRange ChartView::firstYRange() const {
    if (!hasRows() || m_chart.y.showsAllRows)
        return rangeOf(m_chart.y.range);
    const int rowHeight = std::max(QFontMetrics(yAxis->tickLabelFont()).height() + 3, m_chart.y.rowHeight);
    const double fitting = std::max(1, (height() - frameHeight) / rowHeight);
    // The user might not notice that a few rows are out of sight, so a small overflow is squeezed in.
    const auto rows = static_cast<double>(m_chart.y.rowNames.size());
    return {-0.5, (rows <= 1.15 * fitting ? rows : fitting) - 0.5};
}

void ChartView::resetZoom() {
    xAxis->setRange(rangeOf(m_chart.x.range));
    yAxis->setRange(firstYRange());
    replot(rpQueuedReplot);
}

void ChartView::redraw() {
    clearPlottables();
    clearItems();
    setBackground(palette().brush(QPalette::Active, QPalette::Base));
    axisRect()->setMinimumMargins({4, m_chart.y.downward ? 2 : 8, 28, 2});
    drawAxis(*xAxis, m_chart.x);
    drawAxis(*yAxis, m_chart.y);
    for (const Chart::Series& series : m_chart.series)
        addPlottable(*this, series, textColour());
    // Each part of a stack is filled down to zero, so the lower ones must be drawn later.
    for (int place = plottableCount(); place-- > 0;) {
        if (m_chart.series[place].mark == Chart::Mark::Stack)
            plottable(place)->setLayer("grid");
    }
    if (m_chart.empty()) {
        QCPItemText* reason = drawLabel({.text = m_whyEmpty.toStdString(), .colour = Colour::muted()});
        reason->setFont(font());
        reason->setClipToAxisRect(false);
        reason->setPositionAlignment(Qt::AlignCenter);
        reason->position->setType(QCPItemPosition::ptViewportRatio);
        reason->position->setCoords(0.5, 0.5);
    } else {
        for (const double y : m_chart.levels)
            drawGuide({m_chart.x.range.low, y}, {m_chart.x.range.high, y}, Qt::SolidLine);
        for (const double x : m_chart.dividers)
            drawGuide({x, m_chart.y.range.low}, {x, m_chart.y.range.high}, Qt::DashLine);
        for (const Chart::Label& label : m_chart.labels)
            drawLabel(label);
    }
    drawLegend();
    drawHighlight();
}

void ChartView::drawAxis(QCPAxis& drawn, const Chart::Axis& axis) {
    const QFont small = scaledFont(font(), 0.9);
    const QColor line = qtColour({.opacity = 0.35}, textColour());
    drawn.setVisible(!m_chart.empty());
    drawn.setScaleType(axis.logarithmic ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
    drawn.setRangeReversed(axis.downward);
    drawn.setLabel(qtText(axis.title));
    drawn.setLabelColor(textColour());
    drawn.setLabelFont(small);
    drawn.setTickLabelColor(qtColour(axis.rowNames.empty() ? Colour::muted() : Colour(), textColour()));
    drawn.setTickLabelFont(small);
    drawn.setTickLength(0, axis.downward ? 0 : 3);
    drawn.setBasePen(line);
    drawn.setTickPen(line);
    drawn.grid()->setVisible(axis.hasGrid);
    drawn.grid()->setPen(qtColour({.opacity = 0.1}, textColour()));
}

void ChartView::drawGuide(QPointF from, QPointF to, Qt::PenStyle stroke) {
    auto* line = new QCPItemStraightLine(this);
    line->point1->setCoords(from);
    line->point2->setCoords(to);
    line->setPen(QPen(qtColour(Colour::muted(), textColour()), 1.2, stroke));
}

QCPItemText* ChartView::drawLabel(const Chart::Label& label) {
    auto* text = new QCPItemText(this);
    text->setText(qtText(label.text));
    text->setFont(scaledFont(font(), 0.9));
    text->setColor(qtColour(label.colour, textColour()));
    text->setPadding({5, label.linesDown * QFontMetrics(text->font()).height(), 5, 1});
    text->setPositionAlignment((label.y ? Qt::AlignBottom : Qt::AlignTop) |
                               (label.endsAtX ? Qt::AlignRight : Qt::AlignLeft));
    text->position->setTypeX(label.x ? QCPItemPosition::ptPlotCoords : QCPItemPosition::ptAxisRectRatio);
    text->position->setTypeY(label.y ? QCPItemPosition::ptPlotCoords : QCPItemPosition::ptAxisRectRatio);
    text->position->setCoords(label.x.value_or(0), label.y.value_or(0));
    return text;
}

/// In one row if it fits, and else in columns as wide as the widest entry.
void ChartView::drawLegend() {
    const bool hasLines =
        std::ranges::any_of(m_chart.series, [](auto& each) { return each.mark == Chart::Mark::Line; });
    legend->clear();
    legend->setWrap(0);
    legend->setFont(scaledFont(font(), 0.9));
    legend->setTextColor(textColour());
    legend->setIconSize(hasLines ? 26 : 12, 12);
    const int room = width() - 10 - menuWidth;
    int widest = 1;
    int total = 0;
    for (int place = 0; place < std::ssize(m_chart.series); ++place) {
        if (m_chart.series[place].name.empty())
            continue;
        addLegendEntry(*legend, *plottable(place), m_chart.series[place]);
        const int entry =
            QFontMetrics(legend->font()).horizontalAdvance(plottable(place)->name()) + legend->iconSize().width() + 22;
        widest = std::max(widest, entry);
        total += entry;
    }
    legend->setWrap(total <= room ? 0 : std::max(1, room / widest));
    legend->setFillOrder(QCPLayoutGrid::foColumnsFirst);
    for (int column = 0; column < legend->columnCount(); ++column)
        legend->setColumnStretchFactor(column, 0.001);
    legend->addElement(0, legend->columnCount(), new QCPLayoutElement(this)); // takes the spare width
    replot(rpQueuedReplot);
}

void ChartView::drawHighlight() {
    if (m_drawnHighlight)
        removePlottable(m_drawnHighlight);
    m_highlight = m_highlighted >= 0 && m_chart.highlightOf ? m_chart.highlightOf(m_highlighted) : Chart::Series();
    if (!m_highlight.points.empty() || !m_highlight.boxes.empty())
        m_drawnHighlight = addPlottable(*this, m_highlight, textColour());
    replot(rpQueuedReplot);
}

void ChartView::highlight(int item) {
    m_highlighted = item;
    drawHighlight();
    scrollTo(*xAxis, m_highlight.boxes, &Chart::Box::x);
    scrollTo(*yAxis, m_highlight.boxes, &Chart::Box::y);
}

void ChartView::zoomToHighlight() {
    if (m_highlight.boxes.empty())
        return resetZoom();
    xAxis->setRange(rangeOf(m_highlight.boxes[0].x));
    yAxis->setRange(m_highlight.boxes[0].y.low - 1, firstYRange().size(), Qt::AlignLeft); // with its parent
    replot(rpQueuedReplot);
}

Chart::Hit ChartView::hitAt(const QPoint& pixel) const {
    QRect area = axisRect()->rect();
    if (hasRows())
        area.setLeft(0); // a row's name is part of it
    if (!m_chart.hitAt || m_chart.empty() || !area.contains(pixel))
        return {};
    const auto pointAt = [this](const QPoint& at) {
        return Chart::Point{xAxis->pixelToCoord(at.x()), yAxis->pixelToCoord(at.y())};
    };
    return m_chart.hitAt({pointAt(pixel), pointAt(pixel + QPoint(1, 1))});
}

bool ChartView::event(QEvent* event) {
    if (event->type() == QEvent::PaletteChange)
        redraw();
    return QCustomPlot::event(event);
}

void ChartView::resizeEvent(QResizeEvent* event) {
    if (hasRows() && event->size().height() != event->oldSize().height())
        yAxis->setRange(yAxis->range().lower, firstYRange().size(), Qt::AlignLeft);
    drawLegend();
    QCustomPlot::resizeEvent(event);
}

/// Over rows the wheel scrolls, as in any list, and zooms with Ctrl.
void ChartView::wheelEvent(QWheelEvent* event) {
    if (!hasRows() || event->modifiers().testFlag(Qt::ControlModifier))
        return QCustomPlot::wheelEvent(event);
    yAxis->moveRange(-event->angleDelta().y() / 120.0 * std::max(1.0, std::round(yAxis->range().size() / 5)));
    replot(rpQueuedReplot);
}

void ChartView::mouseMoveEvent(QMouseEvent* event) {
    QCustomPlot::mouseMoveEvent(event);
    const QString text = event->buttons() == Qt::NoButton ? qtText(hitAt(event->pos()).tooltip) : QString();
    QToolTip::showText(event->globalPosition().toPoint(), toolTipText(text), this);
}

void ChartView::mousePressEvent(QMouseEvent* event) {
    m_pressedAt = event->pos();
    QCustomPlot::mousePressEvent(event);
}

void ChartView::mouseReleaseEvent(QMouseEvent* event) {
    QCustomPlot::mouseReleaseEvent(event);
    const auto pressed = std::exchange(m_pressedAt, std::nullopt);
    if (!pressed || (event->pos() - *pressed).manhattanLength() >= QApplication::startDragDistance())
        return;
    if (const auto item = hitAt(event->pos()).item)
        emit itemClicked(*item);
}

void ChartView::mouseDoubleClickEvent(QMouseEvent* event) {
    const auto item = hitAt(event->pos()).item;
    if (!item || !m_chart.zoomsToItems)
        return resetZoom();
    emit itemClicked(*item);
    zoomToHighlight();
}

std::string ChartView::exported(const QString& extension) {
    const QString caption = qtText(m_chart.caption);
    const QSize captionSize = fontMetrics().size(0, caption);
    const QSize size(std::clamp(captionSize.width() + 24, std::max(width(), 1000), 2400 + width()),
                     std::max(height(), 340) + captionSize.height());
    auto* title = new QCPTextElement(this, caption, font());
    title->setTextColor(textColour());
    title->setMargins({8, 8, 8, 4});
    title->setTextFlags(Qt::AlignLeft | Qt::AlignVCenter);
    plotLayout()->insertRow(0);
    plotLayout()->addElement(0, 0, title);
    if (m_drawnHighlight)
        removePlottable(m_drawnHighlight);

    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    bool made = false;
    if (extension == "pdf") {
        QPdfWriter writer(&buffer);
        writer.setResolution(logicalDpiX());
        writer.setPageSize(QPageSize(QSizeF(size) / logicalDpiX(), QPageSize::Inch, {}, QPageSize::ExactMatch));
        writer.setPageMargins({});
        QCPPainter painter(&writer);
        painter.setMode(QCPPainter::pmVectorized);
        toPainter(&painter, size.width(), size.height());
        made = painter.end();
    } else {
        made = toPixmap(size.width(), size.height(), 2).save(&buffer, "PNG");
    }
    plotLayout()->remove(title);
    plotLayout()->simplify();
    drawHighlight();
    if (!made)
        throw Error("The chart could not be drawn for export.");
    return buffer.data().toStdString();
}

} // namespace layerscope
