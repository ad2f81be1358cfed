#include "ui/shell/run_list.h"

#include "core/report/findings.h"
#include "core/report/kinds/kind.h"
#include "core/report/kinds/names.h"
#include "ui/shell/run_delegate.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QDateTime>
#include <QScopedValueRollback>

namespace layerscope {
namespace {

EntryId idOf(const QListWidgetItem& item) {
    return EntryId(item.data(RunDelegate::IdRole).toInt());
}

QString dateText(const Run& run, const QString& format) {
    return QDateTime::fromString(qtText(run.label.date), Qt::ISODateWithMs).toLocalTime().toString(format);
}

/// Its second line: the task, the main figures, and the time or the day.
QString detailsOf(const Run& run) {
    const bool isOfToday = dateText(run, "yyyyMMdd") == QDate::currentDate().toString("yyyyMMdd");
    Words words = kindOf(run)->keyFigures();
    words.insert(words.begin(), std::string(taskWord(run)));
    words.push_back(dateText(run, isOfToday ? "HH:mm" : "d MMM").toStdString());
    return qtText(dotted(words));
}

/// The runs of one model together, with the models in the order of their first runs.
std::vector<const Entry*> groupedByModel(const std::vector<Entry>& entries) {
    std::map<std::string, std::size_t> places;
    std::vector<std::vector<const Entry*>> groups;
    for (const Entry& entry : entries) {
        const std::size_t place = places.emplace(groupOf(*entry.run), groups.size()).first->second;
        (place < groups.size() ? groups[place] : groups.emplace_back()).push_back(&entry);
    }
    std::vector<const Entry*> ordered;
    for (const auto& group : groups)
        ordered.insert(ordered.end(), group.begin(), group.end());
    return ordered;
}

} // namespace

RunList::RunList(RunLibrary& list, const NoticeBoard& notices, QWidget* parent)
    : QListWidget(parent), m_list(list), m_notices(notices) {
    setObjectName("runs");
    setAccessibleName(tr("Runs"));
    setItemDelegate(new RunDelegate(this));
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setVerticalScrollMode(ScrollPerPixel);
    setSelectionMode(ExtendedSelection);
    setEditTriggers(DoubleClicked);
    setContextMenuPolicy(Qt::ActionsContextMenu);
    setMinimumWidth(120);
    connect(&list, &RunLibrary::entriesChanged, this, &RunList::refresh);
    connect(&notices, &NoticeBoard::changed, this, &RunList::refresh);
    connect(this, &QListWidget::currentItemChanged, this, [this](const QListWidgetItem* item) {
        if (!m_refreshing && item)
            emit chosen(idOf(*item));
    });
    connect(this, &QListWidget::itemChanged, this, [this](const QListWidgetItem* item) {
        if (m_refreshing)
            return;
        const EntryId id = idOf(*item);
        const bool ticked = item->checkState() == Qt::Checked;
        if (ticked == m_list.find(id)->compared)
            return m_list.rename(id, item->text());
        m_list.setCompared(id, ticked);
        if (!ticked)
            emit unticked();
    });
}

void RunList::refresh() {
    const QScopedValueRollback refreshing(m_refreshing, true);
    const auto entries = groupedByModel(m_list.entries());
    const bool reshaped = count() != std::ssize(entries);
    while (count() > std::ssize(entries))
        delete takeItem(count() - 1);
    while (count() < std::ssize(entries))
        addItem(QString());
    m_shown.resize(entries.size());
    QListWidgetItem* current = nullptr;
    for (int row = 0; row < count(); ++row) {
        const Entry& entry = *entries[row];
        QListWidgetItem& line = *item(row);
        current = &entry == m_list.current() ? &line : current;
        line.setData(RunDelegate::IdRole, entry.id.place());
        line.setData(RunDelegate::ColourRole, entry.isRun() ? runColour(entry) : QVariant());
        line.setData(Qt::CheckStateRole,
                     !entry.isRun() ? QVariant() : QVariant(entry.compared ? Qt::Checked : Qt::Unchecked));
        const bool startsGroup = row == 0 || groupOf(*entries[row - 1]->run) != groupOf(*entry.run);
        line.setData(RunDelegate::HeadingRole, startsGroup ? qtText(entry.run->subject()) : QString());
        const Run& run = *entry.run;
        auto& [shown, hasProblem] = m_shown[row];
        const bool isNew = std::exchange(shown, entry.run) != entry.run;
        hasProblem = isNew ? !problemsOf(run).empty() : hasProblem;
        line.setData(RunDelegate::HasProblemRole, hasProblem || !m_notices.errorsOf(entry.id).empty());
        if (!isNew)
            continue;
        line.setFlags(Qt::ItemIsEnabled | Qt::ItemIsSelectable |
                      (entry.isRun() ? Qt::ItemIsUserCheckable | Qt::ItemIsEditable : Qt::NoItemFlags));
        line.setText(qtText(runName(run)));
        line.setData(RunDelegate::DetailsRole, detailsOf(run));
        line.setData(RunDelegate::IsForecastRole, run.origin == Origin::Forecast);
        line.setToolTip(toolTipText((qtText(runName(run) + "\n" + run.file + "\n" + conditionsText(run)) + "\n" +
                                     dateText(run, "d MMMM yyyy, HH:mm:ss"))
                                        .trimmed()));
    }
    const bool moved = reshaped || current != currentItem();
    if (moved) {
        setCurrentItem(current, QItemSelectionModel::ClearAndSelect);
        doItemsLayout(); // the rows' heights have changed since they were added
        scrollToItem(current);
    }
    if (reshaped && !current)
        scrollToBottom();
}

/// The findings appear below it once a run has ended, and take some of its height.
void RunList::resizeEvent(QResizeEvent* event) {
    QListWidget::resizeEvent(event);
    scrollToItem(currentItem());
}

void RunList::renameCurrent() {
    if (currentItem() && currentItem()->flags().testFlag(Qt::ItemIsEditable))
        editItem(currentItem());
}

void RunList::removeSelected() {
    std::vector<EntryId> ids;
    for (int row = 0; row < count(); ++row) {
        if (item(row)->isSelected() || row == currentRow())
            ids.push_back(idOf(*item(row)));
    }
    m_list.remove(ids);
}

} // namespace layerscope
