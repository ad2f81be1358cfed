#include "ui/widgets/run_list.h"

#include "core/model/input_binding.h"
#include "core/model/units.h"
#include "core/report/summary.h"
#include "ui/qt_text.h"
#include "ui/theme.h"

#include <QPainter>
#include <QScopedValueRollback>
#include <QStyledItemDelegate>

namespace layerscope {
namespace {

/// The colour of the run in the charts, if it is in one.
constexpr int colourRole = Qt::UserRole;

/// Draws an item's first line as a title, and the others smaller, each shortened on its own.
class LinesDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const auto lines = static_cast<int>(index.data().toString().count('\n')) + 1;
        return {0, lines * option.fontMetrics.lineSpacing() + 2 * margin};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        option.widget->style()->drawPrimitive(QStyle::PE_PanelItemViewItem, &option, painter, option.widget);
        const bool selected = option.state.testFlag(QStyle::State_Selected);
        if (const QVariant colour = index.data(colourRole); colour.isValid()) {
            painter->fillRect(QRect(option.rect.topLeft(), QSize(5, option.rect.height())), option.palette.base());
            painter->fillRect(QRect(option.rect.topLeft(), QSize(4, option.rect.height() - 1)), colour.value<QColor>());
        }
        QRect line = option.rect.adjusted(margin + 3, margin, -margin, 0);
        line.setHeight(option.fontMetrics.lineSpacing());
        painter->save();
        bool first = true;
        for (const QString& text : index.data().toString().split('\n')) {
            painter->setFont(first ? option.font : scaledFont(option.font, 0.9));
            painter->setPen(selected ? option.palette.color(QPalette::HighlightedText)
                            : first  ? option.palette.color(QPalette::Text)
                                     : mutedText(option.palette));
            painter->drawText(line, Qt::AlignVCenter,
                              painter->fontMetrics().elidedText(text, Qt::ElideMiddle, line.width()));
            line.translate(0, line.height());
            first = false;
        }
        painter->restore();
    }

private:
    static constexpr int margin = 6;
};

QString describe(const Run& run) {
    const QString file = qtText(fileName(run.model->file));
    if (run.isLog() && run.history)
        return file + "\n" + RunList::tr("log · %1").arg(qtText(run.history->source));
    if (!run.execution)
        return file + "\n" + (run.model->runnable() ? RunList::tr("not run") : RunList::tr("weights only"));
    const Conditions& conditions = run.execution->conditions;
    const auto& latency = run.execution->latency;
    const QString device = conditions.device.kind == DeviceKind::Cpu ? QStringLiteral("CPU ×%1").arg(conditions.threads)
                                                                     : qtText(conditions.device.id);
    if (run.training() && run.history) {
        return RunList::tr("%1\n%2 · %3 · batch %4\n%5 epochs · %6")
            .arg(file, qtText(conditions.device.id), qtText(run.training()->settings.optimizerName()),
                 QString::number(batchSizeOf(conditions.inputs)), QString::number(run.history->epochs.size()),
                 qtText(displayText(cellOf(run.history->highestBytes()), Unit::Bytes)));
    }
    return QStringLiteral("%1\n%2 · %3\n%4 · %5")
        .arg(file, device, qtText(dtypeName(conditions.precision)),
             conditions.inputs.empty() ? RunList::tr("no input") : qtText(shapeText(conditions.inputs[0].shape)),
             latency ? qtText(timeText(latency->milliseconds)) : RunList::tr("not timed"));
}

} // namespace

RunList::RunList(Workspace& workspace, QWidget* parent) : QListWidget(parent), m_workspace(workspace) {
    setObjectName("runs");
    setAccessibleName(tr("Runs"));
    setItemDelegate(new LinesDelegate(this));
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setMinimumWidth(120);
    connect(&workspace, &Workspace::entriesChanged, this, &RunList::refresh);
    connect(this, &QListWidget::currentRowChanged, this, [this](int row) {
        if (!m_refreshing && row >= 0)
            m_workspace.select(row);
    });
}

void RunList::refresh() {
    const QScopedValueRollback refreshing(m_refreshing, true);
    const auto& entries = m_workspace.entries();
    while (count() > std::ssize(entries))
        delete takeItem(count() - 1);
    while (count() < std::ssize(entries))
        addItem(QString());
    for (int row = 0; row < count(); ++row) {
        const Run& run = *entries[row].run;
        item(row)->setText((run.history ? QStringLiteral("#%1 ").arg(entries[row].colour + 1) : QString()) +
                           describe(run));
        item(row)->setData(colourRole, run.history ? runColour(entries[row].colour) : QVariant());
        item(row)->setToolTip(toolTipText(qtText(run.model->file + "\n" + conditionsText(run))));
    }
    setCurrentRow(m_workspace.currentIndex());
}

} // namespace layerscope
