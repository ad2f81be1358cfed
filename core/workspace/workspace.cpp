#include "core/workspace/workspace.h"

#include "core/analysis/roll_up.h"
#include "core/formats/read_model.h"
#include "core/formats/io/sniff.h"
#include "core/jobs/helper_request.h"
#include "core/base/error.h"
#include "core/model/file_contents.h"
#include "core/base/text.h"
#include "core/store/saved_run.h"
#include "core/workspace/preferences.h"
#include "ui/style/qt_text.h"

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

std::pair<std::string, std::int64_t> stampOf(const Model& model) {
    return {model.contents->files.at(0).path, model.contents->files[0].modified};
}

/// An earlier result stays, but for a bare inspection, and a dry run whose every figure the new run has too.
bool givesWay(const Entry& earlier, const RunSettings& next) {
    const RunSettings& before = earlier.settings;
    return !earlier.isRun() ||
           (before.dry && !earlier.compared && !next.training && !next.forecast && before.inputs == next.inputs &&
            before.precision == next.precision && before.microbatch == next.microbatch);
}

bool isEmptyLog(const QFileInfo& file) {
    return file.isFile() && file.size() == 0 && isOneOf(file.suffix().toStdString(), "log txt out csv tsv jsonl");
}

std::shared_ptr<const Run> inspectFile(const std::string& path, const std::optional<std::string>& part = std::nullopt) {
    return std::make_shared<Run>(inspectionRun(std::make_shared<Model>(readModel(path, part))));
}

} // namespace

