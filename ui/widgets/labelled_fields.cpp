#include "ui/widgets/labelled_fields.h"

#include <QAction>
#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QTabBar>
#include <QTabWidget>
#include <QToolButton>

namespace layerscope {

void addField(QBoxLayout& layout, const QString& label, QWidget* field, const QString& name) {
    auto* caption = new QLabel(label);
    caption->setBuddy(field);
    field->setObjectName(name);
    caption->setContentsMargins(layout.count() > 0 ? 4 : 0, 0, 0, 0);
    layout.addWidget(caption);
    layout.addWidget(field);
}

QTabWidget* plainTabs(const char* name) {
    auto* tabs = new QTabWidget;
    tabs->setObjectName(name);
    tabs->setDocumentMode(true);
    tabs->setUsesScrollButtons(false); // Qt would scroll the first tab away when the last one appears
    return tabs;
}

void showTabs(QTabWidget& tabs, const QList<bool>& shown) {
    for (const bool showing : {true, false}) { // in this order, so that there is always one to go to
        for (int tab = 0; tab < tabs.count(); ++tab) {
            if (shown.at(tab) != showing || tabs.isTabVisible(tab) == showing)
                continue;
            const int current = tabs.currentIndex();
            tabs.setTabVisible(tab, showing);
            tabs.setTabText(tab, tabs.tabText(tab)); // only this makes Qt lay the bar out again
            tabs.setCurrentIndex(shown.at(current) ? current : static_cast<int>(shown.indexOf(true)));
        }
    }
    tabs.tabBar()->setVisible(shown.count(true) > 1);
}

QComboBox* narrowComboBox(int characters) {
    auto* box = new QComboBox;
    box->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    box->setMinimumContentsLength(characters);
    return box;
}

QToolButton* actionButton(QAction* action) {
    auto* button = new QToolButton;
    button->setObjectName(action->objectName() + "Button");
    button->setDefaultAction(action);
    button->setToolButtonStyle(action->icon().isNull() ? Qt::ToolButtonTextOnly : Qt::ToolButtonTextBesideIcon);
    return button;
}

QLineEdit* filterField(const char* name, const QString& placeholder) {
    auto* field = new QLineEdit;
    field->setObjectName(name);
    field->setPlaceholderText(placeholder);
    field->setClearButtonEnabled(true);
    field->setAcceptDrops(false); // a file dropped here is for the window
    return field;
}

QAction* namedAction(const char* name, const QString& text, QWidget* parent) {
    auto* action = new QAction(text, parent);
    action->setObjectName(name);
    return action;
}

} // namespace layerscope
