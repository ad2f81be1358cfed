// The headline figures of a comparison: a line for each run.
#pragma once

#include "ui/pages/compare/shown_comparison.h"

#include <QTreeWidget>

namespace layerscope {

class SummaryTable : public QTreeWidget {
    Q_OBJECT
public:
    explicit SummaryTable(QWidget* parent = nullptr);

    void setComparison(const ShownComparison& shown);
};

} // namespace layerscope
