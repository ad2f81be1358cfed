#include "ui/shell/window_menus.h"

#include "core/report/tables/columns.h"
#include "core/workspace/preferences/host_list.h"
#include "core/workspace/preferences/preferences.h"
#include "core/workspace/settings/remembered.h"
#include "ui/dialogs/diagnostics_dialog.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QActionGroup>
#include <QApplication>
#include <QFileDialog>
#include <QMessageBox>

namespace layerscope {
namespace {

template <typename Value>
void addChoices(QMenu& menu, const std::vector<std::pair<QString, Value>>& choices, Value current,
                const std::function<void(Value)>& choose) {
    auto* group = new QActionGroup(&menu);
    for (const auto& [text, value] : choices) {
        QAction* action = menu.addAction(text, &menu, [choose, chosen = value] { choose(chosen); });
        action->setCheckable(true);
        action->setChecked(value == current);
        group->addAction(action);
    }
}

void chooseLibrary(QWidget* parent, const std::function<void()>& changed) {
    auto* dialog = new QFileDialog(parent, QMenu::tr("Load Operator Library"), {},
                                   QMenu::tr("Libraries and Python files (*.so *.so.* *.py);;All files (*)"));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setFileMode(QFileDialog::ExistingFile);
    QObject::connect(dialog, &QFileDialog::fileSelected, parent, [changed](const QString& path) {
        QStringList paths = rememberedList("load-library") << path;
        paths.removeDuplicates();
        rememberList("load-library", paths);
        changed();
    });
    dialog->open();
}

void showText(QWidget* parent, const QString& title, const QString& html) {
    auto* box = new QMessageBox(QMessageBox::NoIcon, title, html, QMessageBox::Close, parent);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->setTextFormat(Qt::RichText);
    box->open();
}

} // namespace

void addRecentFilesMenu(QMenu& menu, const std::function<void(const QString&)>& open) {
    QMenu* recent = menu.addMenu(QMenu::tr("Open &Recent"));
    recent->setObjectName("recentMenu");
    QObject::connect(recent, &QMenu::aboutToShow, recent, [recent, open] {
        recent->clear();
        const QStringList paths = preferences::recentFiles.get();
        for (const QString& path : paths)
            recent->addAction(mnemonicFree(path), recent, [open, path] { open(path); });
        recent->addSeparator();
        recent->addAction(QMenu::tr("Clear List"), recent, [] { preferences::recentFiles.set({}); })
            ->setEnabled(!paths.isEmpty());
    });
}

void addThemeMenu(QMenu& menu) {
    addChoices<Theme>(
        *menu.addMenu(QMenu::tr("&Theme")),
        {{QMenu::tr("&System"), Theme::System}, {QMenu::tr("&Light"), Theme::Light}, {QMenu::tr("&Dark"), Theme::Dark}},
        chosenTheme(), [](Theme theme) {
            preferences::theme.set(qtText(nameOf(theme)));
            applyTheme(theme);
        });
}

void addRunPreferences(QMenu& menu, const std::function<void()>& librariesChanged) {
    QAction* automatic = menu.addAction(QMenu::tr("Run &Automatically"), &menu,
                                        [](bool checked) { preferences::runAutomatically.set(checked); });
    automatic->setObjectName("runAutomatically");
    automatic->setCheckable(true);
    automatic->setChecked(preferences::runAutomatically.get());

    menu.addSeparator();
    menu.addAction(QMenu::tr("&Load Operator Library…"), &menu,
                   [&menu, librariesChanged] { chooseLibrary(menu.parentWidget()->window(), librariesChanged); })
        ->setObjectName("loadLibrary");
    QMenu* forget = menu.addMenu(QMenu::tr("&Forget Library"));
    QObject::connect(&menu, &QMenu::aboutToShow, forget, [forget, librariesChanged] {
        forget->clear();
        for (const QString& path : rememberedList("load-library")) {
            forget->addAction(mnemonicFree(path), forget, [path, librariesChanged] {
                QStringList paths = rememberedList("load-library");
                paths.removeAll(path);
                rememberList("load-library", paths);
                librariesChanged();
            });
        }
        forget->setEnabled(!forget->isEmpty());
    });
}

void addHostsMenu(QMenu& menu, QAction* add, const std::function<void(const std::string&)>& edit) {
    QMenu* hosts = menu.addMenu(QMenu::tr("H&osts"));
    hosts->addAction(add);
    QObject::connect(hosts, &QMenu::aboutToShow, hosts, [hosts, add, edit] {
        hosts->clear();
        for (const Host& host : addedHosts())
            hosts->addAction(mnemonicFree(qtText(host.name)) + "…", hosts, [edit, name = host.name] { edit(name); });
        hosts->addSeparator();
        hosts->addAction(add);
    });
}

void fillHelpMenu(QMenu& menu, QAction* selfCheck) {
    menu.addAction(QMenu::tr("What the &Figures Mean"), QKeySequence::HelpContents, &menu, [&menu] {
        QString rows;
        for (const Column& source : columns())
            rows += "<tr><td><b>" + htmlText(source.title).replace(' ', "&nbsp;") + "</b>&nbsp;&nbsp;</td><td>" +
                    htmlText(source.meaning) + "</td></tr>";
        showText(menu.parentWidget()->window(), QMenu::tr("What the Figures Mean"),
                 "<table width=760>" + rows + "</table><p>" +
                     QMenu::tr("Counts go by 1000 and bytes by 1024. A dash means unknown.") + "</p>");
    });
    menu.addAction(selfCheck);
    menu.addAction(QMenu::tr("&Diagnostic Log…"), &menu, [&menu] { showDiagnostics(menu.parentWidget()->window()); })
        ->setObjectName("diagnostics");
    menu.addAction(QMenu::tr("&About Layerscope"), &menu, [&menu] {
        showText(
            menu.parentWidget()->window(), QMenu::tr("About Layerscope"),
            QMenu::tr("<h3>Layerscope %1</h3><p>Shows what each layer of a PyTorch model costs.</p><p>Free software "
                      "under the GNU GPL, version 3 or later. Built on LibTorch, Qt and QCustomPlot.</p>")
                .arg(QApplication::applicationVersion()));
    });
}

} // namespace layerscope
