#include "ui/pages/layers/row_columns.h"

#include "core/report/kinds/kind.h"
#include "core/report/kinds/layer_table.h"
#include "ui/style/qt_text.h"

#include <QApplication>
#include <QHeaderView>
#include <QMenu>
#include <QScopedValueRollback>
#include <QTreeView>

namespace layerscope {
namespace {

/// Widths are judged from this many rows.
constexpr std::size_t sampled = 500;

ColumnSet columnSetOf(const Run* run) {
    return run ? kindOf(*run)->usualColumns() : ColumnSet::Inference;
}

} // namespace

RowColumns::RowColumns(QTreeView& view, const RowModel& rows)
    : m_view(view), m_rows(rows), m_menu(new QMenu(tr("&Columns"), &view)) {
    QHeaderView* header = view.header();
    header->setStretchLastSection(false);
    header->setContextMenuPolicy(Qt::CustomContextMenu);
    connect(header, &QWidget::customContextMenuRequested, this,
            [=, this](const QPoint& point) { m_menu->popup(header->mapToGlobal(point)); });
    connect(header, &QHeaderView::sectionResized, this, [=, this] {
        m_sizedByUser |= !m_fitting && header->underMouse() && QApplication::mouseButtons().testFlag(Qt::LeftButton);
    });
    connect(header, &QHeaderView::sortIndicatorChanged, this, &RowColumns::refresh);
    buildMenu();
}

void RowColumns::buildMenu() {
    for (const Column& source : columns()) {
        QAction* action = m_menu->addAction(qtText(source.title));
        action->setData(qtText(source.key));
        action->setToolTip(qtText(source.meaning));
        action->setCheckable(true);
        action->setVisible(&source != columns().data()); // names are always shown
        connect(action, &QAction::triggered, this, [this] {
            QStringList keys{"path"}; // so that choosing none is not taken for the default
            for (const QAction* each : m_menu->actions()) {
                if (each->isChecked())
                    keys << each->data().toString();
            }
            choice().set(keys);
            refresh();
        });
    }
    m_menu->setToolTipsVisible(true);
    m_menu->addSeparator();
    m_menu->addAction(tr("Default Columns"), this, [this] {
        choice().set({});
        refresh();
    });
}

bool RowColumns::isOffered(const Column& source) const {
    const auto& run = m_rows.run();
    // What running would add is offered beforehand, so that the columns stay in place when the run ends.
    const bool isOfEveryRun = !source.has(Column::ofTraining | Column::ofKernels | Column::ofRoof | Column::ofForecast |
                                          Column::ofPruning | Column::ofValues);
    if (!run || (isOfEveryRun && run->kind() == RunKind::Index))
        return isOfEveryRun;
    const auto known = columnsOf(*run);
    return std::count(known.begin(), known.end(), &source) > 0;
}

const preferences::Preference<QStringList>& RowColumns::choice() const {
    // In the order of ColumnSet.
    const std::array choices{&preferences::shownColumns, &preferences::shownTrainingColumns,
                             &preferences::shownForecastColumns, &preferences::shownTraceColumns,
                             &preferences::shownValueColumns};
    return *choices.at(static_cast<std::size_t>(columnSetOf(m_rows.run())));
}

void RowColumns::showChosen() {
    const QStringList chosen = choice().get();
    const auto& run = m_rows.run();
    const bool byKernel = m_rows.grouping() == Grouping::Kernel;
    const bool byOperator = m_rows.grouping() == Grouping::Operator;
    const bool weightsOnly = run && run->model && !run->model->hasGraph() && !run->execution;
    for (int i = 1; i < std::ssize(columns()); ++i) {
        const Column& source = columns()[i];
        // Operators have no weights or type, and a file without a graph has nothing but its weights.
        const bool applies = byKernel ? source.unit == Unit::Milliseconds || source.unit == Unit::Percent ||
                                            source.has(Column::ofKernels)
                             : byOperator ? !source.has(Column::fromIndex | Column::ofValues)
                                          : !weightsOnly || source.has(Column::fromIndex);
        const bool always = byOperator ? source.key == "calls" : weightsOnly && source.has(Column::addsUp);
        QAction* action = m_menu->actions().at(i);
        action->setChecked(chosen.isEmpty() ? isUsual(source, columnSetOf(run)) : chosen.contains(qtText(source.key)));
        action->setVisible(isOffered(source));
        action->setEnabled(applies && !always);
        m_view.setColumnHidden(i, !applies || !action->isVisible() || !(always || action->isChecked()));
    }
}

int RowColumns::naturalWidth(int section) const {
    const Column& source = columns()[section];
    const QFontMetrics metrics = m_view.fontMetrics();
    const int digit = metrics.horizontalAdvance('0');
    int width = metrics.horizontalAdvance(source.unit == Unit::Bytes ? "99.9 MiB" : "99.9 ms");
    for (std::size_t place = 0; source.unit == Unit::Text && place < std::min(sampled, m_rows.tree().size()); ++place) {
        const QString text = qtText(displayText(source.cell(m_rows.tree()[place]), source.unit));
        width = std::max(width, std::min(metrics.horizontalAdvance(text), 22 * digit));
    }
    const int title =
        section == m_view.header()->sortIndicatorSection()
            ? m_view.header()->sectionSizeHint(section)
            : metrics.horizontalAdvance(m_rows.headerData(section, Qt::Horizontal, Qt::DisplayRole).toString()) +
                  2 * digit;
    return std::max(width + 2 * digit, title);
}

/// A flat list names each layer by its whole path.
int RowColumns::widthForNames() const {
    const QFontMetrics metrics = m_view.fontMetrics();
    const int digit = metrics.horizontalAdvance('0');
    int width = 18 * digit;
    if (m_rows.grouping() == Grouping::Layer) {
        for (std::size_t place = 0; place < std::min(sampled, m_rows.tree().size()); ++place)
            width = std::max(width, metrics.horizontalAdvance(qtText(m_rows.tree()[place].path)) + 2 * digit);
    }
    return std::min(width, 44 * digit);
}

/// Numbers get the width that they need and names what is left. Where that is too little, other columns give way.
void RowColumns::refresh() {
    if (m_fitting)
        return;
    const QScopedValueRollback fitting(m_fitting, true);
    showChosen();
    if (m_sizedByUser)
        return;
    const int digit = m_view.fontMetrics().horizontalAdvance('0');
    const int wanted = widthForNames();
    std::map<int, int> widths;
    int left = m_view.viewport()->width();
    for (int i = 1; i < std::ssize(columns()); ++i) {
        if (!m_view.isColumnHidden(i))
            left -= widths[i] = naturalWidth(i);
    }
    const auto narrow = [&](const char* key, int least) {
        if (const auto found = widths.find(columnIndex(key)); found != widths.end()) {
            const int taken = std::max(0, std::min(wanted - left, found->second - least));
            found->second -= taken;
            left += taken;
        }
    };
    narrow("type", 10 * digit);
    for (const char* key : {"output_shapes", "output_bytes"}) {
        const int section = columnIndex(key);
        if (left < wanted && widths.contains(section) && m_rows.grouping() == Grouping::Layer &&
            choice().get().isEmpty()) {
            left += widths.extract(section).mapped();
            m_view.setColumnHidden(section, true);
            m_menu->actions().at(section)->setChecked(false);
        }
    }
    for (const char* key : {"uncounted", "input_shapes", "output_shapes"})
        narrow(key, 12 * digit);
    for (const auto& [section, width] : widths)
        m_view.setColumnWidth(section, width);
    m_view.setColumnWidth(0, std::clamp(left, 18 * digit, 70 * digit));
}

} // namespace layerscope
