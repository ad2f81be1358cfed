// Works the real window as a user does: by dropping, clicking and typing, and by reading what it shows.
#pragma once

#include "tests/support/fresh_preferences.h"
#include "tests/support/profiling.h"
#include "ui/shell/main_window.h"

class QTreeView;

namespace layerscope::test {

class WindowDriver {
public:
    explicit WindowDriver(const QStringList& libraries = {});

    template <typename Widget>
    Widget* find(const QString& name) const {
        auto* found = m_window.findChild<Widget*>(name);
        if (!found)
            qFatal("The window has no '%s'", qPrintable(name));
        return found;
    }
    MainWindow& window() { return m_window; }
    QTreeView* rows() const;

    void drop(const QStringList& paths);
    /// False if the window is still busy after two minutes.
    bool settle() const;
    bool dropAndSettle(const QString& path);
    /// A button by its object name, or a toolbar's by its action's.
    void click(const QString& name) const;
    void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {});
    /// Replaces the text of a field.
    void type(const QString& field, const QString& text) const;
    /// Opens the list and clicks the item that contains `text`, waiting for there to be one.
    void choose(const QString& comboBox, const QString& text) const;
    /// Searches for it under Device.
    void chooseCard(const QString& text);
    /// Opens the chart's menu, and clicks the item whose object name is the chart's and then this.
    void chooseInMenu(const QString& chart, const QString& item) const;
    void clickRun(int row, bool onItsTick = false) const;
    /// Makes the window active again, as a desktop would once a dialog has closed.
    void returnFromDialog();
    /// Clicks the tab with this text.
    void showTab(const QString& text, const QString& tabs = "pages") const;
    /// Types it into a spin box.
    void setNumber(const QString& spinBox, double value) const;
    /// Types into the open file dialog and presses Enter.
    void answerFileDialog(const QString& path);

    /// The text of the tab.
    QString page() const;
    /// All that the findings on show say. They come a moment after their run.
    QString findings() const;
    QString headline(const QString& label) const;
    /// The notices of one kind, such as "error", that the line shows once it is opened.
    QString notices(const QString& kind) const;
    /// The names in the tree's rows, as far as it is expanded.
    QStringList rowNames() const;
    /// Invalid if no visible row has this name.
    QModelIndex cell(const QString& rowName, std::string_view columnKey) const;

private:
    /// Opens the settings, if that is where the field is.
    void reveal(QWidget* field) const;

    MainWindow m_window;
};

} // namespace layerscope::test
