#include "ui/style/theme.h"

#include "core/workspace/preferences/preferences.h"

#include <QApplication>
#include <QPainter>
#include <QStyle>

#include <array>
#include <cmath>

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

QColor familyColour(Family family) {
    constexpr std::array<QRgb, 8> colours{0x56B4E9, 0xE69F00, 0xCC79A7, 0xD55E00,
                                          0x009E73, 0x0072B2, 0xF0E442, 0x999999};
    return colours.at(static_cast<std::size_t>(family));
}

QColor runColour(const Entry& entry) {
    return seriesColour(entry.colour.value_or(0));
}

QIcon swatch(const QColor& colour) {
    QPixmap pixmap(11, 11);
    pixmap.fill(colour);
    return pixmap;
}

QColor changeColour(bool grown) {
    return grown ? 0xD55E00 : 0x009E73;
}

QColor memoryPartColour(std::size_t part) {
    constexpr std::array<QRgb, 5> colours{0x0072B2, 0x56B4E9, 0x009E73, 0xE69F00, 0xCC79A7};
    return colours.at(part);
}

QColor stepPartColour(std::size_t part) {
    constexpr std::array<QRgb, 5> colours{0xD55E00, 0x56B4E9, 0x0072B2, 0x009E73, 0xA0A0A0};
    return colours.at(part);
}

QColor seriesColour(std::size_t place) {
    constexpr auto first = std::to_array<QRgb>({0x1F83C6, 0xE69F00, 0x009E73, 0xCC79A7, 0xD55E00, 0x56B4E9, 0x8C8C8C,
                                                0x7B52AB, 0x9AA800, 0x8C564B, 0x00B7B0, 0xC2185B});
    if (place < first.size())
        return first.at(place);
    constexpr double goldenTurn = 0.381966; // each hue is far from the last few
    const auto hue = static_cast<float>(std::fmod(static_cast<double>(place) * goldenTurn, 1));
    return QColor::fromHslF(hue, 0.6F, place % 2 == 0 ? 0.38F : 0.6F);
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
