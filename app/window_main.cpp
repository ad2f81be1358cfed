#include "app/start/own_qt_plugins.h"
#include "app/start/version.h"
#include "core/base/error.h"
#include "core/jobs/hosts/ssh_command.h"
#include "core/platform/child_process.h"
#include "core/platform/signals.h"
#include "ui/dialogs/prompt_dialog.h"
#include "ui/shell/main_window.h"
#include "ui/style/theme.h"

#include <QApplication>
#include <QCommandLineParser>
#include <QScreen>
#include <QSocketNotifier>

#include <iostream>

namespace {

bool hasDisplay() {
    return !qEnvironmentVariableIsEmpty("DISPLAY") || !qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") ||
           !qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM");
}

/// ssh starts this program with its question as the one argument, and reads the answer from standard output.
int answerPrompt(const QString& question) {
    layerscope::becomeChild(); // so that the dialog goes when ssh does
    layerscope::applyTheme(layerscope::chosenTheme());
    layerscope::PromptDialog dialog(qEnvironmentVariable(layerscope::promptVariable), question,
                                    qEnvironmentVariable("SSH_ASKPASS_PROMPT"));
    if (dialog.exec() != QDialog::Accepted)
        return 1;
    layerscope::writeToParent(dialog.answer().toStdString() + '\n');
    return 0;
}

int runWindow(const QStringList& libraries, const QStringList& files) {
    layerscope::MainWindow window(libraries);
    // So that a logout or a kill keeps what training has finished, as closing the window does.
    const QSocketNotifier stopSignals(layerscope::catchStopSignals(), QSocketNotifier::Read);
    QObject::connect(&stopSignals, &QSocketNotifier::activated, &window, [&window] {
        window.close();
        QApplication::exit();
    });
    if (window.height() >= window.screen()->availableSize().height()) // its frame would push Stop off the screen
        window.showMaximized();
    else
        window.show();
    window.openFiles(files);
    return QApplication::exec();
}

} // namespace

int main(int argc, char** argv) {
    // Qt would abort without a display, before even --help could answer.
    const bool displayed = hasDisplay();
    if (!displayed)
        qputenv("QT_QPA_PLATFORM", "offscreen");
    const bool isPrompt = qEnvironmentVariableIsSet(layerscope::promptVariable) && argc == 2;
    const QString question = isPrompt ? QString::fromLocal8Bit(argv[1]) : QString();
    argc = isPrompt ? 1 : argc; // a host chooses that text, and Qt must not take it for an option
    const layerscope::OwnQtPlugins plugins;
    const QApplication application(argc, argv);
    plugins.restoreEnvironment();
    QApplication::setOrganizationName("layerscope");
    QApplication::setApplicationName("layerscope");
    QApplication::setApplicationDisplayName("Layerscope");
    QApplication::setApplicationVersion(layerscope::version());
    QApplication::setDesktopFileName("org.layerscope.Layerscope");
    QApplication::setWindowIcon(layerscope::applicationIcon());

    if (isPrompt)
        return displayed ? answerPrompt(question) : 1;
    layerscope::setPromptProgram(QApplication::applicationFilePath());

    QCommandLineParser parser;
    parser.setApplicationDescription("Shows what each layer of a PyTorch model costs.");
    parser.addHelpOption();
    parser.addVersionOption();
    parser.addOption({"load-library", "Load custom operators or a device before running a model.", "FILE.so"});
    parser.addPositionalArgument(
        "files", "Model files or folders, training logs, or saved runs; HOST:PATH for one on a host.", "[FILE...]");
    if (!parser.parse(QApplication::arguments())) {
        std::cerr << parser.errorText().toStdString() << " See --help.\n";
        return 2;
    }
    parser.process(application);
    if (!displayed) {
        std::cerr << "There is no display to open the window on. layerscope-cli gives the same figures without one.\n";
        return 1;
    }

    try {
        return runWindow(parser.values("load-library"), parser.positionalArguments());
    } catch (const layerscope::Error& error) { // such as a missing file of the installation
        std::cerr << error.what() << '\n';
        return 1;
    }
}
