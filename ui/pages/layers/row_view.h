// The tree of layers or operators: what is expanded, and what is selected.
#pragma once

#include "ui/pages/layers/row_columns.h"
#include "ui/pages/layers/row_model.h"

#include <QTreeView>

class QMenu;

namespace layerscope {

class RowView : public QTreeView {
    Q_OBJECT

public:
    explicit RowView(QWidget* parent = nullptr);

    /// For another run of the same file, what is expanded and selected stays so.
    void setRun(std::shared_ptr<const Run> run, Grouping grouping);
    void setFilter(const QString& text);
    /// By its index in Run::layers. Returns false if no row on show is about it.
    bool selectLayer(RowIndex layer);
    /// Null if there is none.
    const Row* currentRow() const;

    /// Has a checkable action for each column.
    QMenu* columnMenu() const { return m_columns.menu(); }
    /// For sorting from the keyboard: an action for each column on show.
    void fillSortMenu(QMenu& menu);
    /// The selected rows, with the columns on show, as tab-separated text.
    void copyRows() const;

signals:
    void currentRowChanged();

protected:
    void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;
    void resizeEvent(QResizeEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    using RowKey = std::pair<std::string, std::string>;

    std::set<RowKey> expandedRows() const;
    void expandRows(const std::set<RowKey>& keys);
    void expandToFill();
    void expandMatches();

    RowModel m_rows;

    RowColumns m_columns;
    /// What to expand again when the filter is cleared.
    std::set<RowKey> m_expandedBeforeFilter;
};

} // namespace layerscope
