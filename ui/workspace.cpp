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

void Workspace::open(const QStringList& paths, const ProfileSettings& settings) {
    if (paths.isEmpty())
        return;
    beginAction();
    for (const QString& given : paths) {
        ++m_filesBeingRead;
        m_reader.start([this, settings, stops = m_stops, path = QFileInfo(given).absoluteFilePath()] {
            std::shared_ptr<const Run> inspection;
            QString failure;
            try {
                inspection =
                    std::make_shared<Run>(inspectionRun(std::make_shared<Model>(readModel(path.toStdString()))));
            } catch (const std::exception& error) {
                failure = error.what();
            }
            QMetaObject::invokeMethod(this, [=, this] {
                --m_filesBeingRead;
                if (inspection)
                    addFile(inspection, settings);
                else
                    reportError(failure);
                if (inspection && inspection->model->runnable() && stops == m_stops &&
                    preferences::runAutomatically.get())
                    m_queue.push_back(m_entries.back());
                startNext();
            });
        });
    }
    emit busyChanged();
    emit progressed(QFileInfo(paths.first()).fileName(), {"Reading"});
}

void Workspace::addFile(const std::shared_ptr<const Run>& inspection, ProfileSettings settings) {
    preferences::addRecentFile(qtText(inspection->model->file));
    settings.inputs = rememberedInputs(*inspection->model);
    m_entries.push_back({inspection, std::move(settings)});
    select(static_cast<int>(m_entries.size()) - 1);
}

void Workspace::run(const ProfileSettings& settings) {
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

    m_job = std::make_unique<ProfileJob>(model, m_running.settings, workerOptions());
    const QString file = qtText(fileName(model->file));
    connect(m_job.get(), &ProfileJob::progressed, this,
            [this, file](const Progress& step) { emit progressed(file, step); });
    connect(m_job.get(), &ProfileJob::published, this, &Workspace::publish);
    connect(m_job.get(), &ProfileJob::succeeded, this, &Workspace::endJob);
    connect(m_job.get(), &ProfileJob::failed, this, [this](const QString& message) {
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
    if (replaced != m_entries.end()) {
        *replaced = m_running;
    } else {
        const bool watching = current() && current()->run->model == run->model;
        m_entries.push_back(m_running);
        if (watching)
            m_current = static_cast<int>(m_entries.size()) - 1;
    }
    // Only inputs that have run are remembered.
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
