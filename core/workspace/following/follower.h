// Reads a log or a recording again as it grows, in the background. A copy of a host's file is fetched again too.
#pragma once

#include "core/jobs/hosts/download.h"
#include "core/jobs/launch/background.h"
#include "core/model/run.h"

#include <QDeadlineTimer>
#include <QTimer>

namespace layerscope {

/// Destroying it stops it.
class Follower : public QObject {
    Q_OBJECT

public:
    struct Reading {
        /// Null if there is no news.
        std::shared_ptr<const Run> run;
        /// The file is known to have only gone on from the last run. Otherwise it may be of another training.
        bool goesOn = false;
    };
    /// Reads what has been added to the file since `last` was made of it. It may throw.
    using Reader = std::function<Reading(const Run& last)>;

    Follower(std::shared_ptr<const Run> run, Reader read);

signals:
    void changed(const layerscope::Follower::Reading& reading);
    /// The file's host cannot be reached, and then can be again. Both give the same notice.
    void lost(const layerscope::Notice& notice);
    void recovered(const layerscope::Notice& notice);

private:
    void poll();
    void take(const Reading& reading);
    void fetch(const HostPath& original);

    std::shared_ptr<const Run> m_last;
    const Reader m_read;
    std::unique_ptr<Download> m_download;
    /// Never while a download runs.
    QDeadlineTimer m_nextFetch{0};
    /// What the user has been told, while the file cannot be fetched.
    std::optional<Notice> m_complaint;
    /// The file is polled, because change notifications do not cross the network file systems of clusters.
    QTimer m_timer;
    Background m_background;
};

} // namespace layerscope
