#include "ui/charts/chart.h"

#include "core/base/error.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QApplication>
#include <QBuffer>
#include <QPdfWriter>
#include <QToolTip>

namespace layerscope {
namespace {

class UnitTicker : public QCPAxisTicker {
public:
    UnitTicker(const QCPAxis& axis, Unit unit, bool logarithmic)
        : m_axis(axis), m_unit(unit), m_logarithmic(logarithmic) {}

protected:
    /// Bytes step in round numbers of KiB, MiB or GiB, and counts in whole numbers.
    double getTickStep(const QCPRange& range) override {
        if (m_axis.orientation() == Qt::Horizontal) // fewer where their labels would touch
            setTickCount(std::clamp(m_axis.axisRect()->width() / 85, 2, 5));
        const double step = QCPAxisTicker::getTickStep(range);
        if (m_unit == Unit::Seconds && step > 30)
            return step > 3600 ? 3600 * std::round(step / 3600)
                               : pickClosest(step, {60, 120, 300, 600, 900, 1800, 3600});
        if (m_unit != Unit::Bytes)
            return m_unit == Unit::Count || m_unit == Unit::Number ? std::max(1.0, std::floor(step)) : step;
        const double scale = std::pow(1024, std::max(0.0, std::floor(std::log2(range.size()) / 10)));
        return std::max(1.0, cleanMantissa(step / scale) * scale);
    }

    /// On a logarithmic axis ticks double, unless it spans too little for that.
    QVector<double> createTickVector(double step, const QCPRange& range) override {
        if (m_logarithmic && m_unit == Unit::Count)
            return powersOfTen(range);
        const double doublings = std::log2(range.upper / range.lower);
        if (!m_logarithmic || (doublings < 2.5 && m_unit == Unit::Ratio))
            return QCPAxisTicker::createTickVector(step, range);
        const int stride = static_cast<int>(std::ceil(doublings / (m_unit == Unit::Ratio ? 6 : 11)));
        QVector<double> ticks;
        for (int power = stride * static_cast<int>(std::floor(std::log2(range.lower) / stride));
             std::exp2(power) <= range.upper; power += stride) {
            if (power >= 0 || m_unit == Unit::Ratio)
                ticks << std::exp2(power);
        }
        return ticks;
    }

    int getSubTickCount(double /*step*/) override { return 0; }

    QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/, int /*precision*/) override {
        if (m_unit == Unit::Count && tick > 0 && tick < 1)
            return QString::number(tick);
        return tick == 0 ? "0" : qtText(quantityText(tick, m_unit));
    }

private:
    static QVector<double> powersOfTen(const QCPRange& range) {
        QVector<double> ticks;
        for (auto power = static_cast<int>(std::floor(std::log10(range.lower))); std::pow(10, power) <= range.upper;
             ++power)
            ticks << std::pow(10, power);
        return ticks;
    }

    const QCPAxis& m_axis;
    Unit m_unit;
    bool m_logarithmic;
};

} // namespace

Chart::Chart(QWidget* parent) : QCustomPlot(parent), m_emptyText(new QCPItemText(this)) {
    m_emptyText->position->setType(QCPItemPosition::ptViewportRatio);
    m_emptyText->position->setCoords(0.5, 0.5);
    m_emptyText->setClipToAxisRect(false);
    m_emptyText->setText({});
    setMinimumHeight(120);
    setInteractions(QCP::iRangeDrag | QCP::iRangeZoom);
    axisRect()->setRangeZoom(Qt::Horizontal);
    setAutoAddPlottableToLegend(false);
    // The legend goes in one row above the plot, where it hides no data.
    axisRect()->insetLayout()->take(legend);
    plotLayout()->insertRow(0);
    plotLayout()->addElement(0, 0, legend);
    plotLayout()->setRowStretchFactor(0, 0.001);
    plotLayout()->setRowSpacing(0);
    legend->setFillOrder(QCPLayoutGrid::foColumnsFirst);
    legend->setBorderPen(Qt::NoPen);
    legend->setBrush(Qt::NoBrush);
    legend->setIconSize(12, 12);
    legend->setIconTextPadding(4);
    legend->setMargins({8, 2, 8, 0});
    legend->setVisible(true);
    axisRect()->setMinimumMargins({4, 2, 28, 2});
    m_drawnWith = palette();
    Chart::applyPalette();
}

