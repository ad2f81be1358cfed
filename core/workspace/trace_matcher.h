// Gives the traces in a library the layer names of a model that is open beside them.
#pragma once

#include "core/jobs/launch/background.h"
#include "core/workspace/library/run_library.h"

#include <set>

namespace layerscope {

/// Each pair is tried once, in the background. Runs from earlier starts take part once they are selected or ticked.
class TraceMatcher : public QObject {
    Q_OBJECT

public:
    explicit TraceMatcher(RunLibrary& library);

    /// Returns false if the pair has been tried already.
    bool match(const Entry& trace, const Entry& model);
    bool busy() const { return m_busy; }

signals:
    void busyChanged();

private:
    void tryNextPair();

    RunLibrary& m_library;
    /// A trace's run id and a model's file.
    std::set<std::pair<std::string, std::string>> m_tried;
    bool m_busy = false;
    Background m_background;
};

} // namespace layerscope
