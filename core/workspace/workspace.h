// Connects the parts of a sitting: files that are opened go to the library, orders to the queue, and results back.
#pragma once

#include "core/workspace/destination.h"
#include "core/workspace/following/followed_logs.h"
#include "core/workspace/following/followed_scripts.h"
#include "core/workspace/following/host_files.h"
#include "core/workspace/notice_board.h"
#include "core/workspace/opening/open_anything.h"
#include "core/workspace/preferences/known_devices.h"
#include "core/workspace/preferences/trust.h"
#include "core/workspace/queue/plans.h"
#include "core/workspace/queue/run_queue.h"
#include "core/workspace/trace_matcher.h"

namespace layerscope {

class Workspace : public QObject {
    Q_OBJECT

public:
    /// `libraries` are loaded in addition to the remembered ones.
    explicit Workspace(QStringList libraries = {});
    /// Keeps what training has finished.
    ~Workspace() override;

    RunLibrary& library() { return m_library; }
    const RunLibrary& library() const { return m_library; }
    NoticeBoard& notices() { return m_notices; }
    FollowedScripts& scripts() { return m_scripts; }
    /// Empty until the worker has answered.
    const DeviceList& devices() const { return m_devices.list(); }
    /// For work on the device that these settings name.
    JobOptions jobOptions(const RunSettings& settings = {}) const;
    /// What no export may overwrite.
    FilesInUse filesInUse() const;

    /// Reads the files in the background, and starts a dry run of each model with `settings` if the user lets it. A new
    /// model takes the place of one that is being profiled, but waits for training. Several saved runs are compared.
    /// A path may be host:path.
    void open(const QStringList& paths, const RunSettings& settings);
    /// Goes over to another model in the current entry's checkpoint, or to another of its ranks or GPUs.
    void choosePart(const std::string& part);
    /// Reads a log with the user's answers.
    void openLog(const QString& path, const LogOptions& options);

    /// Runs the current entry's model, in place of whatever is running.
    void run(const RunSettings& settings);
    /// Shows the current forecast for another card. Does nothing unless its recording serves these settings.
    void chooseCard(const RunSettings& settings);
    /// Makes the runs one after the other, and compares them against the first.
    void runAndCompare(const Orders& orders);
    /// Allows the pickled module that trustNeeded() asked about to be loaded, and goes on with its runs.
    void trust(const Model& model);
    /// Also stops reading a trace.
    void stop();
    /// Stops what is running and clears earlier errors, as every new start does.
    void beginAction();
    /// Call it again after the libraries have changed.
    void findDevices();
    /// Call it after a host or a card has been added, changed or forgotten.
    void updateDevices() { m_devices.update(); }

    /// On something that the user has asked for.
    bool working() const {
        return m_queue.running() || m_filesBeingRead > 0 || m_hostFiles.isFetching() || m_scripts.isConnecting();
    }
    bool busy() const { return working() || m_library.loading() || m_matcher.busy() || m_scripts.isStarting(); }
    bool training() const { return m_queue.running() && m_queue.running()->settings.as<TrainTask>(); }
    /// Whether runs for a comparison are still being made.
    bool comparing() const { return m_queue.running() && m_queue.running()->reason == Order::Reason::Comparison; }

signals:
    void busyChanged();
    void progressed(const QString& file, const layerscope::Progress& progress);
    void devicesFound(const layerscope::DeviceList& list);
    /// Answer it with openLog().
    void logQuestionRaised(const QString& path, const layerscope::LogOptions& options,
                           const layerscope::LogQuestion& question);
    /// The runs of this model wait for trust().
    void trustNeeded(const std::shared_ptr<const layerscope::Model>& model);
    /// A Python script was among the files to open. Nothing has been started.
    void scriptOffered(const QString& path);
    /// Saved runs have been opened together.
    void comparisonOpened();

private:
    void connectHosts();
    JobOptions jobOptionsFor(const Model& model, const RunSettings& settings = {}) const;
    void openHere(const QStringList& paths, const RunSettings& settings);

    /// Opens the file in the background, and hands it to `take`. If that fails, it is reported instead.
    void read(const QString& path, const OpenOptions& options, std::function<void(const Opened&)> take);
    void openModel(const QString& path, const RunSettings& settings,
                   const std::optional<std::string>& part = std::nullopt, EntryId replaced = {});
    void openRecording(const QString& path, FileRole role, const std::optional<std::string>& part = std::nullopt);
    void chooseScriptPart(const Entry& entry, const std::string& part);
    void stopRunning();
    void addSavedRun(const Run& saved, bool compared);

    void onStarted(const Order& order);
    void onReread(const std::shared_ptr<const Run>& inspection);
    void onPublished(const std::shared_ptr<const Run>& run);
    void onEnded(const std::optional<Notice>& failure);

    const QStringList m_libraries;
    RunLibrary m_library;
    NoticeBoard m_notices;
    FollowedLogs m_logs{m_library};
    FollowedScripts m_scripts{m_library};
    HostFiles m_hostFiles{m_library};
    TraceMatcher m_matcher{m_library};
    Trust m_trust;
    RunQueue m_queue;
    struct Target {
        /// What the order's next result takes the place of; none for a new one.
        EntryId entry;
        bool hasPublished = false;
    };
    /// By the number of each order that has started.
    std::map<int, Target> m_targets;

    KnownDevices m_devices;

    int m_filesBeingRead = 0;
    /// Shared with the files that are being read. stopRunning() clears it: they still open, but do not start to run.
    std::shared_ptr<bool> m_mayStart = std::make_shared<bool>(true);
    /// Likewise. stop() clears it, and a trace is then read no further.
    std::shared_ptr<std::atomic<bool>> m_mayRead = std::make_shared<std::atomic<bool>>(true);
    Background m_reading;
};

} // namespace layerscope
