// What the window has open and what it is doing, without any widget.
#pragma once

#include "core/jobs/device_query.h"
#include "core/jobs/log_follower.h"
#include "core/jobs/run_job.h"

#include <QStringList>
#include <QThreadPool>

#include <deque>

namespace layerscope {

/// One line of the run list: a file as it was read, one run of it, or a log.
struct Entry {
    std::shared_ptr<const Run> run;
    /// What it was, or is to be, run with.
    RunSettings settings;
    /// Its number among the runs that have a memory history, which gives its colour and stays the same for its life.
    int colour = -1;
    /// For a log.
    LogOptions logOptions;
    std::shared_ptr<LogFollower> follower;
};

class Workspace : public QObject {
    Q_OBJECT

public:
    /// `libraries` are loaded in addition to the remembered ones.
    explicit Workspace(QStringList libraries, QObject* parent = nullptr);
    ~Workspace() override;

    /// Reads the files in the background, and profiles each model with `settings` if the user lets it. A new model
    /// takes the place of one that is being profiled, but waits for training.
    void open(const QStringList& paths, const RunSettings& settings);
    /// Reads a log with the user's answers, in place of any entry for the same file.
    void openLog(const QString& path, const LogOptions& options);
    /// Profiles or trains the current entry's model, in place of whatever is running.
    void run(const RunSettings& settings);
    void stop();
    void select(int index);
    void closeCurrent();
    /// Call it after the libraries have changed.
    void findDevices();
    /// Stops what is running and clears earlier errors, as every new start does.
    void beginAction();
    void reportError(const QString& message);
    void dismissError(const QString& message);

    const std::vector<Entry>& entries() const { return m_entries; }
    int currentIndex() const { return m_current; }
    /// Null if nothing is open.
    const Entry* current() const { return m_current < 0 ? nullptr : &m_entries[m_current]; }
    bool busy() const { return m_job || m_filesBeingRead > 0; }
    bool training() const { return m_job && m_running.settings.training; }
    /// Since the last thing that the user started.
    const QStringList& errors() const { return m_errors; }

signals:
    /// The entries, or which of them is current.
    void entriesChanged();
    /// The user has gone to another entry, or to none; not when a run adds or completes its own.
    void navigated();
    /// Answer it with openLog().
    void logQuestionRaised(const QString& path, const layerscope::LogOptions& options,
                           const layerscope::LogQuestion& question);
    void errorsChanged();
    void busyChanged();
    void progressed(const QString& file, const layerscope::Progress& progress);
    void devicesFound(const layerscope::DeviceList& list);

private:
    WorkerOptions workerOptions() const;
    /// Runs `read` on the reading thread, and what it returns on this one. If it throws, that is reported instead.
    void inBackground(const QString& path, std::function<std::function<void()>()> read);
    void openModel(const QString& path, const RunSettings& settings);
    void addLog(Entry entry, std::shared_ptr<LogReader> reader);
    void addFile(const std::shared_ptr<const Run>& inspection, RunSettings settings);
    void startNext();
    void publish(const std::shared_ptr<const Run>& run);
    void endJob();

    QStringList m_libraries;
    std::vector<Entry> m_entries;
    int m_current = -1;
    int m_nextColour = 0;
    QStringList m_errors;

    /// Waiting for the worker, which profiles one model at a time so that timings do not disturb each other.
    std::deque<Entry> m_queue;
    /// The job's settings, with the Run that its next result replaces.
    Entry m_running;
    std::unique_ptr<RunJob> m_job;
    std::unique_ptr<DeviceQuery> m_deviceQuery;
    int m_filesBeingRead = 0;
    /// Counts calls of stop(), so that a file whose reading began before one is not then run.
    int m_stops = 0;
    QThreadPool m_reader;
};

} // namespace layerscope
