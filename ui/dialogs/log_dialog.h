// Asks the user what a log leaves open: which column is its memory, and in what unit.
#pragma once

#include "core/workspace/workspace.h"

class QWidget;

namespace layerscope {

/// Returns at once. An answer opens the log with it; without one the question stays as an error.
void askAboutLog(QWidget* parent, Workspace& workspace, const QString& path, const LogOptions& options,
                 const LogQuestion& question);

/// For the current entry, a log that was read with a unit that the user knows to be wrong.
void askForLogUnit(QWidget* parent, Workspace& workspace);

} // namespace layerscope
