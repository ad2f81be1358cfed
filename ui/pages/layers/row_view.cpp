#include "ui/pages/layers/row_view.h"

#include "core/report/formats/csv_format.h"
#include "core/report/kinds/kind.h"
#include "core/report/kinds/layer_table.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/cost_bar_delegate.h"

#include <QApplication>
#include <QClipboard>
#include <QHeaderView>
#include <QKeyEvent>
#include <QMenu>
#include <QPainter>
#include <QScrollBar>

namespace layerscope {
namespace {

/// The column by which a flat list is first sorted.
std::string_view rankingKey(RunKind kind) {
    return kind == RunKind::Trace ? "time_percent" : kind == RunKind::Index ? "params" : "flops";
}

} // namespace

RowView::RowView(QWidget* parent) : QTreeView(parent), m_columns(*this, m_rows) {
    setObjectName("rows");
    setAccessibleName(tr("Layers"));
    setModel(&m_rows);
    setItemDelegate(new CostBarDelegate(this));
    setUniformRowHeights(true);
    setAlternatingRowColors(true);
    setAllColumnsShowFocus(true);
    setIndentation(14);
    setIconSize({14, 14});
    setSelectionMode(ExtendedSelection);
    setSortingEnabled(true);
    connect(header(), &QHeaderView::sectionClicked, this, &QTreeView::scrollToTop);
}

void RowView::setRun(std::shared_ptr<const Run> run, Grouping grouping) {
    const bool sameFile = m_rows.run() && run && m_rows.run()->file == run->file &&
                          m_rows.run()->layers[0].type == run->layers[0].type &&
                          (!run->model || !m_rows.run()->model || m_rows.run()->model->part == run->model->part) &&
                          (run->kind() != RunKind::Trace || m_rows.run()->layers.size() == run->layers.size());
    const bool sameView = sameFile && grouping == m_rows.grouping() && !m_rows.tree().empty();
    const bool regrouped = !m_rows.run() || grouping != m_rows.grouping();
    const auto expanded = expandedRows();
    const std::optional<Row> current = currentRow() ? std::optional(*currentRow()) : std::nullopt;
    const int scrolled = verticalScrollBar()->value();

    if (!sameFile)
        m_columns.forgetUsersWidths();
    m_rows.setRun(std::move(run), grouping);
    if (regrouped && grouping == Grouping::Tree)
        sortByColumn(0, Qt::AscendingOrder);
    else if (regrouped)
        sortByColumn(columnIndex(rankingKey(m_rows.run()->kind())), Qt::DescendingOrder);
    setRootIsDecorated(grouping != Grouping::Layer);
    setTextElideMode(grouping == Grouping::Layer ? Qt::ElideMiddle : Qt::ElideRight); // paths differ at their ends
    m_columns.refresh();

    if (m_rows.isFiltering())
        expandMatches();
    else if (sameView)
        expandRows(expanded);
    else
        expandToFill();
    const RowTree& table = m_rows.tree();
    const auto same = std::find_if(table.begin(), table.end(), [&](const Row& row) {
        return sameFile && current && row.path == current->path && (!sameView || row.type == current->type) &&
               !row.layer == !current->layer && (sameView || grouping < Grouping::Operator);
    });
    const QModelIndex again =
        same == table.end() ? QModelIndex() : m_rows.indexOf(static_cast<int>(same - table.begin()));
    setCurrentIndex(again.isValid() ? again : m_rows.index(0, 0));
    if (sameView) {
        executeDelayedItemsLayout();
        verticalScrollBar()->setValue(scrolled);
    } else if (grouping != Grouping::Tree) {
        scrollToTop(); // a ranking is read from its start
    }
    emit currentRowChanged();
}

std::set<RowView::RowKey> RowView::expandedRows() const {
    std::set<RowKey> keys;
    const RowTree& table = m_rows.tree();
    for (int place = 0; place + 1 < std::ssize(table); ++place) {
        if (table[place + 1].parent == RowIndex(place) && isExpanded(m_rows.indexOf(place)))
            keys.emplace(table[place].path, table[place].type);
    }
    return keys;
}

void RowView::expandRows(const std::set<RowKey>& keys) {
    scheduleDelayedItemsLayout(); // one layout at the end, rather than one for each row
    for (int place = 0; place < std::ssize(m_rows.tree()); ++place) {
        if (const Row& row = m_rows.tree()[place];
            m_rows.rowCount(m_rows.indexOf(place)) > 0 && keys.contains({row.path, row.type}))
            expand(m_rows.indexOf(place));
    }
}

/// Opens whole levels of the tree for as long as the rows about fill a screen.
void RowView::expandToFill() {
    if (m_rows.grouping() != Grouping::Tree)
        return;
    constexpr std::size_t screenful = 30;
    std::map<int, std::size_t> rowsAtDepth;
    for (const Row& row : m_rows.tree())
        ++rowsAtDepth[row.depth];
    int deepest = 1;
    for (std::size_t shown = 1 + rowsAtDepth[1]; rowsAtDepth[deepest + 1] > 0; shown += rowsAtDepth[++deepest]) {
        if (shown + rowsAtDepth[deepest + 1] > screenful && rowsAtDepth[deepest] > 1)
            break;
    }
    expandToDepth(deepest - 1);
}

void RowView::setFilter(const QString& text) {
    if (!m_rows.isFiltering())
        m_expandedBeforeFilter = expandedRows();
    const int current = RowModel::placeOf(currentIndex());
    m_rows.setWords(text);
    if (m_rows.isFiltering())
        expandMatches();
    else
        expandRows(m_expandedBeforeFilter);
    setCurrentIndex(m_rows.indexOf(current));
    emit currentRowChanged();
}

/// Expands only the first matches, because expanding a row costs the view far more than filtering it does.
void RowView::expandMatches() {
    scheduleDelayedItemsLayout();
    int left = 2000;
    const RowTree& table = m_rows.tree();
    for (int place = 0; place + 1 < std::ssize(table) && left > 0; ++place) {
        if (const QModelIndex index = m_rows.indexOf(place); index.isValid() && m_rows.rowCount(index) > 0) {
            expand(index);
            --left;
        }
    }
}

bool RowView::selectLayer(RowIndex layer) {
    const RowTree& table = m_rows.tree();
    for (int place = 0; place < std::ssize(table); ++place) {
        if (table[place].layer == layer && m_rows.indexOf(place).isValid()) {
            selectionModel()->setCurrentIndex(m_rows.indexOf(place),
                                              QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
            scrollTo(m_rows.indexOf(place));
            return true;
        }
    }
    return false;
}

const Row* RowView::currentRow() const {
    return currentIndex().isValid() ? &m_rows.rowAt(currentIndex()) : nullptr;
}

void RowView::fillSortMenu(QMenu& menu) {
    menu.clear();
    for (int i = 0; i < std::ssize(columns()); ++i) {
        const auto order = columns()[i].unit == Unit::Text ? Qt::AscendingOrder : Qt::DescendingOrder;
        if (!isColumnHidden(i))
            menu.addAction(i == 0 ? tr("Running Order") : qtText(columns()[i].title), this, [=, this] {
                sortByColumn(i, order);
                scrollToTop();
            });
    }
}

void RowView::copyRows() const {
    std::vector<std::size_t> rows;
    for (QModelIndex index = m_rows.index(0, 0); index.isValid(); index = indexBelow(index)) {
        if (selectionModel()->isSelected(index))
            rows.push_back(RowModel::placeOf(index));
    }
    std::vector<const Column*> shown;
    for (int place = 0; place < header()->count(); ++place) {
        const int section = header()->logicalIndex(place);
        // An operator's name is its type.
        if (!isColumnHidden(section) || (m_rows.grouping() >= Grouping::Operator && section == columnIndex("type")))
            shown.push_back(&columns()[section]);
    }
    if (!rows.empty())
        QApplication::clipboard()->setText(
            qtText(tsvText(withRows(layerTable(*m_rows.run(), m_rows.grouping(), shown), rows))));
}

void RowView::currentChanged(const QModelIndex& current, const QModelIndex& previous) {
    QTreeView::currentChanged(current, previous);
    emit currentRowChanged();
}

void RowView::resizeEvent(QResizeEvent* event) {
    QTreeView::resizeEvent(event);
    if (event->size().width() != event->oldSize().width())
        m_columns.refresh();
}

void RowView::paintEvent(QPaintEvent* event) {
    QTreeView::paintEvent(event);
    if (m_rows.rowCount() > 0 || !m_rows.run())
        return;
    QPainter painter(viewport());
    painter.setPen(mutedText(palette()));
    painter.drawText(viewport()->rect(), Qt::AlignCenter,
                     !m_rows.tree().empty()                ? tr("No layer matches the filter.")
                     : kindOf(*m_rows.run())->summedOver() ? tr("Nothing of this kind ran here.")
                     : !m_rows.run()->runnable()           ? tr("This file has no graph, so it has no operators.")
                     : m_rows.run()->execution             ? tr("This model ran no operators.")
                                                           : tr("Operators are listed here once the model has run."));
}

void RowView::keyPressEvent(QKeyEvent* event) {
    if (event->matches(QKeySequence::Copy)) // the base class would copy one cell
        copyRows();
    else
        QTreeView::keyPressEvent(event);
}

} // namespace layerscope
