#include "app/start/own_qt_plugins.h"

#include "core/platform/own_program.h"

#include <QCoreApplication>
#include <QDir>

namespace layerscope {
namespace {

void setOrUnset(const char* variable, const QByteArray& value) {
    if (value.isNull())
        qunsetenv(variable);
    else
        qputenv(variable, value);
}

} // namespace

OwnQtPlugins::OwnQtPlugins() {
    const QDir folder(ownProgramFolder());
    if (!folder.exists("qt.conf"))
        return;
    replace("QT_PLUGIN_PATH", {});
    replace("QT_QPA_PLATFORM_PLUGIN_PATH", {});
    // The wheel has no Wayland plug-in, so on such a desktop it goes through Xwayland.
    const QByteArray platform = qgetenv("QT_QPA_PLATFORM");
    if (!folder.exists("../lib/plugins/platforms/libqwayland-generic.so") &&
        (platform.isEmpty() || platform.contains("wayland")))
        replace("QT_QPA_PLATFORM", "xcb");
}

void OwnQtPlugins::restoreEnvironment() const {
    QCoreApplication::libraryPaths(); // Qt reads QT_PLUGIN_PATH at the first call, and keeps the answer
    for (auto each = m_earlier.cbegin(); each != m_earlier.cend(); ++each)
        setOrUnset(each.key().constData(), each.value());
}

void OwnQtPlugins::replace(const char* variable, const QByteArray& value) {
    m_earlier[variable] = qgetenv(variable);
    setOrUnset(variable, value);
}

} // namespace layerscope
