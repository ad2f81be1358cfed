// Shows the diagnostic log.
#pragma once

class QWidget;

namespace layerscope {

/// Returns at once.
void showDiagnostics(QWidget* parent);

} // namespace layerscope
