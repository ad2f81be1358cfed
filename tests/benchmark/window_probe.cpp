// Measures how soon the window is painted, and the longest stall of its thread while it opens, filters and scrolls.
// Usage: window_probe START_NANOSECONDS [FILE...], where the start is on the monotonic clock. Prints JSON.
#include "ui/shell/main_window.h"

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

/// The longest stretch without a return to the event loop, from the start of `action` until the window is idle.
double longestStall(const layerscope::MainWindow& window, const std::function<void()>& action) {
    double longest = 0;
    auto last = Clock::now();
    action();
    for (int idleRounds = 0; idleRounds < 20; idleRounds = window.workspace().busy() ? 0 : idleRounds + 1) {
        QApplication::processEvents();
        longest = std::max(longest, millisecondsSince(last));
        QThread::msleep(2);
        last = Clock::now();
    }
    return longest;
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
    for (const QString& file : arguments.mid(2)) {
        loading = std::max(loading, longestStall(window, [&] { window.openFiles({file}); }));
        for (const char* typed : {"l", "layer", "layer7", ""}) {
            browsing = std::max(browsing,
                                longestStall(window, [&] { window.findChild<QLineEdit*>("filter")->setText(typed); }));
            browsing = std::max(browsing,
                                longestStall(window, [&] { window.findChild<QTreeView*>("rows")->scrollToBottom(); }));
        }
    }
    std::cout << QJsonDocument({{"painted_ms", painted}, {"loading_ms", loading}, {"browsing_ms", browsing}})
                     .toJson()
                     .toStdString();
}
