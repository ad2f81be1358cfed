// A splitter of two panes that keeps its position between launches of the application.
#pragma once

#include <QSplitter>

namespace layerscope {

struct Pane {
    QWidget* widget;
    /// In pixels, until the user moves the handle.
    int size;
    /// Whether it takes the spare room. Such a pane cannot be collapsed.
    bool grows = false;
};

QSplitter* rememberedSplitter(const QString& name, Qt::Orientation orientation, Pane first, Pane second);

} // namespace layerscope
