// Asks the user what a log leaves open: which column is its memory, in what unit, and how its dates go.
#pragma once

#include "core/workspace/workspace.h"

class QWidget;

namespace layerscope {

/// Returns at once. An answer opens the log with it; without one the question stays as an error.
void askAboutLog(QWidget* parent, Workspace& workspace, const QString& path, const LogOptions& options,
                 const LogQuestion& question);

/// For the current entry, a log whose unit or column the user knows to be wrong. `about` says which.
void askToCorrectLog(QWidget* parent, Workspace& workspace, Remedy about);

} // namespace layerscope
