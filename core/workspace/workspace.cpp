#include "core/workspace/workspace.h"

#include "core/formats/blueprint.h"
#include "core/jobs/python/preconditions.h"
#include "core/store/own_folders.h"
#include "core/workspace/preferences/host_list.h"
#include "core/workspace/preferences/preferences.h"
#include "core/workspace/queue/plans.h"

#include <QFileInfo>

namespace layerscope {
namespace {

Inputs rememberedInputs(const Model& model) {
    try {
        // The user cannot edit a fixed input, and so could not undo one that was remembered for an earlier file.
        return model.signature.locked() ? Inputs() : parseInputs(preferences::inputsFor(model.file));
    } catch (const Error&) {
        return {};
    }
}

/// The table of all cards is what the user goes back to.
bool staysBesideAnotherCard(const Entry& entry) {
    return entry.isValued() || (entry.run->forecast && !entry.run->forecast->cards.empty());
}

/// A new run replaces an inspection. It also replaces a dry run with the same input, since it has all of that one's
/// figures, and a forecast that is only being shown for another card. Other results are kept.
bool isReplacedBy(const Entry& earlier, const Order& order) {
    const RunSettings& before = earlier.settings;
    const RunSettings& next = order.settings;
    if (order.reason == Order::Reason::AnotherCard)
        return !staysBesideAnotherCard(earlier);
    return !earlier.isRun() ||
           (before.as<CountTask>() && !earlier.isValued() && (next.as<CountTask>() || next.as<ProfileTask>()) &&
            before.inputs == next.inputs && before.precision == next.precision && before.autocast == next.autocast &&
            before.eagerAttention == next.eagerAttention && before.microbatch == next.microbatch);
}

/// Whether both runs are known to be of one file, as it was. Runs of version 1 of the format do not say.
bool areOfSameFile(const Run& one, const Run& other) {
    return !one.model->sources.empty() && !other.model->sources.empty() &&
           one.model->sources[0] == other.model->sources[0];
}

/// Whether an entry shows this very file as opening it does, so that opening it again need not add another.
bool showsOpened(const Entry& entry, const Entry& opened) {
    const auto& model = entry.run->model;
    if (!model || entry.settings != opened.settings || !entry.run->label.name.empty() ||
        model->file != opened.run->file || model->part != opened.run->model->part)
        return false;
    return !entry.isRun() || areOfSameFile(*entry.run, *opened.run);
}

/// The same file with the same figures, so that opening it again need not add an entry.
bool isOfSameRecording(const Run& one, const Run& other) {
    const auto figuresOf = [](const Run& run) {
        const TraceSummary trace = run.trace.value_or(TraceSummary());
        return std::tuple(run.file, run.origin, run.peakBytes(), trace.rank, trace.wallMilliseconds,
                          trace.kernelMilliseconds);
    };
    return figuresOf(one) == figuresOf(other);
}

bool isCopyOf(const Run& run, const Run& other) {
    return run.origin && run.label.date == other.label.date && run.file == other.file &&
           run.settings == other.settings && run.peakBytes() == other.peakBytes() &&
           (!run.script || !other.script || run.script->shownRank == other.script->shownRank) &&
           (!run.history || !other.history || run.history->length() >= other.history->length());
}

} // namespace

Workspace::Workspace(QStringList libraries)
    : m_libraries(std::move(libraries)),
      m_queue(std::bind_front(&Workspace::jobOptionsFor, this), RunQueue::Untrusted::Ask) {
    makePreferencesPrivate();
    connect(&m_library, &RunLibrary::loaded, this, &Workspace::busyChanged);
    connect(&m_library, &RunLibrary::failed, &m_notices, &NoticeBoard::reportError);
    connect(&m_library, &RunLibrary::navigated, this, [this] { m_notices.advise(std::nullopt); });
    connect(&m_library, &RunLibrary::removed, this, [this](EntryId id) {
        m_queue.dropWaiting(id);
        for (const auto& [number, target] : std::map(m_targets)) {
            if (target.entry == id)
                m_queue.abandonPaused(number);
        }
        if (m_queue.running() && m_targets[m_queue.running()->number].entry == id)
            m_queue.abandonRunning();
    });
    connect(&m_matcher, &TraceMatcher::busyChanged, this, &Workspace::busyChanged);
    connect(&m_logs, &FollowedLogs::restarted, &m_notices, &NoticeBoard::advise);
    connect(&m_scripts, &FollowedScripts::begun, &m_library, &RunLibrary::select);
    connect(&m_scripts, &FollowedScripts::failed, &m_notices, &NoticeBoard::reportError);
    connect(&m_queue, &RunQueue::started, this, &Workspace::onStarted);
    connect(&m_queue, &RunQueue::reread, this, &Workspace::onReread);
    connect(&m_queue, &RunQueue::published, this, &Workspace::onPublished);
    connect(&m_queue, &RunQueue::ended, this, &Workspace::onEnded);
    connect(&m_queue, &RunQueue::trustNeeded, this, &Workspace::trustNeeded);
    connect(&m_queue, &RunQueue::busyChanged, this, &Workspace::busyChanged);
    connect(&m_queue, &RunQueue::progressed, this, [this](const Progress& step) {
        emit progressed(QString::fromStdString(modelName(m_queue.running()->of->file)), step);
    });
    connectHosts();
    m_reading.start([](const Background::Ticket& /*ticket*/) { ExportCache::removeAbandonedDrafts(); });
}

void Workspace::connectHosts() {
    connect(&m_devices, &KnownDevices::failed, &m_notices, &NoticeBoard::reportError);
    connect(&m_devices, &KnownDevices::changed, this, &Workspace::devicesFound);
    connect(&m_devices, &KnownDevices::changed, this, &Workspace::busyChanged);
    connect(&m_hostFiles, &HostFiles::failed, &m_notices, &NoticeBoard::reportError);
    connect(&m_hostFiles, &HostFiles::recovered, &m_notices, &NoticeBoard::dismiss);
    connect(&m_hostFiles, &HostFiles::progressed, this, &Workspace::progressed);
    connect(&m_hostFiles, &HostFiles::busyChanged, this, &Workspace::busyChanged);
    connect(&m_scripts, &FollowedScripts::progressed, this, &Workspace::progressed);
    connect(&m_scripts, &FollowedScripts::busyChanged, this, &Workspace::busyChanged);
    connect(&m_scripts, &FollowedScripts::startedOnHost, this,
            [this](const HostPath& recording) { open({recording.text()}, {}); });
}

Workspace::~Workspace() {
    // Whoever listened may be half destroyed.
    for (QObject* part : std::initializer_list<QObject*>{this, &m_library, &m_notices})
        part->blockSignals(true);
    stop();
    HostLink::closeAll();
}

JobOptions Workspace::jobOptions(const RunSettings& settings) const {
    JobOptions options{.build = {.python = preferences::python.get().toStdString()}};
    if (settings.host.empty())
        options.devicePython = m_devices.pythonFor(settings.device);
    else
        options.host = hostNamed(settings.host).options;
    for (const QString& library : m_libraries + preferences::libraries.get())
        options.libraries.push_back(library.toStdString());
    if (const int seconds = preferences::timeLimitSeconds.get(); seconds >= 0)
        options.timeout = std::chrono::seconds(seconds);
    return options;
}

JobOptions Workspace::jobOptionsFor(const Model& model, const RunSettings& settings) const {
    JobOptions options = jobOptions(settings);
    options.build = {.python = options.build.python,
                     .code = preferences::forModel(model, preferences::Code).toStdString(),
                     .architecture = preferences::forModel(model, preferences::Architecture).toStdString(),
                     .trust = m_trust.covers(model),
                     .base = preferences::forModel(model, preferences::Base).toStdString()};
    return options;
}

FilesInUse Workspace::filesInUse() const {
    FilesInUse files;
    files.add(jobOptions());
    for (const Entry& entry : m_library.entries()) {
        files.add(*entry.run);
        files.add(entry.settings);
        if (entry.run->model)
            files.add(jobOptionsFor(*entry.run->model));
    }
    return files;
}

void Workspace::findDevices() {
    m_devices.find(jobOptions());
}

void Workspace::open(const QStringList& paths, const RunSettings& settings) {
    QStringList here;
    for (const QString& path : paths) {
        if (const auto remote = parseHostPath(path); !remote) {
            here << path;
        } else if (path.endsWith(".py")) {
            emit scriptOffered(path);
        } else {
            m_notices.clear();
            m_hostFiles.fetch(*remote, [this, settings](const QString& copy) { openHere({copy}, settings); });
        }
    }
    openHere(here, settings);
}

void Workspace::openHere(const QStringList& paths, const RunSettings& settings) {
    if (paths.isEmpty())
        return;
    QList<FileRole> roles;
    for (const QString& path : paths)
        roles << roleOf(path.toStdString());
    if (!training() && roles.contains(FileRole::Model))
        stopRunning();
    m_notices.clear();
    const bool together = roles.count(FileRole::SavedRun) > 1;
    if (together)
        m_library.compareOnly({});
    for (qsizetype i = 0; i < paths.size(); ++i) {
        const QString path = isModelName(paths[i].toStdString()) && !paths[i].contains(".py:")
                                 ? paths[i]
                                 : QFileInfo(paths[i]).absoluteFilePath();
        if (roles[i] == FileRole::Model)
            openModel(path, settings);
        else if (roles[i] == FileRole::Log)
            openLog(path, {});
        else if (roles[i] == FileRole::Script)
            emit scriptOffered(path);
        else if (roles[i] != FileRole::SavedRun)
            openRecording(path, roles[i]);
        else
            read(path, {FileRole::SavedRun},
                 [this, together](const Opened& opened) { addSavedRun(*opened.run, together); });
    }
}

void Workspace::read(const QString& path, const OpenOptions& options, std::function<void(const Opened&)> take) {
    ++m_filesBeingRead;
    m_reading.start([=, this, take = std::move(take), mayRead = m_mayRead](const Background::Ticket& ticket) {
        OpenOptions reporting = options;
        reporting.report = [&, last = 0](double done) mutable {
            if (!*mayRead)
                throw Cancelled();
            if (const int percent = static_cast<int>(100 * done); std::exchange(last, percent) != percent)
                ticket.post([=, this] { emit progressed(QFileInfo(path).fileName(), {"Read", percent, 100}); });
        };
        std::function<void()> finish = [] {};
        try {
            const Opened opened = openAnything(path.toStdString(), reporting);
            if (opened.role != options.expected)
                throw Error(
                    {NoticeCode::SourceChanged, path.toStdString() + " changed as it was opened. Open it again."});
            finish = [=] {
                const auto original = originalOf(path.toStdString());
                preferences::addRecentFile(original ? original->text() : path);
                take(opened);
            };
        } catch (const Cancelled&) { // the user knows
        } catch (const LogQuestion& question) {
            finish = [=, this] { emit logQuestionRaised(path, options.log, question); };
        } catch (const std::exception& error) {
            finish = [this, notice = noticeOf(error)] { m_notices.reportError(notice); };
        }
        ticket.post([this, finish] {
            finish();
            --m_filesBeingRead;
            emit busyChanged();
        });
    });
    emit busyChanged();
    if (!m_queue.running())
        emit progressed(QFileInfo(path).fileName(), {"Reading"});
}

void Workspace::choosePart(const std::string& part) {
    beginAction();
    const Entry& entry = *m_library.current();
    if (entry.run->script)
        return chooseScriptPart(entry, entry.run->script->partName(part));
    if (!entry.run->model)
        return openRecording(QString::fromStdString(entry.run->file),
                             entry.run->trace ? FileRole::Trace : FileRole::Snapshot, part);
    openModel(QString::fromStdString(entry.run->file), {.device = entry.settings.device, .host = entry.settings.host},
              part, entry.settings.as<CountTask>() && !entry.isValued() ? entry.id : EntryId());
}

/// A run that is not being followed may have come from another machine, or have outlived its recording.
void Workspace::chooseScriptPart(const Entry& entry, const std::string& part) {
    const QString file = QString::fromStdString(entry.run->file);
    if (QFileInfo::exists(file) && (m_scripts.follows(entry) || entry.run->scriptLines.empty()))
        return openRecording(file, FileRole::Recording, part);
    ++m_filesBeingRead;
    m_reading.start([this, id = entry.id, saved = entry.run, part](const Background::Ticket& ticket) {
        std::function<void()> finish;
        try {
            finish = [this, id, saved, run = partOfSavedScript(saved, part, false)] {
                const bool isSame = run->label.id == saved->label.id && m_library.find(id);
                const EntryId shown = isSame ? m_library.put({.run = run, .id = id}) : m_scripts.add(run, nullptr);
                m_library.keep(shown);
                m_library.select(shown);
            };
        } catch (const std::exception& error) {
            finish = [this, notice = noticeOf(error)] { m_notices.reportError(notice); };
        }
        ticket.post([this, finish] {
            finish();
            --m_filesBeingRead;
            emit busyChanged();
        });
    });
    emit busyChanged();
}

void Workspace::openModel(const QString& path, const RunSettings& settings, const std::optional<std::string>& part,
                          EntryId replaced) {
    read(path, {FileRole::Model, part}, [=, this, mayStart = m_mayStart](const Opened& opened) {
        const Model& model = *opened.run->model;
        Entry entry{opened.run, settings, replaced};
        entry.settings.task = taskOnOpening;
        entry.settings.engine = Engine::Auto; // the worker's dry run is instant
        entry.settings.inputs = rememberedInputs(model);
        for (const Entry& earlier : m_library.entries()) {
            if (!entry.id && showsOpened(earlier, entry))
                entry.id = earlier.id;
        }
        m_library.select(entry.id = m_library.put(entry));
        const BuildOptions build = jobOptionsFor(model).build;
        if (*mayStart && model.runnable() && (build.trust || !needsUnpickling(model, build)) &&
            preferences::runAutomatically.get())
            m_queue.add({entry.run, entry.settings, entry.id, Order::Reason::Opened});
    });
}

void Workspace::openRecording(const QString& path, FileRole role, const std::optional<std::string>& part) {
    read(path, {.expected = role, .part = part, .isToBeSaved = true}, [this](const Opened& opened) {
        if (opened.recording)
            return m_library.select(m_scripts.add(opened.run, opened.recording));
        EntryId id;
        for (const Entry& earlier : m_library.entries()) {
            if (isOfSameRecording(*earlier.run, *opened.run))
                id = earlier.id;
        }
        id = m_library.put({.run = opened.run, .id = id});
        m_library.keep(id);
        m_library.select(id);
    });
}

void Workspace::addSavedRun(const Run& saved, bool compared) {
    const auto& entries = m_library.entries();
    const auto same =
        std::find_if(entries.begin(), entries.end(), [&](const Entry& it) { return isCopyOf(*it.run, saved); });
    EntryId id = same == entries.end() ? EntryId() : same->id;
    if (!id) {
        auto run = std::make_shared<Run>(saved);
        run->label.id = newRunLabel().id; // it becomes the name of a file of ours, so the file's own is not trusted
        id = m_library.put({run, run->settings});
    }
    m_library.keep(id);
    m_library.select(id);
    if (!compared)
        return;
    m_library.setCompared(id, true);
    if (m_library.compared().size() == 1)
        m_library.setBaseline(id);
    emit comparisonOpened();
}

void Workspace::openLog(const QString& path, const LogOptions& options) {
    read(path, {.expected = FileRole::Log, .log = options},
         [this](const Opened& opened) { m_library.select(m_logs.add(opened.run, opened.reader)); });
}

void Workspace::run(const RunSettings& settings) {
    if (!m_library.current() || !m_library.current()->run->runnable())
        return;
    beginAction();
    m_queue.add({m_library.current()->run, settings, m_library.current()->id});
}

void Workspace::chooseCard(const RunSettings& settings) {
    const Entry* entry = m_library.current();
    // Nothing but the user ends training.
    if (!entry || training() || entry->settings == settings)
        return;
    if (!servesForecast(*entry->run, settings)) // as where this card runs other kernels
        return entry->run->forecast && !entry->run->recording.empty() ? run(settings) : void();
    beginAction();
    entry = m_library.current();
    m_queue.add({entry->run, settings, entry->id, Order::Reason::AnotherCard,
                 staysBesideAnotherCard(*entry) ? std::nullopt : std::optional(entry->run->label)});
}

void Workspace::runAndCompare(const Orders& orders) {
    beginAction();
    m_library.compareOnly({});
    Orders inTurn = orders; // a forecast takes a second, and can be read while the others run
    std::stable_partition(inTurn.begin(), inTurn.end(), [](const Order& it) { return it.settings.onShapesAlone(); });
    interleave(inTurn);
    for (Order& order : inTurn) {
        order.reason = Order::Reason::Comparison;
        m_queue.add(std::move(order));
    }
}

void Workspace::trust(const Model& model) {
    m_trust.give(model);
    m_queue.resume();
}

void Workspace::stop() {
    m_hostFiles.stop();
    m_scripts.stopConnecting();
    *std::exchange(m_mayRead, std::make_shared<std::atomic<bool>>(true)) = false;
    stopRunning();
}

void Workspace::stopRunning() {
    *std::exchange(m_mayStart, std::make_shared<bool>(true)) = false;
    m_queue.stop();
    m_targets.clear();
}

void Workspace::beginAction() {
    stopRunning();
    m_notices.clear();
}

void Workspace::onStarted(const Order& order) {
    const Entry* asking = m_library.find(order.entry);
    m_targets[order.number] = {asking && isReplacedBy(*asking, order) ? order.entry : EntryId()};
    emit progressed(QString::fromStdString(modelName(order.of->file)), {"Starting"});
}

void Workspace::onReread(const std::shared_ptr<const Run>& inspection) {
    if (const Entry* target = m_library.find(m_targets[m_queue.running()->number].entry); target && !target->isRun())
        m_library.put({inspection, target->settings, target->id});
    m_notices.advise(
        Notice{NoticeCode::SourceChanged,
               fileName(inspection->file) + ", or a file that it is built from, has changed. It has been read again."});
}

void Workspace::onPublished(const std::shared_ptr<const Run>& run) {
    const Order order = *m_queue.running();
    auto [entry, hasPublished] = m_targets[order.number];
    const Entry* shown = m_library.current();
    const bool watching = shown && (shown->id == order.entry || (shown->run->model && run->model->contents &&
                                                                 shown->run->model->contents == run->model->contents));
    if (const Entry* target = m_library.find(entry); target && target->isRun() && !hasPublished &&
                                                     order.reason != Order::Reason::AnotherCard &&
                                                     !areOfSameFile(*target->run, *run))
        entry = {}; // the result of an earlier file stays
    entry = m_library.put({run, order.settings, entry});
    m_targets[order.number] = {entry, true};
    if (run->history && !run->history->epochs.empty()) // so that a kill loses none
        m_library.keep(entry);
    if (hasPublished)
        return;
    if (order.reason == Order::Reason::Comparison) {
        m_library.setCompared(entry, true);
        if (const auto compared = m_library.compared(); !run->forecast && compared.at(0)->run->forecast)
            m_library.setBaseline(entry);
    }
    if (watching)
        m_library.follow(entry);
    // Only inputs that have run are remembered, and not those of training, which may be a whole data set.
    if (!run->training() && order.reason != Order::Reason::AnotherCard)
        preferences::setInputsFor(run->file, inputsText(order.settings.inputs));
}

void Workspace::onEnded(const std::optional<Notice>& failure) {
    const auto [entry, hasPublished] = m_targets[m_queue.running()->number];
    m_targets.erase(m_queue.running()->number);
    if (hasPublished)
        m_library.keep(entry);
    if (!failure)
        return;
    const Order& order = *m_queue.running();
    const bool shown = m_library.current() && m_library.current()->id == order.entry;
    // What was asked for is there in both cases: a checkpoint's layers, or the verdict for another card.
    if ((order.reason == Order::Reason::Opened && order.of->model->needsPython() && shown) ||
        (order.reason == Order::Reason::AnotherCard && hasPublished))
        m_notices.advise(failure);
    else
        m_notices.reportError(*failure);
}

} // namespace layerscope
