// The menu items that only change a preference, or only show text.
#pragma once

#include <QMenu>

#include <functional>

namespace layerscope {

void addRecentFilesMenu(QMenu& menu, const std::function<void(const QString& path)>& open);
void addThemeMenu(QMenu& menu);
/// Running automatically, the time limit, and operator libraries.
void addRunPreferences(QMenu& menu, const std::function<void()>& librariesChanged);
/// Add Host, and an item for each that has been added.
void addHostsMenu(QMenu& menu, QAction* add, const std::function<void(const std::string&)>& edit);
/// The choices of a setting that is remembered.
void addSettingMenu(QMenu& menu, const QString& title, const char* name, const std::function<void()>& changed);
void fillHelpMenu(QMenu& menu, QAction* selfCheck);

} // namespace layerscope
