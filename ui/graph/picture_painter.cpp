#include "ui/graph/picture_painter.h"

#include "core/base/error.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QBuffer>
#include <QPainter>
#include <QPainterPath>

#include <cmath>

namespace layerscope {
namespace {

using NodeLook = Picture::Look;

/// Below it no text is drawn.
constexpr double readableZoom = 0.35;

QFont pictureFont(int pixels, QFont::Weight weight = QFont::Normal) {
    QFont font;
    font.setPixelSize(pixels);
    font.setWeight(weight);
    font.setHintingPreference(QFont::PreferNoHinting); // so that a text is as wide at any zoom
    return font;
}

QPointF pointAt(const Spot& spot) {
    return {spot.x, spot.y};
}

void paintText(QPainter& painter, const QRectF& line, Qt::Alignment alignment, const QString& text) {
    painter.drawText(line, static_cast<int>(alignment | Qt::AlignVCenter) | Qt::TextSingleLine,
                     QFontMetricsF(painter.font()).elidedText(text, Qt::ElideMiddle, line.width()));
}

void paintWords(QPainter& painter, const Picture::Node& node, const QPalette& palette) {
    const bool isFrame = node.look == NodeLook::Frame;
    const QRectF area = areaOf(node).adjusted(isFrame ? 8 : 4, 0, -4, 0);
    const QString heading = qtText(node.heading());
    painter.setPen(palette.color(QPalette::Text));
    painter.setFont(
        pictureFont(Picture::titleSize, isFrame || node.look == NodeLook::Layer ? QFont::DemiBold : QFont::Normal));
    if (node.look == NodeLook::Layer) {
        paintText(painter, {area.left(), area.top() + 2, area.width(), 16}, Qt::AlignHCenter, heading);
        painter.setFont(pictureFont(Picture::detailSize));
        return paintText(painter, {area.left(), area.top() + 18, area.width(), 13}, Qt::AlignHCenter,
                         qtText(node.detail()));
    }
    const QString detail = node.detail().empty() ? QString() : "  " + qtText(node.detail());
    const double headingWidth = QFontMetricsF(painter.font()).horizontalAdvance(heading) + 1;
    const double both = headingWidth + QFontMetricsF(pictureFont(Picture::detailSize)).horizontalAdvance(detail);
    const QRectF line =
        QRectF(area.topLeft(), QSizeF(area.width(), 20))
            .adjusted(isFrame ? 0 : std::max(0.0, area.width() - both - 1) / 2, 0, isFrame ? -12 : 0, 0);
    paintText(painter, line, Qt::AlignLeft, heading);
    painter.setFont(pictureFont(Picture::detailSize));
    paintText(painter, line.adjusted(headingWidth, 0, 0, 0), Qt::AlignLeft, detail);
}

void paintSign(QPainter& painter, const Picture::Node& node, bool opens) {
    const QPointF centre = signOf(node).center();
    painter.drawLine(centre - QPointF(3.5, 0), centre + QPointF(3.5, 0));
    if (opens)
        painter.drawLine(centre - QPointF(0, 3.5), centre + QPointF(0, 3.5));
}

void paintNode(QPainter& painter, const Picture& picture, int place, const QPalette& palette,
               const PictureMarks& marks) {
    const Picture::Node& node = picture.nodes[place];
    const QColor base = palette.color(QPalette::Base);
    const QColor text = palette.color(QPalette::Text);
    const bool isFrame = node.look == NodeLook::Frame;
    const double radius = isFrame || node.look == NodeLook::Layer ? 5 : 10;
    const QRectF area = areaOf(node);
    if (marks.found.contains(place)) {
        painter.setPen(QPen(QColor(0xF0C808), 7));
        painter.drawRoundedRect(area, radius, radius);
    }
    const QPen border = place == marks.selected ? QPen(palette.color(QPalette::Link), 2.5)
                                                : QPen(blend(base, text, isFrame ? 0.3F : 0.6F));
    painter.setPen(border);
    painter.setBrush(isFrame || node.look == NodeLook::Terminal ? blend(base, text, isFrame ? 0.04F : 0.12F)
                                                                : QColor(shadeColour(node.shade, base.rgb())));
    if (!node.badge.empty() && !isFrame) // a stack of cards
        painter.drawRoundedRect(area.translated(3, 3), radius, radius);
    painter.drawRoundedRect(area, radius, radius);
    painter.setBrush(Qt::NoBrush);
    if (node.isShared)
        painter.drawRoundedRect(area.adjusted(2.5, 2.5, -2.5, -2.5), radius - 2, radius - 2);
    if (painter.transform().m11() < readableZoom)
        return;
    painter.setPen(text);
    if (!isFrame)
        paintWords(painter, node, palette);
    const bool isFolded = static_cast<bool>(picture.graph.items[place].repeat);
    if (marks.hasSigns && node.look != NodeLook::Operator && (isFrame || node.canOpen || isFolded))
        paintSign(painter, node,
                  !isFrame || (isFolded && picture.graph.items[place].repeat == picture.graph.items[place].boxes[0]));
}

/// Over the arrows, which dot leads straight through it.
void paintFrameTitle(QPainter& painter, const Picture::Node& node, const QPalette& palette) {
    const double width =
        QFontMetricsF(pictureFont(Picture::titleSize, QFont::DemiBold)).horizontalAdvance(qtText(node.heading())) +
        QFontMetricsF(pictureFont(Picture::detailSize)).horizontalAdvance("  " + qtText(node.detail()));
    QColor behind = blend(palette.color(QPalette::Base), palette.color(QPalette::Text), 0.04F);
    behind.setAlphaF(0.85F);
    painter.fillRect(QRectF(node.corner.x + 7, node.corner.y + 4, std::min(width + 3, node.width - 24), 13), behind);
    paintWords(painter, node, palette);
}

void paintArrow(QPainter& painter, const Picture::Arrow& arrow, const QColor& colour, double width,
                const QRectF& visible) {
    QPainterPath path(pointAt(arrow.curve[0]));
    for (std::size_t point = 3; point < arrow.curve.size(); point += 3)
        path.cubicTo(pointAt(arrow.curve[point - 2]), pointAt(arrow.curve[point - 1]), pointAt(arrow.curve[point]));
    constexpr double labelRoom = 150;
    if (!path.controlPointRect().adjusted(-labelRoom, -10, labelRoom, 10).intersects(visible))
        return;
    painter.strokePath(path, QPen(colour, width));
    QPainterPath head(pointAt(arrow.tip));
    for (const Spot& corner : headOf(arrow))
        head.lineTo(pointAt(corner));
    painter.fillPath(head, colour);
    painter.setPen(colour);
    if (painter.transform().m11() >= readableZoom)
        painter.drawText(QRectF(pointAt(arrow.labelCentre) + QPointF(2, 0), QSizeF()),
                         Qt::AlignCenter | Qt::TextDontClip, qtText(arrow.label));
}

} // namespace

QRectF areaOf(const Picture::Node& node) {
    return {node.corner.x, node.corner.y, node.width, node.height};
}

QRectF signOf(const Picture::Node& node) {
    constexpr double side = 18;
    return {node.corner.x + node.width - side, node.corner.y + 1, side, side};
}

void paintPicture(QPainter& painter, const Picture& picture, const QPalette& palette, const QRectF& visible,
                  const PictureMarks& marks) {
    painter.setRenderHint(QPainter::Antialiasing);
    for (int place = 0; place < std::ssize(picture.nodes); ++place) {
        if (areaOf(picture.nodes[place]).adjusted(-5, -5, 5, 5).intersects(visible))
            paintNode(painter, picture, place, palette, marks);
    }
    painter.setFont(pictureFont(Picture::detailSize));
    for (std::size_t place = 0; place < picture.arrows.size(); ++place) {
        const Graph::Edge& edge = picture.graph.edges[place];
        const bool isMarked = edge.from == marks.selected || edge.to == marks.selected;
        if (!picture.arrows[place].curve.empty())
            paintArrow(painter, picture.arrows[place], isMarked ? palette.color(QPalette::Link) : mutedText(palette),
                       isMarked ? 2 : 1, visible);
    }
    for (const Picture::Node& node : picture.nodes) {
        if (node.look == NodeLook::Frame && painter.transform().m11() >= readableZoom &&
            areaOf(node).intersects(visible))
            paintFrameTitle(painter, node, palette);
    }
}

std::string picturePng(const Picture& picture, const QPalette& palette, const QString& caption) {
    constexpr double captionHeight = 40;
    constexpr double longestSide = 30'000; // QPainter draws no further
    constexpr double mostPixels = 100e6;
    const QString lines = caption + '\n' + qtText(picture.legend);
    const QSizeF size(
        std::max(picture.width, QFontMetricsF(pictureFont(Picture::detailSize)).size(0, lines).width() + 20),
        picture.height + captionHeight);
    const double scale = std::min({2.0, longestSide / size.width(), longestSide / size.height(),
                                   std::sqrt(mostPixels / (size.width() * size.height()))});
    if (constexpr double readable = 0.6; scale < readable)
        throw Error("This graph is too large for a PNG that could be read. Close some boxes, or export it as SVG.");
    QImage image((size * scale).toSize(), QImage::Format_RGB32);
    image.fill(palette.color(QPalette::Base));
    QPainter painter(&image);
    painter.scale(scale, scale);
    painter.setFont(pictureFont(Picture::detailSize));
    painter.setPen(palette.color(QPalette::Text));
    painter.drawText(QRectF(10, 6, size.width(), captionHeight), lines);
    painter.translate((size.width() - picture.width) / 2, captionHeight);
    paintPicture(painter, picture, palette, {0, 0, picture.width, picture.height}, {});
    painter.end();
    QBuffer buffer;
    if (!image.save(&buffer, "PNG"))
        throw Error("The graph could not be drawn for export.");
    return buffer.data().toStdString();
}

} // namespace layerscope
