// What the window and the command line both work through: files go to the library, orders to the queue, and results
// back.
#pragma once

#include "core/workspace/destination.h"
#include "core/workspace/following/followed_files.h"
#include "core/workspace/following/running_scripts.h"
#include "core/workspace/opening/open_anything.h"
#include "core/workspace/preferences/known_devices.h"
#include "core/workspace/preferences/trust.h"
#include "core/workspace/queue/plans.h"
#include "core/workspace/queue/run_results.h"
#include "core/workspace/trace_matcher.h"

namespace layerscope {

class Workspace : public QObject {
    Q_OBJECT

public:
    /// The window's. It keeps its runs between starts, and goes by the preferences. `libraries` are loaded in addition
    /// to the remembered ones.
    explicit Workspace(QStringList libraries = {});
    /// That of one command. It starts empty, stores nothing, asks nothing, and runs everything with these options.
    explicit Workspace(const JobOptions& options);
    /// Keeps what training has finished.
    ~Workspace() override;

    RunLibrary& library() { return m_library; }
    const RunLibrary& library() const { return m_library; }
    NoticeBoard& notices() { return m_notices; }
    /// Only the window's workspace has it.
    RunningScripts& scripts() { return *m_scripts; }
    /// Empty until the worker has answered.
    const DeviceList& devices() const { return m_devices.list(); }
    /// For work on the device that these settings name.
    JobOptions jobOptions(const RunSettings& settings = {}) const;
    /// What no export may overwrite.
    FilesInUse filesInUse() const;

    // A command opens files only with openNow().

    /// Reads the files in the background, and starts a dry run of each model with `settings` if the user lets it. A new
    /// model takes the place of one that is being profiled, but waits for training. Several saved runs are compared.
    /// A path may be host:path.
    void open(const QStringList& paths, const RunSettings& settings);
    /// Reads the file at once, and makes it the current entry. It is neither run nor followed. Throws as
    /// openAnything().
    std::pair<EntryId, Opened> openNow(const std::string& path, const OpenOptions& options);
    /// Goes over to another model in the current entry's checkpoint, or to another of its ranks or GPUs.
    void choosePart(const std::string& part);
    /// Reads a log with the user's answers.
    void openLog(const QString& path, const LogOptions& options);

    /// Starts the dry run that a model gets when it is opened, if it can have one without a question.
    void runAsOnOpening(EntryId id);
    /// Now stops whatever is running. Next waits for it, and does nothing if the same is on its way already.
    enum class When { Now, Next };
    /// Runs the current entry's model.
    void run(const RunSettings& settings, When when = When::Now);
    /// Shows the current forecast for other cards, from its recording if that serves these settings.
    void chooseCard(const RunSettings& settings, When when = When::Now);
    /// For a current entry that is of a script. `asked` gives the cards, and the epochs if it has any training.
    void forecastScript(const ForecastTask& asked);
    /// Names a trace's modules after a model's layers. A trace that still has its own names gets that unasked.
    void match(EntryId trace, EntryId model) { m_matcher.match(*m_library.find(trace), *m_library.find(model)); }
    /// Makes the runs one after the other, compares them against the first, and checks the last one's values.
    void runAndCompare(const Orders& orders, When when = When::Now);
    /// Allows the pickled module that trustNeeded() asked about to be loaded, and goes on with its runs.
    void trust(const Model& model);
    /// Also stops reading a trace.
    void stop();
    /// Stops what is running and clears the current entry's errors, as every new start does.
    void beginAction();
    /// Call it again after the libraries have changed.
    void findDevices();
    /// Call it after a host or a card has been added, changed or forgotten.
    void updateDevices() { m_devices.update(); }

    /// On something that the user has asked for.
    bool working() const { return m_queue.running() || m_filesBeingRead > 0 || m_pending.busy(); }
    bool busy() const { return working() || m_library.loading() || m_matcher.busy(); }
    bool training() const { return m_queue.running() && m_queue.running()->settings.as<TrainTask>(); }
    bool tuning() const {
        return m_queue.holds([](const Order& it) { return it.settings.as<TuneTask>() != nullptr; });
    }
    /// Whether runs for a comparison are still being made.
    bool comparing() const;
    bool checkingValues() const;
    /// Whether a run of the current entry's model is being made, or waits its turn.
    bool workingOnCurrent() const;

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
    /// What the main thread does once a file has been read.
    using Finish = std::function<void()>;

    Workspace(QStringList libraries, std::optional<JobOptions> options);
    void rememberInputs(const std::shared_ptr<const Run>& run) const;
    JobOptions jobOptionsFor(const Model& model, const RunSettings& settings = {}) const;
    void openHere(const QStringList& paths, const RunSettings& settings);

    /// An error of `work` is reported.
    void readInBackground(std::function<Finish(const Background::Ticket&)> work);
    /// Opens the file in the background, and hands it to `take`. If that fails, it is reported instead.
    void read(const QString& path, const OpenOptions& options, std::function<void(const Opened&)> take);
    void openModel(const QString& path, const RunSettings& settings,
                   const std::optional<std::string>& part = std::nullopt, EntryId replaced = {});
    void openRecording(const QString& path, FileRole role, const std::optional<std::string>& part = std::nullopt);
    void chooseScriptPart(const Entry& entry, const std::string& part);
    void stopRunning();
    /// Makes way for an order of the current entry. Returns false if it is not needed.
    bool makeWay(const RunSettings& settings, When when);
    void addSavedRun(const Run& saved, bool compared);

    const QStringList m_libraries;
    /// Unset in the window.
    const std::optional<JobOptions> m_givenOptions;
    RunLibrary m_library;
    NoticeBoard m_notices;
    PendingFiles m_pending;
    /// These two are unset in a command.
    std::optional<FollowedFiles> m_followed;
    std::optional<RunningScripts> m_scripts;
    TraceMatcher m_matcher{m_library};
    Trust m_trust;
    RunQueue m_queue;
    RunResults m_results{m_queue, m_library};
    KnownDevices m_devices;

    int m_filesBeingRead = 0;
    /// Shared with the files that are being read. stopRunning() clears it: they still open, but do not start to run.
    std::shared_ptr<bool> m_mayStart = std::make_shared<bool>(true);
    /// Likewise. stop() clears it, and a trace is then read no further.
    std::shared_ptr<std::atomic<bool>> m_mayRead = std::make_shared<std::atomic<bool>>(true);
    Background m_reading;
};

} // namespace layerscope
