// A path as somebody types it into a dialog.
#pragma once

#include <QString>

namespace layerscope {

/// Without the spaces around it, and with the home folder in place of a leading "~".
QString withHomeFolder(const QString& typed);

} // namespace layerscope
