// The list of open files and kept runs by model, where they are selected, ticked for comparison, renamed and removed.
#pragma once

#include "core/workspace/library/notice_board.h"
#include "core/workspace/library/run_library.h"

#include <QListWidget>

namespace layerscope {

class RunList : public QListWidget {
    Q_OBJECT
public:
    RunList(RunLibrary& list, const NoticeBoard& notices, QWidget* parent = nullptr);

    /// Starts to edit the current run's name.
    void renameCurrent();
    /// The selected entries, which always include the current one.
    void removeSelected();

signals:
    /// The user has gone to this entry. It is for the receiver to select it.
    void chosen(layerscope::EntryId id);
    void unticked();

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    void refresh();

    RunLibrary& m_list;
    const NoticeBoard& m_notices;
    bool m_refreshing = false;
    /// What each row shows and whether that has a problem, so that only rows that changed are written again.
    std::vector<std::pair<std::shared_ptr<const Run>, bool>> m_shown;
};

} // namespace layerscope
