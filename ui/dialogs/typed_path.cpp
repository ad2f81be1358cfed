#include "ui/dialogs/typed_path.h"

#include <QDir>

namespace layerscope {

QString withHomeFolder(const QString& typed) {
    const QString path = typed.trimmed();
    return path == '~' || path.startsWith("~/") ? QDir::homePath() + path.mid(1) : path;
}

} // namespace layerscope
