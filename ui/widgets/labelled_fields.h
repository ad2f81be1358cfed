// Lays out the controls of a page's bar.
#pragma once

#include <QList>
#include <QString>

class QBoxLayout;
class QComboBox;
class QAction;
class QLineEdit;
class QTabWidget;
class QToolButton;
class QWidget;

namespace layerscope {

/// Adds a label whose mnemonic leads to the field, and then the field, under this object name.
void addField(QBoxLayout& layout, const QString& label, QWidget* field, const QString& name);

QTabWidget* plainTabs(const char* name);
/// Hides the other tabs, and the bar itself if only one is left.
void showTabs(QTabWidget& tabs, const QList<bool>& shown);

/// With the action's text and icon, and its object name followed by "Button".
QToolButton* actionButton(QAction* action);

/// A list that is as wide as `characters`, however long its items are.
QComboBox* narrowComboBox(int characters);

QLineEdit* filterField(const char* name, const QString& placeholder);

QAction* namedAction(const char* name, const QString& text, QWidget* parent);

} // namespace layerscope
