// Shows what loading a pickled module would import, and asks whether to do it.
#pragma once

#include "core/model/layers/model.h"

#include <functional>

class QWidget;

namespace layerscope {

/// Returns at once. `trust` is called only if the user agrees; the default answer is no.
void askForTrust(QWidget* parent, const Model& model, const std::function<void()>& trust);

} // namespace layerscope
