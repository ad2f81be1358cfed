// Everything about one row: its figures in full, its neighbours, its weights, and its operators with their formulas.
#pragma once

#include "core/analysis/graph/flow.h"
#include "core/report/tables/columns.h"

#include <QTextBrowser>

namespace layerscope {

class DetailsPane : public QTextBrowser {
    Q_OBJECT

public:
    explicit DetailsPane(QWidget* parent = nullptr);

    /// `row` is from the run's table for `grouping`, or null for none.
    void showRow(std::shared_ptr<const Run> run, const Row* row, Grouping grouping,
                 std::optional<Neighbours> neighbours);

signals:
    void layerChosen(layerscope::RowIndex layer);

protected:
    void changeEvent(QEvent* event) override;

private:
    void render();

    std::shared_ptr<const Run> m_run;
    const Row* m_row = nullptr;
    std::optional<Neighbours> m_neighbours;
    Grouping m_grouping = Grouping::Tree;
};

} // namespace layerscope