Workspace::Workspace(QStringList libraries, QObject* parent) : EntryList(parent), m_libraries(std::move(libraries)) {
    m_reader.setMaxThreadCount(1); // so that files arrive in the order given
    connect(this, &EntryList::removed, this, [this](int key) {
        std::erase_if(m_queue, [key](const Entry& waiting) { return waiting.key == key; });
        if (m_job && m_running.key == key) {
            m_job.reset();
            startNext();
        }
    });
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

BuildOptions Workspace::buildOptions(const Model& model) const {
    return {.python = preferences::python.get().toStdString(),
            .code = preferences::forModel(model, preferences::Code).toStdString(),
            .architecture = preferences::forModel(model, preferences::Architecture).toStdString(),
            .trust = m_trusted.contains(stampOf(model))};
}

bool Workspace::lacksTrust(const Model& model) const {
    const BuildOptions options = buildOptions(model);
    return needsUnpickling(model, options) && !options.trust;
}

void Workspace::trust() {
    if (m_awaitingTrust.empty())
        return;
    m_trusted.insert(stampOf(*m_awaitingTrust.front().run->model));
    m_queue.insert(m_queue.begin(), m_awaitingTrust.begin(), m_awaitingTrust.end());
    m_awaitingTrust.clear();
    startNext();
}

void Workspace::findDevices() {
    m_deviceQuery = std::make_unique<DeviceQuery>(workerOptions());
    connect(m_deviceQuery.get(), &DeviceQuery::answered, this, [this](const DeviceList& list) {
        m_devices = list;
        emit devicesFound(list);
        emit busyChanged();
    });
    connect(m_deviceQuery.get(), &DeviceQuery::failed, this, &Workspace::reportError);
}

void Workspace::beginAction() {
    stop();
    clearErrors();
}

void Workspace::open(const QStringList& paths, const RunSettings& settings) {
    if (paths.isEmpty())
        return;
    const auto isSaved = [](const QString& path) { return isSavedRun(path.toStdString()); };
    const auto isModel = [&](const QString& path) {
        return !isSaved(path) && (isMeantAsModel(path.toStdString()) || !isTextFile(path.toStdString())) &&
               !isEmptyLog(QFileInfo(path));
    };
    if (!training() && std::any_of(paths.begin(), paths.end(), isModel))
        stop();
    clearErrors();
    const bool together = std::count_if(paths.begin(), paths.end(), isSaved) > 1;
    if (together)
        compareOnly({});
    for (const QString& given : paths) {
        const QString path = QFileInfo(given).absoluteFilePath();
        if (isSaved(path))
            openSavedRun(path, together);
        else if (isModel(path))
            openModel(path, settings);
        else
            openLog(path, {});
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

void Workspace::choosePart(const std::string& part) {
    beginAction();
    openModel(qtText(current()->run->model->file), {.device = current()->settings.device}, part,
              current()->settings.dry && current()->run->label.name.empty() ? current()->key : -1);
}

void Workspace::openModel(const QString& path, const RunSettings& settings, const std::optional<std::string>& part,
                          int replaced) {
    inBackground(path, [=, this, stops = m_stops] {
        return [=, this, inspection = inspectFile(path.toStdString(), part)] {
            preferences::addRecentFile(path);
            Entry entry{inspection, settings, replaced};
            entry.settings.inputs = rememberedInputs(*inspection->model);
            entry.settings.dry = true;
            for (const Entry& earlier : entries()) { // or every opening would leave one more of the same
                if (entry.key < 0 && earlier.settings == entry.settings && earlier.run->label.name.empty() &&
                    earlier.run->model->file == inspection->model->file &&
                    earlier.run->model->part == inspection->model->part)
                    entry.key = earlier.key;
            }
            select(entry.key = put(entry));
            entry.automatic = true;
            if (inspection->model->runnable() && !lacksTrust(*inspection->model) && stops == m_stops &&
                preferences::runAutomatically.get())
                m_queue.push_back(entry);
        };
    });
}

void Workspace::openSavedRun(const QString& path, bool compared) {
    inBackground(path, [=, this] {
        return [=, this, saved = std::make_shared<Run>(readSavedRun(path.toStdString()))] {
            preferences::addRecentFile(path);
            // The id names a file of ours, so it is made anew from the one that the file claims.
            const auto same = std::find_if(entries().begin(), entries().end(), [&](const Entry& it) {
                return it.isRun() && it.run->label.date == saved->label.date &&
                       it.run->model->file == saved->model->file && it.settings == saved->settings &&
                       (!saved->isLog() || it.run->peakBytes() == saved->peakBytes());
            });
            saved->label.id = newRunLabel().id;
            const int key = same != entries().end() ? same->key : put({saved, saved->settings});
            keep(key);
            select(key);
            if (!compared)
                return;
            setCompared(key, true);
            if (EntryList::compared().size() == 1)
                setBaseline(key);
            emit comparisonOpened();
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
    for (const Entry& earlier : entries()) {
        // A kept log that the user has named stays as it was: the file may be of another training by now.
        if (earlier.run->model->file == reader->path() && (earlier.follower || earlier.run->label.name.empty()))
            entry.key = earlier.key;
    }
    entry.follower = std::make_shared<LogFollower>(std::move(reader));
    const int key = put(entry);
    connect(entry.follower.get(), &LogFollower::published, this, [this, key](const std::shared_ptr<const Run>& run) {
        Entry grown = *find(key); // the follower goes with its entry
        auto labelled = std::make_shared<Run>(*run);
        labelled->label = grown.run->label;
        grown.run = std::move(labelled);
        put(std::move(grown));
    });
    keep(key);
    select(key);
}

void Workspace::run(const RunSettings& settings) {
    if (!current() || !current()->run->model->runnable())
        return;
    beginAction();
    enqueue({current()->key, settings}, false);
}

void Workspace::runAndCompare(const std::vector<Order>& orders) {
    beginAction();
    compareOnly({});
    for (const Order& order : orders)
        enqueue(order, true);
}

void Workspace::enqueue(const Order& order, bool compared) {
    const Entry waiting{
        .run = find(order.entry)->run, .settings = order.settings, .key = order.entry, .compared = compared};
    const std::shared_ptr<const Model> model = waiting.run->model;
    if (!model->fromSavedRun && m_filesBeingRead == 0) {
        m_queue.push_back(waiting);
        startNext();
        return;
    }
    inBackground(qtText(model->file), [=, this, stops = m_stops] {
        Entry ready = waiting;
        if (model->fromSavedRun && !QFileInfo::exists(qtText(model->file)))
            throw Error("This run's model, " + model->file +
                        ", is not on this machine. Open a copy of it to run it here.");
        if (model->fromSavedRun)
            ready.run = inspectFile(model->file, model->part.empty() ? std::nullopt : std::optional(model->part));
        return [=, this] {
            if (stops == m_stops)
                m_queue.push_back(ready);
        };
    });
}

void Workspace::startNext() {
    if (!m_job && !m_queue.empty() && lacksTrust(*m_queue.front().run->model)) {
        m_awaitingTrust = std::exchange(m_queue, {});
        emit trustNeeded(m_awaitingTrust.front().run->model);
    }
    if (m_job || m_queue.empty()) {
        emit busyChanged();
        return;
    }
    m_running = std::move(m_queue.front());
    m_queue.pop_front();
    m_runningFor = m_running.key;
    if (const Entry* asking = find(m_running.key); !asking || !givesWay(*asking, m_running.settings))
        m_running.key = -1;
    const auto model = m_running.run->model;
    m_running.run = nullptr;
    WorkerOptions options = workerOptions();
    options.build = buildOptions(*model);
    m_job = std::make_unique<RunJob>(model, m_running.settings, options);
    const QString file = qtText(fileName(model->file));
    connect(m_job.get(), &RunJob::progressed, this,
            [this, file](const Progress& step) { emit progressed(file, step); });
    connect(m_job.get(), &RunJob::published, this, &Workspace::publish);
    connect(m_job.get(), &RunJob::succeeded, this, &Workspace::endJob);
    connect(m_job.get(), &RunJob::failed, this, [this, model](const QString& message) {
        if (m_running.automatic && model->needsPython() && current() && current()->key == m_runningFor)
            emit adviceRaised(message);
        else
            reportError(message);
        endJob();
    });
    emit busyChanged();
    emit progressed(file, {"Starting"});
}

void Workspace::publish(const std::shared_ptr<const Run>& run) {
    const bool isFirst = !std::exchange(m_running.run, run);
    const bool watching =
        current() && (current()->key == m_runningFor || current()->run->model->contents == run->model->contents);
    m_running.key = put(m_running);
    if (isFirst && m_running.compared)
        setCompared(m_running.key, true);
    if (isFirst && watching)
        follow(m_running.key);
    // Only inputs that have run are remembered, and not those of training, which may be a whole data set.
    if (isFirst && !run->training())
        preferences::setInputsFor(qtText(run->model->file), qtText(inputsText(m_running.settings.inputs)));
}

void Workspace::keepResult() {
    if (m_running.run)
        keep(m_running.key);
}

void Workspace::endJob() {
    keepResult();
    m_job->setParent(this);
    m_job.release()->deleteLater(); // we are inside one of its signals
    startNext();
}

void Workspace::stop() {
    ++m_stops;
    m_awaitingTrust.clear();
    m_queue.clear();
    if (m_job) {
        m_job->markStopped();
        keepResult();
    }
    m_job.reset();
    emit busyChanged();
}

} // namespace layerscope
