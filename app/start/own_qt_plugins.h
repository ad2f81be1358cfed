// Keeps the plug-ins of another Qt away from the Qt that the archive and the wheel bring along.
#pragma once

#include <QByteArray>
#include <QMap>

namespace layerscope {

/// Overrides the variables through which conda, opencv-python and desktops choose Qt's plug-ins. Make it just before
/// the application. With the system's Qt it does nothing.
class OwnQtPlugins {
public:
    OwnQtPlugins();

    /// Call it once the application exists, since the user's scripts may need those variables for their own Qt.
    void restoreEnvironment() const;

private:
    void replace(const char* variable, const QByteArray& value);

    /// Null for one that was not set.
    QMap<QByteArray, QByteArray> m_earlier;
};

} // namespace layerscope
