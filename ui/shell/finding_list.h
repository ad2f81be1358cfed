// The current run's findings, each a link to its place.
#pragma once

#include "core/jobs/launch/background.h"
#include "core/report/findings.h"

#include <QTextBrowser>

namespace layerscope {

class FindingList : public QTextBrowser {
    Q_OBJECT

public:
    explicit FindingList(QWidget* parent = nullptr);

    /// Null for none. It hides itself while there are no findings.
    void setRun(const std::shared_ptr<const Run>& run);

signals:
    void chosen(const layerscope::Finding& finding);

protected:
    void changeEvent(QEvent* event) override;

private:
    void render();

    std::shared_ptr<const Run> m_run;
    Findings m_findings;
    Background m_finding;
};

} // namespace layerscope
