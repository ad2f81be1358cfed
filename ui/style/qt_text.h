// Brings text from core, which may come from a model file, into Qt without its ever becoming markup.
#pragma once

#include <QString>

#include <string_view>

class QLabel;
class QWidget;

namespace layerscope {

QString qtText(std::string_view text);
/// For a place that takes HTML.
QString htmlText(std::string_view text);
/// Qt renders a tooltip as HTML whenever it looks like HTML, so this makes it HTML for certain. "" stays "".
QString toolTipText(const QString& text);
/// For a menu item or a button, where "&" would mark a shortcut.
QString mnemonicFree(QString text);
/// A label that shows any text as it is.
QLabel* plainLabel(const QString& text = {}, QWidget* parent = nullptr);

} // namespace layerscope
