// Which columns a view of rows shows and how wide they are, with the menu that chooses them.
#pragma once

#include "core/workspace/preferences/preferences.h"
#include "ui/pages/layers/row_model.h"
class QMenu;
class QTreeView;

namespace layerscope {

class RowColumns : public QObject {
    Q_OBJECT

public:
    RowColumns(QTreeView& view, const RowModel& rows);

    QMenu* menu() const { return m_menu; }
    /// For the rows and the width that the view now has.
    void refresh();
    void forgetUsersWidths() { m_sizedByUser = false; }

private:
    void buildMenu();
    /// Whether the menu offers it for the run that is shown.
    bool isOffered(const Column& source) const;
    const preferences::Preference<QStringList>& choice() const;
    void showChosen();
    int naturalWidth(int section) const;
    int widthForNames() const;

    QTreeView& m_view;
    const RowModel& m_rows;
    QMenu* m_menu;
    /// Once the user has dragged a column's edge, widths are theirs until another file is shown.
    bool m_sizedByUser = false;
    bool m_fitting = false;
};

} // namespace layerscope
