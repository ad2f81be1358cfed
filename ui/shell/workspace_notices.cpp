#include "ui/shell/workspace_notices.h"

#include "core/report/findings.h"

namespace layerscope {

namespace {

bool isInformation(NoticeCode code) {
    return code == NoticeCode::HowBuilt || code == NoticeCode::Matched || code == NoticeCode::NotRecorded ||
           code == NoticeCode::OtherRanks || code == NoticeCode::Excerpt || code == NoticeCode::HowSampled ||
           code == NoticeCode::HowTimed || code == NoticeCode::HowForecast || code == NoticeCode::HowRecorded ||
           code == NoticeCode::MadeUpWeights;
}

} // namespace

WorkspaceNotices::WorkspaceNotices(Workspace& workspace, QWidget* parent) : NoticeList(parent), m_workspace(workspace) {
    connect(&workspace.library(), &RunLibrary::entriesChanged, this, &WorkspaceNotices::refresh);
    connect(&workspace.notices(), &NoticeBoard::changed, this, &WorkspaceNotices::refresh);
    connect(&workspace, &Workspace::busyChanged, this, &WorkspaceNotices::refresh);
    connect(this, &NoticeList::remedyChosen, this, &WorkspaceNotices::apply);
    connect(this, &NoticeList::dismissed, this, [this](const Notice& notice) {
        const Entry* entry = m_workspace.library().current();
        if (entry && notice.code == NoticeCode::Excerpt) // tables are never limited without saying so
            m_workspace.library().setExcerpt(entry->id, nullptr);
        else if (entry)
            m_dismissed[entry->run->file].push_back(notice);
        m_workspace.notices().dismiss(notice);
    });
}

void WorkspaceNotices::offer(Remedy remedy, const QString& button, std::function<void()> action) {
    m_offers[remedy] = {button, std::move(action)};
}

void WorkspaceNotices::setComparisonNotes(std::optional<std::vector<std::string>> notes) {
    m_comparisonNotes = std::move(notes);
    refresh();
}

QString WorkspaceNotices::buttonFor(Remedy remedy) const {
    const auto offer = m_offers.find(remedy);
    return offer == m_offers.end() ? QString() : offer->second.button;
}

NoticeLine WorkspaceNotices::lineFor(NoticeLine::Severity severity, const Notice& notice) const {
    return {severity, notice, buttonFor(notice.remedy)};
}

void WorkspaceNotices::refresh() {
    using Severity = NoticeLine::Severity;
    QList<NoticeLine> lines;
    const NoticeBoard& board = m_workspace.notices();
    const Entry* entry = m_workspace.library().current();
    for (const EntryId owner : std::set{EntryId(), entry ? entry->id : EntryId()}) {
        for (const Notice& error : board.errorsOf(owner))
            lines << lineFor(Severity::Error, error);
    }
    if (board.advice())
        lines << lineFor(Severity::Warning, *board.advice());
    Notices own = entry && !m_comparisonNotes ? entry->shown()->notices : Notices();
    for (const std::string& note : m_comparisonNotes.value_or(std::vector<std::string>()))
        own.push_back({NoticeCode::HowTimed, note});
    // That a checkpoint has no graph goes without saying while it is being built, or once advice says why not.
    const bool beingBuilt = m_workspace.working() || board.advice();
    for (const Notice& notice : own) {
        if (entry && !(notice.code == NoticeCode::NoGraph && beingBuilt) && !isFinding(notice.code) &&
            std::ranges::count(m_dismissed[entry->run->file], notice) == 0)
            lines << lineFor(isInformation(notice.code) ? Severity::Information : Severity::Warning, notice);
    }
    setNotices(lines);
}

} // namespace layerscope
