// The Layers page: the tree, the details of the selected row, and the icicle chart, kept in step.
#pragma once

#include "core/report/columns.h"

#include <QWidget>

class QButtonGroup;
class QLineEdit;
class QMenu;

namespace layerscope {

class DetailsPane;
class IciclePanel;
class RowView;

class LayersPage : public QWidget {
    Q_OBJECT

public:
    explicit LayersPage(QWidget* parent = nullptr);

    void setRun(std::shared_ptr<const Run> run);
    Grouping grouping() const;
    /// By its index in Run::layers.
    void selectLayer(int layer);
    /// Adds this page's commands to the window's menus.
    void fillMenus(QMenu& edit, QMenu& view);

signals:
    /// -1 for none.
    void layerSelected(int layer);
    /// One of the two is empty.
    void exported(const QString& path, const QString& error);

private:
    QLayout* makeControls();
    void regroup();
    void showCurrentRow();

    std::shared_ptr<const Run> m_run;
    QLineEdit* m_filter;
    QButtonGroup* m_groupings;
    RowView* m_rows;
    DetailsPane* m_details;
    IciclePanel* m_icicle;
};

} // namespace layerscope
