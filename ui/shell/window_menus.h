// The menu items that only change a preference, or only show text.
#pragma once

#include <QMenu>

#include <functional>

namespace layerscope {

void addRecentFilesMenu(QMenu& menu, const std::function<void(const QString& path)>& open);
void addThemeMenu(QMenu& menu);
/// Running automatically, the time limit, and operator libraries.
void addRunPreferences(QMenu& menu, const std::function<void()>& librariesChanged);
void fillHelpMenu(QMenu& menu);

} // namespace layerscope
