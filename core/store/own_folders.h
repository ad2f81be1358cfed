// Where Layerscope keeps its own files. Only the user may read them: they hold commands, paths and what scripts print.
#pragma once

#include <QString>

namespace layerscope {

/// ~/.local/share/layerscope and ~/.cache/layerscope. Neither need exist.
QString dataFolder();
QString cacheFolder();

/// What each part of the cache may hold: LAYERSCOPE_CACHE_MIB, or else 8 GiB.
qint64 cacheBoundBytes();

/// Makes a folder that lies in one of those, and closes it to others even if it was there. Returns whether it exists.
bool makePrivateFolder(const QString& path);

/// Makes it empty if it is missing, and closes it to others. An atomic write keeps that. Returns whether it exists.
bool makePrivateFile(const QString& path);

/// Likewise for the file of the preferences.
void makePreferencesPrivate();

} // namespace layerscope
