#include "ui/widgets/table_view.h"

#include "ui/widgets/cost_bar_delegate.h"

#include <QHeaderView>

#include <algorithm>

namespace layerscope {

TableView::TableView(const char* name, const QString& description, QWidget* parent)
    : QTreeView(parent), m_rows(new TableModel(this)) {
    setObjectName(name);
    setAccessibleName(description);
    QTreeView::setModel(m_rows);
    setItemDelegate(new CostBarDelegate(this));
    setUniformRowHeights(true);
    setAlternatingRowColors(true);
    setAllColumnsShowFocus(true);
    setIndentation(14);
    setIconSize({14, 14});
    header()->setStretchLastSection(false);
}

void TableView::showList(Table table, TableExtras extras, int stretched) {
    setRootIsDecorated(false);
    m_rows->setTable(std::move(table), std::move(extras));
    header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    header()->setSectionResizeMode(stretched, QHeaderView::Stretch);
}

void TableView::fitRows(int most) {
    setFixedHeight(header()->sizeHint().height() + std::min(m_rows->rowCount(), most) * sizeHintForRow(0) +
                   2 * frameWidth());
}

} // namespace layerscope
