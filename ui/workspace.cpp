#include "ui/workspace.h"

#include "core/analysis/roll_up.h"
#include "core/formats/read_model.h"
#include "core/model/error.h"
#include "ui/preferences.h"
#include "ui/qt_text.h"

#include <QFileInfo>

namespace layerscope {
namespace {

Inputs rememberedInputs(const Model& model) {
    try {
        // A locked input cannot be edited, so one remembered for an earlier file of this name could not be undone.
        return model.signature.locked() ? Inputs()
                                        : parseInputs(preferences::inputsFor(qtText(model.file)).toStdString());
    } catch (const Error&) {
        return {};
    }
}

} // namespace

Workspace::Workspace(QStringList libraries, QObject* parent) : QObject(parent), m_libraries(std::move(libraries)) {
    m_reader.setMaxThreadCount(1); // so that files arrive in the order given
}

Workspace::~Workspace() {
    m_reader.clear();
    m_reader.waitForDone();
}

WorkerOptions Workspace::workerOptions() const {
    WorkerOptions options;
    for (const QString& library : m_libraries + preferences::libraries.get())
        options.libraries.push_back(library.toStdString());
    if (const int seconds = preferences::timeLimitSeconds.get(); seconds >= 0)
        options.patience = std::chrono::seconds(seconds);
    return options;
}

void Workspace::findDevices() {
    m_deviceQuery = std::make_unique<DeviceQuery>(workerOptions());
    connect(m_deviceQuery.get(), &DeviceQuery::answered, this, &Workspace::devicesFound);
    connect(m_deviceQuery.get(), &DeviceQuery::failed, this, &Workspace::reportError);
}

void Workspace::beginAction() {
    stop();
    m_errors.clear();
    emit errorsChanged();
}

void Workspace::open(const QStringList& paths, const RunSettings& settings) {
    if (paths.isEmpty())
        return;
    const auto isLog = [](const QString& path) { return isTextFile(path.toStdString()); };
    if (!training() && !std::all_of(paths.begin(), paths.end(), isLog))
        stop();
    m_errors.clear();
    emit errorsChanged();
    for (const QString& given : paths) {
        const QString path = QFileInfo(given).absoluteFilePath();
        if (isLog(path))
            openLog(path, {});
        else
            openModel(path, settings);
    }
}

void Workspace::inBackground(const QString& path, std::function<std::function<void()>()> read) {
    ++m_filesBeingRead;
    m_reader.start([this, read = std::move(read)] {
        std::function<void()> finish;
        try {
            finish = read();
        } catch (const std::exception& error) {
            finish = [this, message = QString(error.what())] { reportError(message); };
        }
        QMetaObject::invokeMethod(this, [this, finish] {
            --m_filesBeingRead;
            finish();
            startNext();
        });
    });
    emit busyChanged();
    if (!m_job)
        emit progressed(QFileInfo(path).fileName(), {"Reading"});
}

void Workspace::openModel(const QString& path, const RunSettings& settings) {
    inBackground(path, [=, this, stops = m_stops] {
        const auto inspection =
            std::make_shared<Run>(inspectionRun(std::make_shared<Model>(readModel(path.toStdString()))));
        return [=, this] {
            addFile(inspection, settings);
            if (inspection->model->runnable() && stops == m_stops && preferences::runAutomatically.get())
                m_queue.push_back(m_entries.back());
        };
    });
}

void Workspace::openLog(const QString& path, const LogOptions& options) {
    inBackground(path, [=, this]() -> std::function<void()> {
        const auto reader = std::make_shared<LogReader>(path.toStdString(), options);
        reader->update();
        try {
            return [=, this, run = runOf(*reader)] { addLog({.run = run, .logOptions = options}, reader); };
        } catch (const LogQuestion& question) {
            return [=, this] { emit logQuestionRaised(path, options, question); };
        }
    });
}

void Workspace::addLog(Entry entry, std::shared_ptr<LogReader> reader) {
    preferences::addRecentFile(qtText(reader->path()));
    const auto entryFor = [this, file = reader->path()] {
        return std::find_if(m_entries.begin(), m_entries.end(),
                            [&](const Entry& it) { return it.run->model->file == file; });
    };
    entry.follower = std::make_shared<LogFollower>(std::move(reader));
    connect(entry.follower.get(), &LogFollower::published, this,
            [this, entryFor](const std::shared_ptr<const Run>& run) {
                entryFor()->run = run; // the follower goes with its entry
                emit entriesChanged();
            });
    const auto earlier = entryFor();
    const auto place = earlier - m_entries.begin();
    entry.colour = earlier != m_entries.end() && earlier->colour >= 0 ? earlier->colour : m_nextColour++;
    (earlier != m_entries.end() ? *earlier : m_entries.emplace_back()) = std::move(entry);
    select(static_cast<int>(place));
}

void Workspace::addFile(const std::shared_ptr<const Run>& inspection, RunSettings settings) {
    preferences::addRecentFile(qtText(inspection->model->file));
    settings.inputs = rememberedInputs(*inspection->model);
    m_entries.push_back({inspection, std::move(settings)});
    select(static_cast<int>(m_entries.size()) - 1);
}

void Workspace::run(const RunSettings& settings) {
    if (!current() || !current()->run->model->runnable())
        return;
    beginAction();
    m_queue.push_back({current()->run, settings});
    startNext();
}

void Workspace::startNext() {
    if (m_job || m_queue.empty()) {
        emit busyChanged();
        return;
    }
    m_running = std::move(m_queue.front());
    m_queue.pop_front();
    const auto model = m_running.run->model;
    if (m_running.run->execution) // an earlier result stays; only a bare inspection gives way
        m_running.run = nullptr;

    m_job = std::make_unique<RunJob>(model, m_running.settings, workerOptions());
    const QString file = qtText(fileName(model->file));
    connect(m_job.get(), &RunJob::progressed, this,
            [this, file](const Progress& step) { emit progressed(file, step); });
    connect(m_job.get(), &RunJob::published, this, &Workspace::publish);
    connect(m_job.get(), &RunJob::succeeded, this, &Workspace::endJob);
    connect(m_job.get(), &RunJob::failed, this, [this](const QString& message) {
        reportError(message);
        endJob();
    });
    emit busyChanged();
    emit progressed(file, {"Starting"});
}

void Workspace::publish(const std::shared_ptr<const Run>& run) {
    const auto replaced = std::find_if(m_entries.begin(), m_entries.end(),
                                       [this](const Entry& entry) { return entry.run == m_running.run; });
    m_running.run = run;
    if (run->history && m_running.colour < 0)
        m_running.colour = m_nextColour++;
    if (replaced != m_entries.end()) {
        *replaced = m_running;
    } else {
        const bool watching = current() && current()->run->model == run->model;
        m_entries.push_back(m_running);
        if (watching)
            m_current = static_cast<int>(m_entries.size()) - 1;
    }
    // Only inputs that have run are remembered, and not those of training, which may be a whole data set.
    if (!run->training())
        preferences::setInputsFor(qtText(run->model->file), qtText(inputsText(m_running.settings.inputs)));
    emit entriesChanged();
}

void Workspace::endJob() {
    m_job->setParent(this);
    m_job.release()->deleteLater(); // we are inside one of its signals
    startNext();
}

void Workspace::stop() {
    ++m_stops;
    m_queue.clear();
    if (m_job)
        m_job->markStopped();
    m_job.reset();
    emit busyChanged();
}

void Workspace::select(int index) {
    m_current = index;
    emit entriesChanged();
    emit navigated();
}

void Workspace::closeCurrent() {
    if (!current())
        return;
    const auto closed = current()->run;
    std::erase_if(m_queue, [&](const Entry& waiting) { return waiting.run == closed; });
    if (m_job && m_running.run == closed) {
        m_job.reset();
        startNext();
    }
    m_entries.erase(m_entries.begin() + m_current);
    select(std::min(m_current, static_cast<int>(m_entries.size()) - 1));
}

void Workspace::reportError(const QString& message) {
    if (!m_errors.contains(message))
        m_errors.append(message);
    emit errorsChanged();
}

void Workspace::dismissError(const QString& message) {
    m_errors.removeAll(message);
    emit errorsChanged();
}

} // namespace layerscope
