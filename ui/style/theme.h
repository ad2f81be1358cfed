// Light and dark palettes, the colours of charts, and the application's icon.
#pragma once

#include "core/model/run.h"
#include "core/workspace/library/entry.h"

#include <QFont>
#include <QIcon>
#include <QPalette>

namespace layerscope {

enum class Theme { System, Light, Dark };

constexpr auto namesOf(Theme /*theme*/) {
    return std::to_array<EnumName>({{"system"}, {"light"}, {"dark"}});
}

/// The one in the preferences.
Theme chosenTheme();
void applyTheme(Theme theme);

/// From the Okabe-Ito set, which people with any common colour blindness can tell apart.
QColor familyColour(Family family);
/// The colours of runs. The first seven are from the same set.
QColor runColour(const Entry& entry);
/// A small square, to stand beside a run's name.
QIcon swatch(const QColor& colour);
/// Vermilion for a cost that has grown, and green for one that has shrunk.
QColor changeColour(bool grown);
/// By its place in memoryParts().
QColor memoryPartColour(std::size_t part);
/// By its place in stepParts.
QColor stepPartColour(std::size_t part);
/// For the lines of one run, such as its ranks.
QColor seriesColour(std::size_t place);

/// `share` of the way from `from` to `to`.
QColor blend(const QColor& from, const QColor& to, float share);
/// For secondary text.
QColor mutedText(const QPalette& palette);
/// `font` with its size multiplied.
QFont scaledFont(QFont font, double factor, QFont::Weight weight = QFont::Normal);

QIcon applicationIcon();
/// Drawn here because the style's standard icon is black, and vanishes in the dark theme.
QIcon runIcon();

} // namespace layerscope
