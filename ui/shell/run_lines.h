// What the run list says of a run, to tell it from the others of its model.
#pragma once

#include "core/model/run.h"

#include <QStringList>

namespace layerscope {

/// The first is its title.
QStringList runLines(const Run& run);

QString runDateText(const Run& run, const QString& format);

} // namespace layerscope
