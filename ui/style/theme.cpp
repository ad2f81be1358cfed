#include "ui/style/theme.h"

#include "core/workspace/preferences/preferences.h"

#include <QApplication>
#include <QPainter>
#include <QStyle>

#include <array>

namespace layerscope {
namespace {

QPalette makePalette(const QColor& window, const QColor& base, const QColor& text, const QColor& accent) {
    QPalette palette(window, window);
    const QColor faded = blend(text, window, 0.55F);
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
        palette.setColor(role, text);
        palette.setColor(QPalette::Disabled, role, faded);
    }
    palette.setColor(QPalette::Base, base);
    palette.setColor(QPalette::AlternateBase, blend(base, text, 0.03F));
    palette.setColor(QPalette::ToolTipBase, base);
    palette.setColor(QPalette::PlaceholderText, blend(text, base, 0.38F));
    palette.setColor(QPalette::Highlight, accent);
    palette.setColor(QPalette::HighlightedText, Qt::white);
    palette.setColor(QPalette::Link, blend(accent, text, 0.3F));
    return palette;
}

} // namespace

Theme chosenTheme() {
    return valueNamed<Theme>(preferences::theme.get().toStdString()).value_or(Theme::System);
}

void applyTheme(Theme theme) {
    static const QPalette system = QApplication::palette();
    static const QString systemStyle = QApplication::style()->name();
    // Only Fusion is sure to follow a palette.
    if (const QString style = theme == Theme::System ? systemStyle : "fusion"; style != QApplication::style()->name())
        QApplication::setStyle(style);
    if (theme == Theme::System)
        QApplication::setPalette(system);
    else if (theme == Theme::Light)
        QApplication::setPalette(makePalette(0xF3F4F6, 0xFFFFFF, 0x1C2024, 0x1F6FB8));
    else
        QApplication::setPalette(makePalette(0x2B2E33, 0x1E2024, 0xE4E6E9, 0x2F6FAD));
}

QColor qtColour(const Colour& colour, const QColor& text) {
    QColor made = colour.rgb ? QColor(*colour.rgb) : text;
    made.setAlphaF(static_cast<float>(colour.opacity));
    return made;
}

Colour colourOf(const Entry& entry) {
    return Colour::ofSeries(entry.colour.value_or(0));
}

QColor familyColour(Family family) {
    return qtColour(Colour::ofFamily(family));
}

QColor runColour(const Entry& entry) {
    return qtColour(colourOf(entry));
}

QColor changeColour(bool grown) {
    return qtColour(Colour::ofChange(grown));
}

QColor memoryPartColour(std::size_t part) {
    return qtColour(Colour::ofMemoryPart(part));
}

QIcon swatch(const QColor& colour) {
    QPixmap pixmap(11, 11);
    pixmap.fill(colour);
    return pixmap;
}

QColor blend(const QColor& from, const QColor& to, float share) {
    const auto mix = [share](float a, float b) { return a + (b - a) * share; };
    return QColor::fromRgbF(mix(from.redF(), to.redF()), mix(from.greenF(), to.greenF()),
                            mix(from.blueF(), to.blueF()));
}

QColor mutedText(const QPalette& palette) {
    return blend(palette.color(QPalette::Text), palette.color(QPalette::Base), 0.38F);
}

QFont scaledFont(QFont font, double factor, QFont::Weight weight) {
    font.setPointSizeF(QFontInfo(font).pointSizeF() * factor);
    font.setWeight(weight);
    return font;
}

QIcon applicationIcon() {
    struct Block {
        QRectF place;
        Family family;
    };
    const std::array<Block, 6> icicle{{{{8, 14, 112, 30}, Family::Pooling},
                                       {{8, 49, 68, 30}, Family::Convolution},
                                       {{81, 49, 39, 30}, Family::MatrixProduct},
                                       {{8, 84, 26, 30}, Family::Normalisation},
                                       {{39, 84, 37, 30}, Family::Convolution},
                                       {{81, 84, 22, 30}, Family::Attention}}};
    QPixmap pixmap(256, 256);
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.scale(2, 2);
    painter.setPen(Qt::NoPen);
    for (const auto& [place, family] : icicle) {
        painter.setBrush(familyColour(family));
        painter.drawRoundedRect(place, 5, 5);
    }
    painter.end();
    return pixmap;
}

QIcon runIcon() {
    QPixmap pixmap(64, 64);
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(familyColour(Family::Normalisation));
    painter.drawPolygon(QPolygon{{12, 6}, {58, 32}, {12, 58}});
    painter.end();
    return pixmap;
}

} // namespace layerscope
