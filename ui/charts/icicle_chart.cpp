#include "ui/charts/icicle_chart.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "ui/charts/icicle_blocks.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

namespace layerscope {
namespace {

/// More would make the blocks too thin for their names. Dragging, or zooming to a layer, shows the deeper ones.
constexpr int mostLevelsShown = 8;

QRectF placeOf(const IcicleBlock& block) {
    return {block.start, block.depth - 0.5, block.width, 1};
}

/// "layer1.0", or "0 Conv2d": a number alone says nothing, least of all in an exported chart.
QString blockLabel(const Run& run, const Row& row) {
    const std::string_view name = tellingName(row.path);
    return qtText(name.empty() ? run.subject()
                               : std::string(name) + (parseInteger(firstName(name)) ? " " + row.type : ""));
}

} // namespace

IcicleChart::IcicleChart(QWidget* parent) : Chart(parent), m_outline(new QCPItemRect(this)) {
    setObjectName("icicle");
    setAccessibleName(tr("Icicle chart"));
    yAxis->setTickLength(0);
    xAxis->setTickLength(0, 3);
    setAxisUnit(yAxis, tr("Depth"), Unit::Count);
    yAxis->setRangeReversed(true);
    xAxis->grid()->setVisible(false);
    yAxis->grid()->setVisible(false);
    m_outline->setLayer("overlay");

    const auto changed = qOverload<const QCPRange&>(&QCPAxis::rangeChanged);
    connect(xAxis, changed, this, [this](const QCPRange& range) { xAxis->setRange(range.bounded(0, m_total)); });
    connect(yAxis, changed, this,
            [this](const QCPRange& range) { yAxis->setRange(range.bounded(-0.5, m_levels - 0.5)); });
    IcicleChart::applyPalette();
}

void IcicleChart::setRun(std::shared_ptr<const Run> run, const Column& cost) {
    const double previousTotal = m_cost == &cost && m_run && m_run->model == run->model ? m_total : 0;
    m_run = std::move(run);
    m_cost = &cost;
    m_blocks = icicleBlocks(*m_run, cost);
    m_total = m_blocks.empty() ? 1 : m_blocks.front().width;
    m_levels = 3;
    for (const auto& block : m_blocks)
        m_levels = std::max(m_levels, block.depth + 1);

    setAxisUnit(xAxis, qtText(cost.titleFor(*m_run)), cost.unit);
    const bool known = numberIn(cost.cell(m_run->layers.at(0))).has_value();
    setEmptyText(!m_blocks.empty() ? QString()
                 : known           ? tr("%1: none in this model.").arg(qtText(cost.title))
                                   : tr("Run the model to fill this chart."));
    addPlottables();
    if (m_total != previousTotal)
        resetZoom();
    highlightLayer(m_highlighted);
}

void IcicleChart::addPlottables() {
    clearPlot();
    std::map<std::optional<Family>, IcicleBlocks*> byFamily;
    for (const auto& block : m_blocks) {
        IcicleBlocks*& plottable = byFamily[block.family];
        if (!plottable)
            plottable = new IcicleBlocks(xAxis, yAxis);
        const Row& row = m_run->layers[block.layer];
        plottable->add({placeOf(block), block.ownPart ? tr("own") : blockLabel(*m_run, row)});
    }
    for (const auto& [family, plottable] : byFamily) {
        if (!family) {
            plottable->setName(tr("Has children"));
            plottable->setBrush(blend(palette().color(QPalette::Base), palette().color(QPalette::Text), 0.16F));
        } else {
            // What a layer computes is known only once it has run.
            plottable->setName(m_run->origin ? qtText(titleOf(*family)) : tr("Layer"));
            plottable->setBrush(familyColour(m_run->origin ? *family : Family::Convolution));
        }
        if (family && m_cost->isForecastIn(*m_run))
            plottable->setBrush({familyColour(*family), Qt::BDiagPattern});
        plottable->addToLegend();
    }
    packLegend();
}

void IcicleChart::applyPalette() {
    Chart::applyPalette();
    m_outline->setPen(QPen(palette().color(QPalette::Text), 2, Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin));
    if (m_run)
        addPlottables();
}

const IcicleBlock* IcicleChart::highlightedBlock() const {
    const auto found =
        std::find_if(m_blocks.begin(), m_blocks.end(), [this](auto& it) { return it.layer == m_highlighted; });
    return found == m_blocks.end() ? nullptr : &*found;
}

void IcicleChart::highlightLayer(RowIndex layer) {
    m_highlighted = layer;
    const IcicleBlock* block = highlightedBlock();
    m_outline->setVisible(block && layer > topRow);
    if (block) {
        m_outline->topLeft->setCoords(placeOf(*block).topLeft());
        m_outline->bottomRight->setCoords(placeOf(*block).bottomRight());
        if (!yAxis->range().contains(block->depth))
            showFromDepth(block->depth - mostLevelsShown / 2);
        if (block->start >= xAxis->range().upper || block->start + block->width <= xAxis->range().lower)
            xAxis->setRange(block->start + block->width / 2, xAxis->range().size(), Qt::AlignCenter);
    }
    replot(rpQueuedReplot);
}

void IcicleChart::showFromDepth(int depth) {
    yAxis->setRange(depth - 0.5, std::min(m_levels, mostLevelsShown), Qt::AlignLeft);
}

void IcicleChart::zoomToHighlighted() {
    if (const IcicleBlock* block = highlightedBlock()) {
        xAxis->setRange(block->start, block->start + block->width);
        showFromDepth(block->depth - 1);
        replot();
    }
}

void IcicleChart::resetZoom() {
    xAxis->setRange(0, m_total);
    showFromDepth(0);
    replot(rpQueuedReplot);
}

QRect IcicleChart::pixelsOf(const IcicleBlock& block) const {
    const QRectF place = placeOf(block);
    return QRectF(QPointF(xAxis->coordToPixel(place.left()), yAxis->coordToPixel(place.top())),
                  QPointF(xAxis->coordToPixel(place.right()), yAxis->coordToPixel(place.bottom())))
        .toRect();
}

const IcicleBlock* IcicleChart::blockAt(const QPoint& pixel) const {
    const QPointF point(xAxis->pixelToCoord(pixel.x()), yAxis->pixelToCoord(pixel.y()));
    const auto found =
        std::find_if(m_blocks.begin(), m_blocks.end(), [&](auto& it) { return placeOf(it).contains(point); });
    return found == m_blocks.end() || !axisRect()->rect().contains(pixel) ? nullptr : &*found;
}

QString IcicleChart::hoverText(const QPoint& pixel) const {
    const IcicleBlock* block = blockAt(pixel);
    if (!block)
        return {};
    const Row& row = m_run->layers[block->layer];
    const QString name = qtText(row.path.empty() ? m_run->subject() : row.path);
    const double value = block->ownPart ? block->width : numberIn(m_cost->cell(row)).value_or(0);
    return QStringLiteral("%1%2\n%3: %4 (%5)")
        .arg(name,
             block->ownPart     ? tr(", without its children")
             : row.type.empty() ? QString()
                                : " · " + qtText(row.type),
             qtText(m_cost->titleFor(*m_run)), qtText(quantityText(value, m_cost->unit)),
             qtText(percentText(100 * block->width / m_total)));
}

void IcicleChart::clickedAt(const QPoint& pixel) {
    if (const IcicleBlock* block = blockAt(pixel))
        emit layerClicked(block->layer);
}

void IcicleChart::mouseDoubleClickEvent(QMouseEvent* event) {
    if (const IcicleBlock* block = blockAt(event->pos())) {
        emit layerClicked(block->layer);
        zoomToHighlighted();
    } else {
        resetZoom();
    }
}

} // namespace layerscope
