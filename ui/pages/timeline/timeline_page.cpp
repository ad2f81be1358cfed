#include "ui/pages/timeline/timeline_page.h"

#include "core/analysis/timeline/span_tallies.h"
#include "core/base/error.h"
#include "core/report/timeline/chrome_trace.h"
#include "core/report/timeline/timeline_lanes.h"
#include "ui/pages/timeline/time_share_panel.h"
#include "ui/pages/timeline/timeline_view.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/labelled_fields.h"

#include <QAction>
#include <QBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QToolButton>

namespace layerscope {

TimelinePage::TimelinePage(RunLibrary& library, QWidget* parent)
    : Page(parent), m_library(library),
      m_search(filterField("timelineSearch", tr("Search for a layer, operator or kernel; Enter goes to the next"))),
      m_shares(new TimeSharePanel), m_view(new TimelineView), m_details(plainLabel()) {
    m_details->setObjectName("spanDetails");
    m_details->setTextInteractionFlags(Qt::TextSelectableByMouse);
    m_details->setAlignment(Qt::AlignTop);
    m_details->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    m_details->setFixedHeight(3 * fontMetrics().lineSpacing() + 4);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 6, 0, 0);
    layout->setSpacing(4);
    layout->addWidget(m_shares);
    layout->addLayout(makeControls());
    layout->addWidget(m_view, 1);
    layout->addWidget(m_details);
    setFocusProxy(m_view);

    connect(m_search, &QLineEdit::textChanged, this, &TimelinePage::search);
    connect(m_search, &QLineEdit::returnPressed, this, &TimelinePage::goToNextMatch);
    connect(m_view, &TimelineView::spanChosen, this, &TimelinePage::choose);
    connect(m_view, &TimelineView::rangeDragged, this, &TimelinePage::limitTables);
    connect(m_shares, &TimeSharePanel::rankChosen, this, &TimelinePage::rankChosen);
}

QLayout* TimelinePage::makeControls() {
    auto* controls = new QHBoxLayout;
    controls->addWidget(m_search, 1);
    const auto addButton = [&](const char* name, const QString& text, const QKeySequence& keys, auto action) {
        QToolButton* button = actionButton(addAction(text, keys, this, action));
        button->setObjectName(name);
        button->setToolTip(keys.toString(QKeySequence::NativeText));
        controls->addWidget(button);
    };
    addButton("timelineZoomButton", tr("Zoom to Selection"), {Qt::CTRL | Qt::Key_Equal},
              [this] { m_view->zoomToSelection(); });
    addButton("timelineResetButton", tr("Reset Zoom"), {Qt::CTRL | Qt::Key_0}, [this] { m_view->resetZoom(); });
    addButton("timelineExportButton", tr("Export Chrome Trace…"), {Qt::CTRL | Qt::SHIFT | Qt::Key_E},
              [this] { exportChromeTrace(); });
    return controls;
}

void TimelinePage::showEntries(const RunLibrary& list) {
    const Entry& entry = *list.current();
    m_range = entry.shown()->range;
    m_shares->setRun(*entry.shown());
    // Each epoch of training is a new stage of its run, with the same timeline.
    const bool isSame = m_run && m_run->label.id == entry.run->label.id &&
                        m_run->layers.size() == entry.run->layers.size() && (!entry.run->trace || m_run == entry.run) &&
                        (!entry.run->script || m_run->recording == entry.run->recording);
    if (!isSame)
        load(entry.run);
    m_view->setRange(m_range);
}

void TimelinePage::load(const std::shared_ptr<const Run>& run) {
    m_run = run;
    m_background.cancel();
    showScene(nullptr, tr("Laying out the timeline…"));
    m_background.start([this, run](const Background::Ticket& ticket) {
        try {
            ticket.post([this, scene = std::make_shared<const TimelineScene>(run)] { showScene(scene, {}); });
        } catch (const std::exception& error) {
            ticket.post([this, why = qtText(noticeOf(error).text)] { showScene(nullptr, why); });
        }
    });
}

void TimelinePage::showScene(std::shared_ptr<const TimelineScene> scene, const QString& otherwise) {
    m_scene = std::move(scene);
    m_view->setScene(m_scene, otherwise);
    m_view->setRange(m_range);
    for (QAction* action : actions())
        action->setEnabled(m_scene != nullptr);
    search();
    showSpan(m_scene && !m_selectedLayer.empty() ? m_scene->firstOfLayer(m_selectedLayer) : SpanPlace());
}

void TimelinePage::selectLayer(const std::string& path) {
    m_selectedLayer = path;
    if (!m_scene)
        return;
    const SpanPlace selected = m_view->marks().selected;
    if (const Row* row = selected ? m_scene->rowOf(m_scene->timeline->at(selected)) : nullptr;
        !selected || (row && !row->path.empty() && row->path != path))
        showSpan(m_scene->firstOfLayer(path));
}

void TimelinePage::showSpan(SpanPlace place) {
    m_view->select(place);
    const QString help = tr("The wheel zooms, and dragging with the right button pans. A click selects, and a double "
                            "click zooms to it.\nDrag over a range to limit the tables to it.");
    const QString source =
        m_run->trace ? QString()
        : m_run->script
            ? tr("\nThis is a sampled step. Its operators are laid end to end, without the time between them.")
            : tr("\nThis is the last timed pass. Each operator has the time since the one before it ended.");
    m_details->setText(place ? m_scene->describe(place) : m_scene ? help + source : QString());
}

void TimelinePage::choose(SpanPlace place) {
    showSpan(place);
    const Row* row = place ? m_scene->rowOf(m_scene->timeline->at(place)) : nullptr;
    emit layerSelected(m_selectedLayer = row ? row->path : "");
}

void TimelinePage::search() {
    m_view->setFilter(m_scene && !m_search->text().trimmed().isEmpty()
                          ? std::optional(m_scene->filterFor(m_search->text()))
                          : std::nullopt);
}

void TimelinePage::goToNextMatch() {
    const TimelineMarks& marks = m_view->marks();
    if (!marks.filter)
        return;
    const SpanPlace next = nextMatch(*m_scene->timeline, *marks.filter, marks.selected);
    choose(next);
    if (!next)
        m_details->setText(tr("Nothing in the timeline matches."));
}

void TimelinePage::limitTables(TimeRange range) {
    m_range = range;
    m_background.cancel();
    m_background.start(
        [this, range, entry = *m_library.current(), timeline = m_scene->timeline](const Background::Ticket& ticket) {
            ticket.post([this, entry, excerpt = std::make_shared<const Run>(excerptOf(*entry.run, *timeline, range))] {
                if (const Entry* now = m_library.find(entry.id); now && now->run == entry.run)
                    m_library.setExcerpt(entry.id, excerpt);
            });
        });
}

void TimelinePage::exportChromeTrace() {
    emit exportRequested({tr("Export Chrome Trace"),
                          {tr("Chrome trace (*.json)")},
                          qtText(m_run->file),
                          "timeline",
                          [timeline = m_scene->timeline](const QString&) { return chromeTraceOf(*timeline); }});
}

} // namespace layerscope
