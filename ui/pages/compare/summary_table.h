// The headline figures of a comparison: a line for each run.
#pragma once

#include "ui/pages/compare/shown_comparison.h"
#include "ui/widgets/table_view.h"

namespace layerscope {

class SummaryTable : public TableView {
    Q_OBJECT
public:
    explicit SummaryTable(QWidget* parent = nullptr);

    void setComparison(const ShownComparison& shown);
};

} // namespace layerscope
