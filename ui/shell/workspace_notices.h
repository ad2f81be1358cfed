// Decides which notices are on show, and words their remedies as buttons.
#pragma once

#include "core/workspace/workspace.h"
#include "ui/widgets/notice_list.h"

#include <map>

namespace layerscope {

class WorkspaceNotices : public NoticeList {
    Q_OBJECT

public:
    explicit WorkspaceNotices(Workspace& workspace, QWidget* parent = nullptr);

    /// Gives notices with this remedy a button. A remedy that has none is not mentioned.
    void offer(Remedy remedy, const QString& button, std::function<void()> action);
    /// "" for a remedy that has none.
    QString buttonFor(Remedy remedy) const;
    void apply(Remedy remedy) const { m_offers.at(remedy).action(); }
    /// While they are set, they take the place of the current run's own notices. Errors and advice always show.
    void setComparisonNotes(std::optional<std::vector<std::string>> notes);

private:
    struct Offer {
        QString button;
        std::function<void()> action;
    };

    NoticeLine lineFor(NoticeLine::Severity severity, const Notice& notice) const;
    void refresh();

    Workspace& m_workspace;
    std::map<Remedy, Offer> m_offers;
    std::optional<std::vector<std::string>> m_comparisonNotes;
    /// The notices of runs that the user has closed, by the run's file.
    std::map<std::string, Notices> m_dismissed;
};

} // namespace layerscope
