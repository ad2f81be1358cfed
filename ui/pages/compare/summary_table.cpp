#include "ui/pages/compare/summary_table.h"

#include "core/report/summary.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/cost_bar_delegate.h"

#include <QHeaderView>

namespace layerscope {

SummaryTable::SummaryTable(QWidget* parent) : QTreeWidget(parent) {
    setObjectName("summary");
    setAccessibleName(tr("Headline figures"));
    setRootIsDecorated(false);
    setSelectionMode(NoSelection);
    setItemDelegate(new CostBarDelegate(this));
    setTextElideMode(Qt::ElideMiddle);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    header()->setStretchLastSection(false);
    header()->setToolTip(toolTipText(
        tr("Times are medians. After ± comes half of the interquartile range. Two runs whose ranges overlap differ "
           "within the noise. Moving weights and inputs to a device is no part of the latency.")));
}

void SummaryTable::setComparison(const ShownComparison& shown) {
    constexpr int names = 2;
    constexpr int mostRowsShown = 4;
    clear();
    const auto lines = comparisonHeadlines(shown.comparison);
    setColumnCount(static_cast<int>(lines[0].size()));
    for (qsizetype line = 0; line < std::ssize(lines); ++line) {
        QTreeWidgetItem* item = line == 0 ? headerItem() : new QTreeWidgetItem(this);
        for (int place = 0; place < columnCount(); ++place) {
            item->setText(place, qtText(lines[line][place]));
            item->setTextAlignment(place, Qt::AlignVCenter | (place < names ? Qt::AlignLeft : Qt::AlignRight));
            if (line > 1 && lines[0][place] == speedupTitle)
                item->setFont(place, scaledFont(font(), 1.1, QFont::Bold));
            header()->setSectionResizeMode(place, place == 0 ? QHeaderView::Stretch : QHeaderView::ResizeToContents);
        }
        if (line > 0) {
            item->setIcon(0, swatch(shown.colours[line - 1]));
            item->setToolTip(0, toolTipText(item->text(0) + "\n" + qtText(conditionsText(*shown.runs()[line - 1]))));
        }
    }
    setFixedHeight(header()->sizeHint().height() + std::min(topLevelItemCount(), mostRowsShown) * sizeHintForRow(0) +
                   2 * frameWidth());
}

} // namespace layerscope