void Chart::setAxisUnit(QCPAxis* axis, const QString& title, Unit unit, bool logarithmic) {
    logarithmic |= unit == Unit::Ratio;
    axis->setScaleType(logarithmic ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
    axis->setLabel(title);
    axis->setTicker(QSharedPointer<UnitTicker>::create(*axis, unit, logarithmic));
}

void Chart::clearPlot() {
    clearPlottables();
    legend->clear();
    legend->setWrap(0);
}

void Chart::packLegend(int perRow) {
    legend->setWrap(perRow);
    legend->setFillOrder(QCPLayoutGrid::foColumnsFirst);
    for (int place = 0; place < legend->columnCount(); ++place)
        legend->setColumnStretchFactor(place, 0.001);
    legend->setColumnSpacing(14);
    legend->setRowSpacing(0);
    legend->addElement(0, legend->columnCount(), new QCPLayoutElement(this)); // takes the spare width
}

void Chart::fitLegend() {
    int widest = 1;
    for (int i = 0; i < plottableCount(); ++i)
        widest = std::max(widest, QFontMetrics(legend->font()).horizontalAdvance(plottable(i)->name()) +
                                      legend->iconSize().width() + 22);
    packLegend(std::max(1, (width() - 20) / widest));
}

void Chart::setEmptyText(const QString& text) {
    m_emptyText->setText(text);
    xAxis->setVisible(text.isEmpty());
    yAxis->setVisible(text.isEmpty());
}

void Chart::applyPalette() {
    m_emptyText->setColor(mutedText(palette()));
    m_emptyText->setFont(font());
    const QColor text = palette().color(QPalette::Text);
    const QColor line = blend(palette().color(QPalette::Base), text, 0.35F);
    const QFont small = scaledFont(font(), 0.9);
    setBackground(palette().base());
    legend->setFont(small);
    legend->setTextColor(text);
    for (QCPAxis* axis : {xAxis, yAxis}) {
        axis->setBasePen(line);
        axis->setTickPen(line);
        axis->setSubTickPen(line);
        axis->setTickLabelColor(mutedText(palette()));
        axis->setTickLabelFont(small);
        axis->setLabelColor(text);
        axis->setLabelFont(small);
        axis->setLabelPadding(1);
        axis->setPadding(2);
        axis->grid()->setPen(blend(palette().color(QPalette::Base), text, 0.1F));
        axis->grid()->setZeroLinePen(Qt::NoPen);
    }
}

QPalette Chart::palette() const {
    QPalette enabled = QCustomPlot::palette();
    enabled.setCurrentColorGroup(QPalette::Active);
    return enabled;
}

void Chart::recolour(const QColor& from, const QColor& to) {
    const auto recolourPen = [&](auto* drawn) {
        if (QPen pen = drawn ? drawn->pen() : QPen(); drawn && pen.color() == from) {
            pen.setColor(to);
            drawn->setPen(pen);
        }
    };
    for (int place = 0; place < itemCount(); ++place) {
        if (auto* text = qobject_cast<QCPItemText*>(item(place)); text && text->color() == from)
            text->setColor(to);
        recolourPen(qobject_cast<QCPItemLine*>(item(place)));
        recolourPen(qobject_cast<QCPItemStraightLine*>(item(place)));
        recolourPen(qobject_cast<QCPItemTracer*>(item(place)));
    }
    for (int place = 0; place < plottableCount(); ++place)
        recolourPen(plottable(place));
}

bool Chart::event(QEvent* event) {
    if (event->type() == QEvent::PaletteChange) {
        const QPalette before = std::exchange(m_drawnWith, palette());
        recolour(before.color(QPalette::Text), m_drawnWith.color(QPalette::Text));
        recolour(mutedText(before), mutedText(m_drawnWith));
        applyPalette();
        replot(rpQueuedReplot);
    }
    return QCustomPlot::event(event);
}

void Chart::mouseMoveEvent(QMouseEvent* event) {
    QCustomPlot::mouseMoveEvent(event);
    const QString text = event->buttons() == Qt::NoButton ? hoverText(event->pos()) : QString();
    QToolTip::showText(event->globalPosition().toPoint(), toolTipText(text), this);
}

void Chart::mousePressEvent(QMouseEvent* event) {
    m_pressedAt = event->pos();
    QCustomPlot::mousePressEvent(event);
}

void Chart::mouseReleaseEvent(QMouseEvent* event) {
    QCustomPlot::mouseReleaseEvent(event);
    const auto pressed = std::exchange(m_pressedAt, std::nullopt);
    if (pressed && (event->pos() - *pressed).manhattanLength() < QApplication::startDragDistance())
        clickedAt(event->pos());
}

void Chart::mouseDoubleClickEvent(QMouseEvent* /*event*/) {
    resetZoom();
}

std::string Chart::exported(const QString& extension, const QString& caption) {
    const QSize captionSize = fontMetrics().size(0, caption);
    const QSize size(std::clamp(captionSize.width() + 24, std::max(width(), 1000), 2400 + width()),
                     std::max(height(), 340) + captionSize.height());
    auto* title = new QCPTextElement(this, caption, font());
    title->setTextColor(palette().color(QPalette::Text));
    title->setMargins({8, 8, 8, 4});
    title->setTextFlags(Qt::AlignLeft | Qt::AlignVCenter);
    plotLayout()->insertRow(0);
    plotLayout()->addElement(0, 0, title);
    QCPLayerable* mark = selectionMark();
    const bool marked = mark && mark->visible();
    if (marked)
        mark->setVisible(false);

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
    if (marked)
        mark->setVisible(true);
    plotLayout()->remove(title);
    plotLayout()->simplify();
    replot();
    if (!made)
        throw Error("The chart could not be drawn for export.");
    return buffer.data().toStdString();
}

} // namespace layerscope
