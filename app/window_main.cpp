#include "core/platform/signals.h"
#include "ui/shell/main_window.h"
#include "ui/style/theme.h"

#include <QApplication>
#include <QCommandLineParser>
#include <QSocketNotifier>

#include <iostream>

namespace {

bool hasDisplay() {
    return !qEnvironmentVariableIsEmpty("DISPLAY") || !qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") ||
           !qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM");
}

} // namespace

int main(int argc, char** argv) {
    // Qt would abort without a display, before even --help could answer.
    const bool displayed = hasDisplay();
    if (!displayed)
        qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application(argc, argv);
    QApplication::setOrganizationName("layerscope");
    QApplication::setApplicationName("layerscope");
    QApplication::setApplicationDisplayName("Layerscope");
    QApplication::setApplicationVersion(LAYERSCOPE_VERSION);
    QApplication::setDesktopFileName("org.layerscope.Layerscope");
    QApplication::setWindowIcon(layerscope::applicationIcon());

    QCommandLineParser parser;
    parser.setApplicationDescription("Shows what each layer of a PyTorch model costs.");
    parser.addHelpOption();
    parser.addVersionOption();
    parser.addOption({"load-library", "Load custom operators or a device before running a model.", "FILE.so"});
    parser.addPositionalArgument("files", "Model files or folders, training logs, or saved runs.", "[FILE...]");
    if (!parser.parse(QApplication::arguments())) {
        std::cerr << parser.errorText().toStdString() << " See --help.\n";
        return 2;
    }
    parser.process(application);
    if (!displayed) {
        std::cerr << "There is no display to open the window on. layerscope-cli gives the same figures without one.\n";
        return 1;
    }

    layerscope::MainWindow window(parser.values("load-library"));
    // So that a logout or a kill keeps what training has finished, as closing the window does.
    const QSocketNotifier stopSignals(layerscope::catchStopSignals(), QSocketNotifier::Read);
    QObject::connect(&stopSignals, &QSocketNotifier::activated, &window, [&window] {
        window.close();
        QApplication::exit();
    });
    window.show();
    window.openFiles(parser.positionalArguments());
    return QApplication::exec();
}
