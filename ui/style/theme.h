// Light and dark palettes, the colours of charts, and the application's icon.
#pragma once

#include "core/model/run.h"
#include "core/report/charts/colour.h"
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

/// `text` stands in for a colour that depends on the theme.
QColor qtColour(const Colour& colour, const QColor& text = {});
Colour colourOf(const Entry& entry);

// The colours of charts, for other widgets.

QColor familyColour(Family family);
QColor runColour(const Entry& entry);
QColor changeColour(bool grown);
QColor memoryPartColour(std::size_t part);

/// A small square, to stand beside a run's name.
QIcon swatch(const QColor& colour);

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
