#include "ui/style/qt_text.h"

#include <QLabel>

namespace layerscope {

QString qtText(std::string_view text) {
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

QString htmlText(std::string_view text) {
    return qtText(text).toHtmlEscaped();
}

QString toolTipText(const QString& text) {
    constexpr qsizetype longestUnwrapped = 100;
    if (text.isEmpty())
        return {};
    return QString("<p style='white-space:%1'>%2</p>")
        .arg(text.size() > longestUnwrapped ? "pre-wrap" : "pre", text.toHtmlEscaped());
}

QString mnemonicFree(QString text) {
    return text.replace("&", "&&");
}

QLabel* plainLabel(const QString& text, QWidget* parent) {
    auto* label = new QLabel(parent);
    label->setTextFormat(Qt::PlainText);
    label->setText(text);
    return label;
}

} // namespace layerscope
