// The commands that make the runs for a comparison: of devices, precisions and batch sizes.
#pragma once

#include "core/workspace/workspace.h"

#include <QAction>

namespace layerscope {

class CompareActions : public QObject {
    Q_OBJECT
public:
    /// `chosen` gives the toolbar's settings, and may throw Error.
    CompareActions(Workspace& workspace, std::function<RunSettings()> chosen, QAction* devices, QAction* faster,
                   QAction* addHost, QObject* parent);

    /// The window's, since it is also the question that the page asks by itself.
    QAction* const devices;
    /// The window's too.
    QAction* const faster;
    QAction* const precisions;
    QAction* const sweep;
    /// Gives the sizes for a sweep.
    std::function<std::vector<int>()> batchSizes;

    /// The window's, which is offered where there is no GPU to compare with.
    QAction* const addHost;

signals:
    /// The runs have been asked for.
    void started();

private:
    QAction* makeAction(const char* name, const QString& text, const std::function<Orders(const Order& base)>& plan);
    void updateEnabled();

    Workspace& m_workspace;
    std::function<RunSettings()> m_chosen;
};

} // namespace layerscope
