#include "ui/preferences.h"

#include <QCryptographicHash>
#include <QFileInfo>

namespace layerscope::preferences {
namespace {

const Setting<QString> themeName{"window/theme", "system"};

/// A hash, because QSettings reads the slashes of a path as groups.
QString inputsKey(const QString& path) {
    return "inputs/" +
           QCryptographicHash::hash(QFileInfo(path).canonicalFilePath().toUtf8(), QCryptographicHash::Sha1).toHex();
}

} // namespace

Theme theme() {
    const QString name = themeName.get();
    return name == "light" ? Theme::Light : name == "dark" ? Theme::Dark : Theme::System;
}

void setTheme(Theme theme) {
    themeName.set(theme == Theme::Light ? "light" : theme == Theme::Dark ? "dark" : "system");
}

void addRecentFile(const QString& path) {
    constexpr qsizetype most = 10;
    QStringList paths = recentFiles.get();
    paths.removeAll(path);
    paths.prepend(path);
    recentFiles.set(paths.mid(0, most));
}

QString inputsFor(const QString& path) {
    return QSettings().value(inputsKey(path)).toString();
}

void setInputsFor(const QString& path, const QString& inputs) {
    if (inputs.isEmpty())
        QSettings().remove(inputsKey(path));
    else
        QSettings().setValue(inputsKey(path), inputs);
}

QByteArray splitterState(const QString& name) {
    return QSettings().value("splitters/" + name).toByteArray();
}

void setSplitterState(const QString& name, const QByteArray& state) {
    QSettings().setValue("splitters/" + name, state);
}

} // namespace layerscope::preferences
