// The list of open files and kept runs by model, where they are selected, ticked for comparison, renamed and removed.
#pragma once

#include "core/workspace/library/run_library.h"

#include <QListWidget>

namespace layerscope {

class RunList : public QListWidget {
    Q_OBJECT
public:
    explicit RunList(RunLibrary& list, QWidget* parent = nullptr);

    /// Starts to edit the current run's name.
    void renameCurrent();
    /// The selected entries, which always include the current one.
    void removeSelected();

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    void refresh();

    RunLibrary& m_list;
    bool m_refreshing = false;
    /// What each row shows, so that only rows that changed are written again.
    std::vector<std::shared_ptr<const Run>> m_shown;
};

} // namespace layerscope
