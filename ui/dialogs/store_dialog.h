// Asks before the oldest runs and recordings are removed from a store that is full.
#pragma once

#include "core/workspace/workspace.h"

class QWidget;

namespace layerscope {

void askToFreeSpace(QWidget* parent, Workspace& workspace);

} // namespace layerscope
