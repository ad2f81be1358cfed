// The lines of the user's code that findings name: reading one, and opening it in an editor.
#pragma once

#include "core/model/run.h"

#include <QStringList>

namespace layerscope {

/// The absolute path of the Python file; "" if it is not on this machine.
QString sourcePathOf(const Run& run, const CodeLine& line);

/// With its secrets masked. "" if the file is not here, or has been changed since the run began.
std::string sourceLineOf(const Run& run, const CodeLine& line);

/// The program and arguments that open the file at that line: in $VISUAL or $EDITOR, or else in the first well-known
/// editor on PATH. Empty if there is none.
QStringList editorCommand(const QString& path, int line);

} // namespace layerscope
