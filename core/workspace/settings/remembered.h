// The settings that the window remembers between starts: those whose row in the table has a key.
#pragma once

#include "core/workspace/settings/setting_values.h"

#include <QStringList>

namespace layerscope {

/// Its default until the user has chosen.
QString remembered(std::string_view name);
void remember(std::string_view name, const QString& text);

QStringList rememberedList(std::string_view name);
void rememberList(std::string_view name, const QStringList& items);

/// The defaults of a timed run, with all that is remembered for one.
SettingValues rememberedValues();

} // namespace layerscope
