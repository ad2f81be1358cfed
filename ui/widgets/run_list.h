// The list of open files and their runs.
#pragma once

#include "ui/workspace.h"

#include <QListWidget>

namespace layerscope {

class RunList : public QListWidget {
    Q_OBJECT

public:
    explicit RunList(Workspace& workspace, QWidget* parent = nullptr);

private:
    void refresh();

    Workspace& m_workspace;
    bool m_refreshing = false;
};

} // namespace layerscope
