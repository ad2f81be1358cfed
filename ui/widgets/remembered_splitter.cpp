#include "ui/widgets/remembered_splitter.h"

#include "core/workspace/preferences/preferences.h"

namespace layerscope {

QSplitter* rememberedSplitter(const QString& name, Qt::Orientation orientation, Pane first, Pane second) {
    auto* splitter = new QSplitter(orientation);
    splitter->setObjectName(name);
    splitter->setHandleWidth(6);
    for (const Pane& pane : {first, second}) {
        splitter->addWidget(pane.widget);
        splitter->setStretchFactor(splitter->count() - 1, pane.grows ? 1 : 0);
        splitter->setCollapsible(splitter->count() - 1, !pane.grows);
    }
    splitter->setSizes({first.size, second.size});
    splitter->restoreState(preferences::splitterState(name));
    QObject::connect(splitter, &QSplitter::splitterMoved, splitter,
                     [splitter, name] { preferences::setSplitterState(name, splitter->saveState()); });
    return splitter;
}

} // namespace layerscope
