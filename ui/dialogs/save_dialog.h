// Asks where to save an export, and writes it there atomically.
#pragma once

#include "core/workspace/workspace.h"
#include "ui/widgets/export.h"

class QWidget;

namespace layerscope {

/// Returns at once. `saved` later gets the path written; a failure goes to the workspace's notices.
void askAndSave(QWidget* parent, Workspace& workspace, Export what, std::function<void(const QString& path)> saved);

} // namespace layerscope
