// The view of a TableModel, with the look that all tables of the window share.
#pragma once

#include "core/report/tables/table.h"
#include "ui/widgets/table_model.h"

#include <QTreeView>

namespace layerscope {

class TableView : public QTreeView {
    Q_OBJECT
public:
    /// `description` is for screen readers.
    TableView(const char* name, const QString& description, QWidget* parent = nullptr);

    TableModel& rows() const { return *m_rows; }
    /// Shows a table that is no tree, in which one column takes the room that the others leave.
    void showList(Table table, TableExtras extras = {}, int stretched = 0);
    /// Makes it exactly as high as its first `most` rows.
    void fitRows(int most);

private:
    TableModel* m_rows;
};

} // namespace layerscope
