// Waits for files that cannot be opened yet: one that is fetched from a host, or the recording of a script that starts.
#pragma once

#include "core/protocol/messages.h"

#include <QObject>

#include <memory>

namespace layerscope {

/// The jobs are its children.
class PendingFiles : public QObject {
    Q_OBJECT

public:
    /// `open` gets what the job's signal `done` gives.
    template <typename Job, typename File>
    void add(const QString& title, std::unique_ptr<Job> owned, void (Job::*done)(const File&), auto open) {
        Job* job = owned.release();
        job->setParent(this);
        const auto finish = [this, job] {
            job->disconnect(this);
            job->setParent(nullptr);
            job->deleteLater(); // we are inside one of its signals
            emit busyChanged();
        };
        connect(job, &Job::progressed, this, [this, title](const Progress& step) { emit progressed(title, step); });
        connect(job, done, this, [open, finish](const File& file) {
            open(file);
            finish();
        });
        connect(job, &Job::failed, this, [this, finish](const Notice& why) {
            emit failed(why);
            finish();
        });
        emit busyChanged();
        emit progressed(title, {"Starting"});
    }

    bool busy() const { return !children().isEmpty(); }

    void stop() {
        qDeleteAll(QObjectList(children()));
        emit busyChanged();
    }

signals:
    void progressed(const QString& title, const layerscope::Progress& progress);
    void busyChanged();
    void failed(const layerscope::Notice& notice);
};

} // namespace layerscope
