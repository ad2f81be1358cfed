// Fetches the files that the user opens on hosts, and keeps the copies of logs and recordings up to date.
#pragma once

#include "core/jobs/hosts/download.h"
#include "core/workspace/library/run_library.h"

#include <QDeadlineTimer>

namespace layerscope {

/// Whoever follows a file of this machine can then follow the copy.
class HostFiles : public QObject {
    Q_OBJECT

public:
    explicit HostFiles(RunLibrary& library);

    /// `open` gets the path of the copy.
    void fetch(const HostPath& path, const std::function<void(const QString&)>& open);
    /// Drops what fetch() has started.
    void stop();
    bool isFetching() const { return !m_fetches.empty(); }

signals:
    void progressed(const QString& file, const layerscope::Progress& progress);
    void busyChanged();
    void failed(const layerscope::Notice& notice);
    /// What failed() has said of a followed file no longer holds.
    void recovered(const layerscope::Notice& notice);

private:
    struct Followed {
        std::unique_ptr<Download> download;
        /// Never while a download runs.
        QDeadlineTimer next{0};
        /// What the user has been told, while it cannot be fetched.
        std::optional<Notice> complaint;
    };

    void poll();
    void refresh(const HostPath& original, Followed& followed);

    RunLibrary& m_library;
    std::vector<std::unique_ptr<Download>> m_fetches;
    /// By the path of the copy.
    std::map<std::string, Followed> m_followed;
    QTimer m_timer;
};

} // namespace layerscope
