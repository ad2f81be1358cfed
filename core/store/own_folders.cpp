#include "core/store/own_folders.h"

#include <QCoreApplication>
#include <QDir>
#include <QSettings>
#include <QStandardPaths>

namespace layerscope {
namespace {

constexpr QFile::Permissions ownersFile = QFile::ReadOwner | QFile::WriteOwner;
constexpr QFile::Permissions ownersFolder = ownersFile | QFile::ExeOwner;

/// It never gives the owner a right that they have taken away.
void closeToOthers(const QString& path) {
    if (const QFile::Permissions rights = QFile::permissions(path);
        rights & (QFile::ReadGroup | QFile::WriteGroup | QFile::ExeGroup | QFile::ReadOther | QFile::WriteOther |
                  QFile::ExeOther))
        QFile::setPermissions(path, rights & ownersFolder);
}

} // namespace

QString dataFolder() {
    return QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation) + "/layerscope";
}

QString cacheFolder() {
    return QStandardPaths::writableLocation(QStandardPaths::GenericCacheLocation) + "/layerscope";
}

qint64 cacheBoundBytes() {
    bool given = false;
    const qint64 mebibytes = qEnvironmentVariableIntValue("LAYERSCOPE_CACHE_MIB", &given);
    return (given ? mebibytes : 8192) << 20;
}

bool makePrivateFolder(const QString& path) {
    const QString above = QFileInfo(path).path();
    if (path.startsWith(dataFolder() + '/') || path.startsWith(cacheFolder() + '/'))
        makePrivateFolder(above);
    else
        QDir().mkpath(above);
    // The cache also has the PyTorch of a build from source, which its owner may have shared on purpose.
    if (!QDir().mkdir(path, ownersFolder) && path != cacheFolder())
        closeToOthers(path);
    return QFileInfo(path).isDir();
}

bool makePrivateFile(const QString& path) {
    if (!QFile(path).open(QIODevice::NewOnly, ownersFile))
        closeToOthers(path);
    return QFileInfo(path).isFile();
}

void makePreferencesPrivate() {
    if (QCoreApplication::organizationName().isEmpty())
        return;
    const QFileInfo file(QSettings().fileName());
    if (file.dir().dirName() == QCoreApplication::organizationName())
        makePrivateFolder(file.path());
    makePrivateFile(file.filePath());
}

} // namespace layerscope
