// The findings of the run or the comparison on show, each with a button for its next step.
#pragma once

#include "core/jobs/launch/background.h"
#include "core/model/run.h"
#include "core/report/formats/finding.h"

#include <QScrollArea>

class QLabel;
class QToolButton;
class QVBoxLayout;

namespace layerscope {

class FindingList : public QScrollArea {
    Q_OBJECT

public:
    /// `buttonFor` words the button of a finding; "" for none.
    explicit FindingList(std::function<QString(const Finding&)> buttonFor, QWidget* parent = nullptr);

    /// `find` is called in the background, unless these are the runs on show already.
    void showFindingsOf(const Runs& runs, std::function<Findings()> find);

signals:
    void chosen(const layerscope::Finding& finding);
    void sourceChosen(const QString& path, int line);

protected:
    void changeEvent(QEvent* event) override;

private:
    /// The widgets of one finding. They stay as a running script's findings change, so that a click is not lost.
    struct Item {
        QWidget* whole;
        QLabel* title;
        QLabel* text;
        QLabel* source;
        QToolButton* edit;
        QToolButton* next;
    };

    void addItem();
    void render();

    const std::function<QString(const Finding&)> m_buttonFor;
    Runs m_runs;
    /// Unset until they have been found.
    std::optional<Findings> m_findings;
    /// Of each finding's line of code; "" where the file is not here.
    QStringList m_paths;
    QVBoxLayout* m_layout;
    QLabel* m_none;
    std::vector<Item> m_items;
    Background m_finding;
};

} // namespace layerscope
