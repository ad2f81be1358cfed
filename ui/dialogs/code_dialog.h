// Asks for the user's own code that builds a checkpoint's model.
#pragma once

#include <QString>

#include <functional>

class QWidget;

namespace layerscope {

/// Returns at once. `code` is as --model takes it, and so is what `use` gets: "" to do without.
void askForCode(QWidget* parent, const QString& code, const std::function<void(const QString&)>& use);

} // namespace layerscope
