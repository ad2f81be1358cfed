// The menu items that only change a preference, or only show text.
#pragma once

#include <QMenu>

#include <functional>

namespace layerscope {

void addRecentFilesMenu(QMenu& menu, const std::function<void(const QString& path)>& open);
void addThemeMenu(QMenu& menu);
/// Running automatically, and operator libraries.
void addRunPreferences(QMenu& menu, const std::function<void()>& librariesChanged);
/// Add Host, and an item for each that has been added.
void addHostsMenu(QMenu& menu, QAction* add, const std::function<void(const std::string&)>& edit);
void fillHelpMenu(QMenu& menu, QAction* selfCheck);

} // namespace layerscope
