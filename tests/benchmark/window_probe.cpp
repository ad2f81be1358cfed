// Measures how soon the window is painted, and the longest stall of its thread while it opens, filters and scrolls.
// Usage: window_probe START_NANOSECONDS [FILE...], where the start is on the monotonic clock. Prints JSON.
// With PROBE_GRAPH set, it works the graph too.
#include "ui/graph/graph_panel.h"
#include "ui/graph/graph_view.h"
#include "ui/pages/timeline/timeline_page.h"
#include "ui/pages/timeline/timeline_view.h"
#include "ui/shell/main_window.h"

#include <QTest>
#include <QtWidgets>

#include <iostream>

namespace {

using Clock = std::chrono::steady_clock;

double millisecondsSince(Clock::time_point start) {
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

struct PaintWatch : QObject {
    bool painted = false;

    bool eventFilter(QObject* /*watched*/, QEvent* event) override {
        painted |= event->type() == QEvent::Paint;
        return false;
    }
};

/// The longest stretch without a return to the event loop, from the start of `action` until the window is idle and
/// `isDone`, if there is one, holds.
double longestStall(const layerscope::MainWindow& window, const std::function<void()>& action,
                    const std::function<bool()>& isDone = {}) {
    double longest = 0;
    auto last = Clock::now();
    action();
    for (int idleRounds = 0; idleRounds < 20;
         idleRounds = window.workspace().busy() || (isDone && !isDone()) ? 0 : idleRounds + 1) {
        QApplication::processEvents();
        longest = std::max(longest, millisecondsSince(last));
        QThread::msleep(2);
        last = Clock::now();
    }
    return longest;
}

/// Shows the timeline, zooms all the way in, searches for something and for nothing, and drags a range.
double longestStallInTimeline(layerscope::MainWindow& window) {
    using namespace layerscope;
    auto* page = window.findChild<TimelinePage*>();
    auto* view = window.findChild<TimelineView*>();
    double longest = longestStall(
        window, [&] { window.findChild<QTabWidget*>("pages")->setCurrentWidget(page); },
        [&] { return page->scene() != nullptr; });
    const auto press = [&](QWidget* widget, Qt::Key key) {
        longest = std::max(longest, longestStall(window, [&] { QTest::keyClick(widget, key); }));
    };
    for (const char* typed : {"sgemm", "nowhere", ""}) {
        longest = std::max(longest, longestStall(window, [&] { page->filter()->setText(typed); }));
        press(page->filter(), Qt::Key_Return);
    }
    for (int step = 0; step < 45; ++step) {
        press(view, Qt::Key_Plus);
        press(view, Qt::Key_Right);
    }
    const auto drag = [&] { emit view->rangeDragged({0, page->scene()->timeline->duration / 2}); };
    return std::max(longest, longestStall(window, drag,
                                          [&] { return window.workspace().library().current()->excerpt != nullptr; }));
}

/// Visits every page that a recorded script has, and charts it by step.
double longestStallInScript(layerscope::MainWindow& window) {
    auto* tabs = window.findChild<QTabWidget*>("pages");
    double longest =
        longestStall(window, [&] { QTest::keyClick(window.findChild<QWidget*>("chartedBy"), Qt::Key_Down); });
    for (int tab = 0; tab < tabs->count(); ++tab) {
        if (tabs->isTabVisible(tab))
            longest = std::max(longest, longestStall(window, [&] { tabs->setCurrentIndex(tab); }));
    }
    return longest;
}

/// The time from the click until the graph is painted, and the longest stall while boxes open, and it zooms and
/// scrolls.
std::pair<double, double> timesOfGraph(layerscope::MainWindow& window) {
    using namespace layerscope;
    const auto* panel = window.findChild<GraphPanel*>();
    auto* view = window.findChild<GraphView*>();
    const auto start = Clock::now();
    std::optional<double> appeared;
    const auto isLaidOut = [&] {
        if (!appeared && view->picture()) {
            view->viewport()->repaint();
            appeared = millisecondsSince(start);
        }
        return !panel->isBusy();
    };
    double longest = 0;
    const auto act = [&](const std::function<void()>& action) {
        longest = std::max(longest, longestStall(window, action, isLaidOut));
    };
    for (const char* button :
         {"Graph", "graphDeeperButton", "graphFitButton", "graphZoomInButton", "graphShallowerButton"})
        act([&] { window.findChild<QAbstractButton*>(button)->click(); });
    auto* search = window.findChild<QLineEdit*>("filter");
    act([&] { search->setText("9"); });
    for (int round = 0; round < 3; ++round)
        act([&] { QTest::keyClick(search, Qt::Key_Return); });
    for (const Qt::Key key : {Qt::Key_End, Qt::Key_Up, Qt::Key_Right, Qt::Key_U, Qt::Key_0, Qt::Key_Left, Qt::Key_Home})
        act([&] { QTest::keyClick(view, key); });
    if (!appeared || !view->picture())
        qFatal("No graph: %s", qPrintable(view->message()));
    act([&] { window.findChild<QAbstractButton*>("Tree")->click(); });
    return {appeared.value_or(0), longest};
}

} // namespace

int main(int argc, char** argv) {
    QApplication application(argc, argv);
    const QStringList arguments = QApplication::arguments();
    layerscope::MainWindow window;
    PaintWatch watch;
    window.installEventFilter(&watch);
    window.show();
    while (!watch.painted)
        QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    const double painted =
        millisecondsSince(Clock::time_point(std::chrono::nanoseconds(arguments.value(1).toLongLong())));

    double loading = 0;
    double browsing = 0;
    double timeline = 0;
    std::pair<double, double> graph;
    for (const QString& file : arguments.mid(2)) {
        loading = std::max(loading, longestStall(window, [&] { window.openFiles({file}); }));
        if (window.workspace().library().current()->run->trace)
            timeline = std::max(timeline, longestStallInTimeline(window));
        if (window.workspace().library().current()->run->script)
            browsing = std::max(browsing, longestStallInScript(window));
        if (qEnvironmentVariableIsSet("PROBE_GRAPH"))
            graph = timesOfGraph(window);
        for (const char* typed : {"l", "layer", "layer7", ""}) {
            browsing = std::max(browsing,
                                longestStall(window, [&] { window.findChild<QLineEdit*>("filter")->setText(typed); }));
            browsing = std::max(browsing,
                                longestStall(window, [&] { window.findChild<QTreeView*>("rows")->scrollToBottom(); }));
        }
    }
    std::cout << QJsonDocument({{"painted_ms", painted},
                                {"loading_ms", loading},
                                {"browsing_ms", browsing},
                                {"timeline_ms", timeline},
                                {"graph_appeared_ms", graph.first},
                                {"graph_ms", graph.second}})
                     .toJson()
                     .toStdString();
}
