// Keeps a test away from the user's own preferences, kept runs and cache.
#pragma once

#include <QCoreApplication>
#include <QSettings>
#include <QTemporaryDir>

namespace layerscope::test {

/// Gives the windows and workspaces made during its life none of the three.
class FreshPreferences {
public:
    FreshPreferences() {
        QCoreApplication::setOrganizationName("layerscope-test");
        qputenv("XDG_DATA_HOME", m_folder.filePath("data").toUtf8());
        qputenv("XDG_CACHE_HOME", m_folder.filePath("cache").toUtf8());
        QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, m_folder.path());
    }

    QString filePath(const QString& name) const { return m_folder.filePath(name); }

private:
    QTemporaryDir m_folder;
};

} // namespace layerscope::test
