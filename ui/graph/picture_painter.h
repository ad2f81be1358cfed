// Paints a graph that has been laid out, in the window or for a PNG.
#pragma once

#include "core/report/graph/picture.h"

#include <QPalette>
#include <QRectF>

class QPainter;

namespace layerscope {

struct PictureMarks {
    /// A place among the nodes, or -1.
    int selected = -1;
    /// The nodes that the search has found.
    std::set<int> found;
    /// Whether to draw the signs that open and close a box.
    bool hasSigns = false;
};

QRectF areaOf(const Picture::Node& node);
/// Where its sign is.
QRectF signOf(const Picture::Node& node);

/// Only what touches `visible`.
void paintPicture(QPainter& painter, const Picture& picture, const QPalette& palette, const QRectF& visible,
                  const PictureMarks& marks);

/// Throws Error.
std::string picturePng(const Picture& picture, const QPalette& palette, const QString& caption);

} // namespace layerscope
