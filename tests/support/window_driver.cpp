#include "tests/support/window_driver.h"

#include "core/report/tables/columns.h"
#include "ui/shell/run_delegate.h"

#include <QAbstractSpinBox>
#include <QApplication>
#include <QComboBox>
#include <QDropEvent>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QMenu>
#include <QMimeData>
#include <QScrollArea>
#include <QSettings>
#include <QSignalSpy>
#include <QTabBar>
#include <QTabWidget>
#include <QToolBar>
#include <QToolButton>
#include <QTreeView>

namespace layerscope::test {
namespace {

constexpr int timeoutMilliseconds = 120'000;

} // namespace

WindowDriver::WindowDriver(const QStringList& libraries) : m_window(libraries) {
    m_window.resize(1280, 720);
    m_window.show();
    if (!QTest::qWaitForWindowActive(&m_window))
        qFatal("The window did not open");
}

QTreeView* WindowDriver::rows() const {
    return find<QTreeView>("rows");
}

void WindowDriver::drop(const QStringList& paths) {
    QMimeData data;
    QList<QUrl> urls;
    for (const QString& path : paths)
        urls << QUrl::fromLocalFile(path);
    data.setUrls(urls);
    // Sent to the top-level window, so that Qt itself finds the widget that takes it.
    const QPoint place = m_window.rect().center();
    QDragEnterEvent enter(place, Qt::CopyAction | Qt::MoveAction, &data, Qt::LeftButton, {});
    QApplication::sendEvent(m_window.windowHandle(), &enter);
    QDropEvent drop(place, Qt::CopyAction | Qt::MoveAction, &data, Qt::LeftButton, {});
    QApplication::sendEvent(m_window.windowHandle(), &drop);
}

bool WindowDriver::settle() const {
    return QTest::qWaitFor([this] { return !m_window.workspace().busy(); }, timeoutMilliseconds);
}

bool WindowDriver::dropAndSettle(const QString& path) {
    drop({path});
    return settle();
}

void WindowDriver::click(const QString& name) const {
    QWidget* button = m_window.findChild<QAbstractButton*>(name);
    if (button && !button->isVisible() && name.startsWith("remedy ")) {
        click("moreNotices");
        button = m_window.findChild<QAbstractButton*>(name);
    }
    QTest::mouseClick(button ? button : m_window.findChild<QToolBar*>()->widgetForAction(find<QAction>(name)),
                      Qt::LeftButton);
}

void WindowDriver::press(Qt::Key key, Qt::KeyboardModifiers modifiers) {
    QTest::keyClick(m_window.focusWidget() ? m_window.focusWidget() : &m_window, key, modifiers);
}

void WindowDriver::type(const QString& field, const QString& text) const {
    auto* edit = find<QLineEdit>(field);
    reveal(edit);
    edit->setFocus();
    edit->selectAll();
    QTest::keyClick(edit, Qt::Key_Backspace);
    QTest::keyClicks(edit, text);
}

void WindowDriver::choose(const QString& comboBox, const QString& text) const {
    auto* box = find<QComboBox>(comboBox);
    reveal(box);
    const auto place = [&] {
        return box->findText(text, box->findText(text) < 0 ? Qt::MatchContains : Qt::MatchExactly);
    };
    if (!QTest::qWaitFor([&] { return place() >= 0; }, timeoutMilliseconds))
        qFatal("'%s' never offered '%s'", qPrintable(comboBox), qPrintable(text));
    // The list closes if the window is activated meanwhile, as it may be some time after a dialog has gone.
    const QSignalSpy chosen(box, &QComboBox::activated);
    for (int attempt = 0; attempt < 4 && chosen.isEmpty(); ++attempt) {
        if (!box->view()->isVisible())
            QTest::mouseClick(box, Qt::LeftButton, {}, {box->width() - 6, box->height() / 2}); // on its arrow
        QTest::qWait(QApplication::doubleClickInterval() + 50); // the list ignores a click that comes sooner
        box->view()->scrollTo(box->model()->index(place(), 0));
        QTest::mouseClick(box->view()->viewport(), Qt::LeftButton, {},
                          box->view()->visualRect(box->model()->index(place(), 0)).topLeft() + QPoint(8, 8));
    }
    box->hidePopup();
}

void WindowDriver::reveal(QWidget* field) const {
    auto* pane = find<QScrollArea>("settingsPane");
    if (!pane->isAncestorOf(field))
        return;
    if (!pane->isVisible())
        click("settings");
    QApplication::processEvents();
    if (!field->isVisible())
        qFatal("The settings do not offer '%s'", qPrintable(field->objectName()));
    pane->ensureWidgetVisible(field);
}

void WindowDriver::chooseCard(const QString& text) {
    choose("device", "Another Card");
    type("cardName", text);
    QTest::keyClick(find<QLineEdit>("cardName"), Qt::Key_Return);
    returnFromDialog();
}

void WindowDriver::chooseInMenu(const QString& chart, const QString& item) const {
    click(chart + "Menu");
    auto* menu = qobject_cast<QMenu*>(QApplication::activePopupWidget());
    QTest::mouseClick(menu, Qt::LeftButton, {}, menu->actionGeometry(find<QAction>(chart + item)).center());
}

void WindowDriver::clickRun(int row, bool onItsTick) const {
    auto* runs = find<QListWidget>("runs");
    runs->scrollToItem(runs->item(row));
    QRect place = runs->visualItemRect(runs->item(row));
    if (!runs->item(row)->data(RunDelegate::HeadingRole).toString().isEmpty())
        place.adjust(0, runs->fontMetrics().lineSpacing() + 6, 0, 0);
    QTest::mouseClick(runs->viewport(), Qt::LeftButton, {},
                      onItsTick ? QPoint(place.left() + 9, place.center().y()) : place.center());
}

QString WindowDriver::page() const {
    const auto* tabs = find<QTabWidget>("pages");
    return tabs->tabText(tabs->currentIndex()).remove('&');
}

QString WindowDriver::findings() const {
    QStringList texts;
    for (const QLabel* label : find<QWidget>("findings")->findChildren<QLabel*>()) {
        if (label->isVisible())
            texts << label->text().remove(u'\u200b');
    }
    return texts.join('\n');
}

void WindowDriver::returnFromDialog() {
    QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    m_window.activateWindow();
    QVERIFY(QTest::qWaitForWindowActive(&m_window));
}

void WindowDriver::showTab(const QString& text, const QString& tabs) const {
    // A question waits until it is known whether there is a GPU, and settle() would not see that.
    QVERIFY(QTest::qWaitFor([this] { return !m_window.workspace().devices().devices.empty(); }, timeoutMilliseconds));
    QApplication::processEvents(); // so that the tabs are in their places
    QTabBar* bar = find<QTabWidget>(tabs)->tabBar();
    for (int tab = 0; tab < bar->count(); ++tab) {
        if (bar->isTabVisible(tab) && bar->tabText(tab).remove('&') == text)
            QTest::mouseClick(bar, Qt::LeftButton, {}, bar->tabRect(tab).center());
    }
}

void WindowDriver::setNumber(const QString& spinBox, double value) const {
    auto* box = find<QAbstractSpinBox>(spinBox);
    reveal(box);
    box->selectAll();
    QTest::keyClicks(box, QString::number(value));
}

void WindowDriver::answerFileDialog(const QString& path) {
    auto* name = find<QLineEdit>("fileNameEdit");
    name->setText(path);
    QTest::keyClick(name, Qt::Key_Return);
    if (!QTest::qWaitFor([this] { return m_window.findChild<QFileDialog*>() == nullptr; }))
        qFatal("The file dialog did not close");
    m_window.activateWindow();
    if (!QTest::qWaitForWindowActive(&m_window))
        qFatal("The window did not get the keyboard back");
}

QString WindowDriver::headline(const QString& label) const {
    return find<QLabel>("headline " + label)->text();
}

QString WindowDriver::notices(const QString& kind) const {
    QApplication::processEvents();
    QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    QStringList texts;
    for (const QLabel* label : m_window.findChildren<QLabel*>(kind))
        texts << label->text();
    return texts.join('\n');
}

QStringList WindowDriver::rowNames() const {
    QStringList names;
    for (QModelIndex row = rows()->model()->index(0, 0); row.isValid(); row = rows()->indexBelow(row))
        names << row.data().toString();
    return names;
}

QModelIndex WindowDriver::cell(const QString& rowName, std::string_view columnKey) const {
    QModelIndex row = rows()->model()->index(0, 0);
    while (row.isValid() && row.data() != rowName)
        row = rows()->indexBelow(row);
    return row.siblingAtColumn(columnIndex(columnKey));
}

} // namespace layerscope::test
