#include "ui/pages/compare/differences_panel.h"

#include "ui/pages/compare/difference_model.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/cost_bar_delegate.h"
#include "ui/widgets/remembered_splitter.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QTreeWidget>

namespace layerscope {

DifferencesPanel::DifferencesPanel(QWidget* parent)
    : QWidget(parent), m_model(new DifferenceModel(this)), m_tree(new QTreeView), m_least(new QTreeWidget) {
    m_tree->setObjectName("differences");
    m_tree->setAccessibleName(tr("Differences"));
    m_tree->setModel(m_model);
    m_tree->setIndentation(14);
    m_least->setObjectName("gainLeast");
    m_least->setHeaderLabels({tr("Layers that gain least"), tr("Speed-up")});
    m_least->headerItem()->setTextAlignment(1, Qt::AlignRight | Qt::AlignVCenter);
    m_least->setRootIsDecorated(false);
    m_least->setTextElideMode(Qt::ElideLeft);
    m_least->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    m_least->header()->setSectionResizeMode(1, QHeaderView::ResizeToContents);
    for (QTreeView* view : {m_tree, static_cast<QTreeView*>(m_least)}) {
        view->setItemDelegate(new CostBarDelegate(view));
        view->setUniformRowHeights(true);
        view->setAlternatingRowColors(true);
        view->setAllColumnsShowFocus(true);
        view->header()->setStretchLastSection(false);
    }
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 4, 0, 0);
    layout->addWidget(rememberedSplitter("differencesAndLeast", Qt::Horizontal, {m_tree, 740, true}, {m_least, 320}));
    connect(m_tree->selectionModel(), &QItemSelectionModel::currentRowChanged, this, [this](const QModelIndex& index) {
        if (index.isValid() && m_tree->hasFocus())
            emit layerSelected(m_shown->comparison.layers[DifferenceModel::placeOf(index)].path);
    });
    connect(m_least, &QTreeWidget::currentItemChanged, this, [this](const QTreeWidgetItem* item) {
        if (item)
            emit layerSelected(item->data(0, Qt::UserRole).toString().toStdString());
    });
}

void DifferencesPanel::setComparison(std::shared_ptr<const ShownComparison> shown, int depth) {
    m_shown = std::move(shown);
    m_model->setComparison(m_shown);
    m_tree->expandToDepth(depth - 1);
    const int digit = fontMetrics().horizontalAdvance('0');
    m_tree->setColumnWidth(0, 25 * digit);
    for (int section = 1; section < m_model->columnCount(); ++section) {
        const bool isCost = section == 1 || section % 3 == 2;
        m_tree->setColumnWidth(section,
                               isCost ? std::clamp(m_tree->header()->sectionSizeHint(section), 11 * digit, 20 * digit)
                                      : 19 * digit);
    }
    listLeastGaining();
}

void DifferencesPanel::listLeastGaining() {
    const QSignalBlocker quiet(m_least);
    m_least->clear();
    const std::size_t others = m_shown->runs().size() - 1;
    for (std::size_t run = 1; run <= others; ++run) {
        for (const auto& layer : gainingLeast(m_shown->layers, run, std::max<std::size_t>(4, 12 / others))) {
            auto* item =
                new QTreeWidgetItem(m_least, {qtText(layerLabel(layer)), qtText(speedupText(layer.speedup(run)))});
            item->setIcon(0, swatch(m_shown->colours.at(static_cast<qsizetype>(run))));
            item->setData(0, Qt::UserRole, qtText(layer.path));
            item->setToolTip(
                0, toolTipText(tr("%1 in %2").arg(item->text(0), m_shown->labels.at(static_cast<qsizetype>(run)))));
            item->setTextAlignment(1, Qt::AlignRight | Qt::AlignVCenter);
        }
    }
    if (m_least->topLevelItemCount() == 0)
        (new QTreeWidgetItem(m_least, {tr("No layer has a speed-up.")}))->setFlags({});
}

void DifferencesPanel::selectLayer(const std::string& path) {
    const auto& layers = m_shown->comparison.layers;
    const auto found =
        std::find_if(layers.begin(), layers.end(), [&](const auto& layer) { return layer.path == path; });
    if (const auto place = static_cast<int>(found - layers.begin());
        found != layers.end() && place != DifferenceModel::placeOf(m_tree->currentIndex()))
        m_tree->setCurrentIndex(m_model->indexOf(place));
}

} // namespace layerscope
