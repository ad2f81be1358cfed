// What the window is doing, without any widget: reading files, and running models one at a time.
#pragma once

#include "core/jobs/device_query.h"
#include "core/jobs/run_job.h"
#include "core/workspace/run_library.h"

#include <deque>

namespace layerscope {

class Workspace : public EntryList {
    Q_OBJECT
public:
    /// One run to make: of an entry's model, with these settings.
    struct Order {
        int entry = -1;
        RunSettings settings;
    };

    /// `libraries` are loaded in addition to the remembered ones.
    explicit Workspace(QStringList libraries, QObject* parent = nullptr);
    ~Workspace() override;

    /// Reads the files in the background, and starts a dry run of each model with `settings` if the user lets it. A new
    /// model takes the place of one that is being profiled, but waits for training. Several saved runs are compared.
    void open(const QStringList& paths, const RunSettings& settings);
    /// Goes over to another model in the current entry's checkpoint.
    void choosePart(const std::string& part);
    /// Reads a log with the user's answers, in place of any entry for the same file.
    void openLog(const QString& path, const LogOptions& options);
    /// Profiles or trains the current entry's model, in place of whatever is running.
    void run(const RunSettings& settings);
    /// Makes the runs one after the other, and compares them against the first.
    void runAndCompare(const std::vector<Order>& orders);
    /// Allows the pickled module that trustNeeded() asked about to be loaded, and goes on with its runs.
    void trust();
    void stop();
    /// Call it after the libraries have changed.
    void findDevices();
    /// Stops what is running and clears earlier errors, as every new start does.
    void beginAction();

    /// Empty until the worker has answered.
    const DeviceList& devices() const { return m_devices; }
    /// On something that the user has asked for.
    bool working() const { return m_job || m_filesBeingRead > 0; }
    bool busy() const { return working() || loading(); }
    bool training() const { return m_job && m_running.settings.training && !m_running.settings.forecast; }
    /// Whether runs for a comparison are still being made.
    bool comparing() const { return m_job && m_running.compared; }

signals:
    /// Answer it with openLog().
    void logQuestionRaised(const QString& path, const layerscope::LogOptions& options,
                           const layerscope::LogQuestion& question);

    void progressed(const QString& file, const layerscope::Progress& progress);
    void devicesFound(const layerscope::DeviceList& list);
    /// The runs of this model wait for trust().
    void trustNeeded(const std::shared_ptr<const layerscope::Model>& model);
    /// Why a checkpoint that was just opened has no costs.
    void adviceRaised(const QString& advice);
    /// Saved runs have been opened together.
    void comparisonOpened();

private:
    WorkerOptions workerOptions() const;
    BuildOptions buildOptions(const Model& model) const;
    bool lacksTrust(const Model& model) const;
    /// Runs `read` on the reading thread, and what it returns on this one. If it throws, that is reported instead.
    void inBackground(const QString& path, std::function<std::function<void()>()> read);
    void openModel(const QString& path, const RunSettings& settings,
                   const std::optional<std::string>& part = std::nullopt, int replaced = -1);
    void openSavedRun(const QString& path, bool compared);
    void addLog(Entry entry, std::shared_ptr<LogReader> reader);
    void enqueue(const Order& order, bool compared);
    void startNext();
    void publish(const std::shared_ptr<const Run>& run);
    void keepResult();
    void endJob();

    QStringList m_libraries;
    DeviceList m_devices;
    /// Waiting for the worker, which profiles one model at a time so that timings do not disturb each other. Each has
    /// the key of the entry that asked for it.
    std::deque<Entry> m_queue;
    std::deque<Entry> m_awaitingTrust;
    /// Paths and times of the files that the user trusts. It is never stored.
    std::set<std::pair<std::string, std::int64_t>> m_trusted;
    /// The job's settings, with the key of the entry that its next result replaces, or -1.
    Entry m_running;
    /// The entry that asked for the job. While it is the current one, the result takes that place.
    int m_runningFor = -1;
    std::unique_ptr<RunJob> m_job;
    std::unique_ptr<DeviceQuery> m_deviceQuery;
    int m_filesBeingRead = 0;
    /// Counts calls of stop(), so that a file whose reading began before one is not then run.
    int m_stops = 0;
    QThreadPool m_reader;
};

} // namespace layerscope
