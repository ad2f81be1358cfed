#include "ui/pages/compare/summary_table.h"

#include "core/report/compare/comparison_summary.h"
#include "core/report/kinds/kind.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QHeaderView>

namespace layerscope {

SummaryTable::SummaryTable(QWidget* parent) : TableView("summary", tr("Headline figures"), parent) {
    setSelectionMode(NoSelection);
    setTextElideMode(Qt::ElideMiddle);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
}

void SummaryTable::setComparison(const ShownComparison& shown) {
    const auto data = [this, runs = shown.runs(), colours = shown.colours](int run, int column, int role) -> QVariant {
        if (run < 0 && role == Qt::ToolTipRole)
            return toolTipText(
                tr("Times are medians. After ± comes half of the interquartile range. Two runs whose ranges overlap "
                   "differ within the noise. Moving weights and inputs to a device is no part of the latency."));
        if (run > 0 && role == Qt::FontRole && rows().table().columns[column].title == speedupTitle)
            return scaledFont(font(), 1.1, QFont::Bold);
        if (run >= 0 && column == 0 && role == Qt::ToolTipRole)
            return toolTipText(qtText(rows().table().columns[0].text(run) + "\n" + conditionsText(*runs[run])));
        return run >= 0 && column == 0 && role == Qt::DecorationRole ? swatch(colours[run]) : QVariant();
    };
    showList(comparisonHeadlines(shown.comparison), {.data = data});
    fitRows(4);
}

} // namespace layerscope
