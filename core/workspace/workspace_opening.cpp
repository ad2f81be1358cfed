// How the workspace opens files: each is read, and then joins the library in the way that its kind asks for.
#include "core/formats/blueprint.h"
#include "core/workspace/library/same_run.h"
#include "core/workspace/library/script_recording.h"
#include "core/workspace/preferences/host_list.h"
#include "core/workspace/preferences/preferences.h"
#include "core/workspace/workspace.h"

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

} // namespace

void Workspace::open(const QStringList& paths, const RunSettings& settings) {
    QStringList here;
    for (const QString& path : paths) {
        if (const auto remote = parseHostPath(path); !remote) {
            here << path;
        } else if (path.endsWith(".py")) {
            emit scriptOffered(path);
        } else {
            m_notices.clear();
            const Login login{remote->host, hostNamed(remote->host).options.python};
            m_pending.add(QFileInfo(remote->path).fileName(), std::make_unique<Download>(login, remote->path),
                          &Download::succeeded, [this, settings](const QString& copy) { openHere({copy}, settings); });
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

std::pair<EntryId, Opened> Workspace::openNow(const std::string& path, const OpenOptions& options) {
    const Opened opened = openAnything(path, options);
    const EntryId id = m_library.put({opened.run, opened.run->settings});
    m_library.select(id);
    return {id, opened};
}

void Workspace::readInBackground(std::function<Finish(const Background::Ticket&)> work) {
    ++m_filesBeingRead;
    m_reading.start([this, work = std::move(work)](const Background::Ticket& ticket) {
        Finish finish = [] {};
        try {
            finish = work(ticket);
        } catch (const Cancelled&) { // the user knows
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

void Workspace::read(const QString& path, const OpenOptions& options, std::function<void(const Opened&)> take) {
    readInBackground(
        [=, this, take = std::move(take), mayRead = m_mayRead](const Background::Ticket& ticket) -> Finish {
            OpenOptions reporting = options;
            reporting.report = [&, last = 0](double done) mutable {
                if (!*mayRead)
                    throw Cancelled();
                if (const int percent = static_cast<int>(100 * done); std::exchange(last, percent) != percent)
                    ticket.post([=, this] { emit progressed(QFileInfo(path).fileName(), {"Read", percent, 100}); });
            };
            try {
                const Opened opened = openAnything(path.toStdString(), reporting);
                if (opened.role != options.expected)
                    throw Error(
                        {NoticeCode::SourceChanged, path.toStdString() + " changed as it was opened. Open it again."});
                return [=] {
                    const auto original = originalOf(path.toStdString());
                    preferences::addRecentFile(original ? original->text() : path);
                    take(opened);
                };
            } catch (const LogQuestion& question) {
                return [=, this] { emit logQuestionRaised(path, options.log, question); };
            }
        });
    if (!m_queue.running())
        emit progressed(QFileInfo(path).fileName(), {"Reading"});
}

void Workspace::choosePart(const std::string& part) {
    beginAction();
    const Entry& entry = *m_library.current();
    const QString file = QString::fromStdString(entry.run->file);
    switch (entry.run->kind()) {
    case RunKind::Script:
        return chooseScriptPart(entry, entry.run->script->partName(part));
    case RunKind::Trace:
        return openRecording(file, FileRole::Trace, part);
    case RunKind::Snapshot:
        return openRecording(file, FileRole::Snapshot, part);
    default:
        openModel(file, {.device = entry.settings.device, .host = entry.settings.host}, part,
                  entry.settings.as<CountTask>() && !entry.isValued() ? entry.id : EntryId());
    }
}

/// A run that is not being followed may have come from another machine, or have outlived its recording.
void Workspace::chooseScriptPart(const Entry& entry, const std::string& part) {
    const QString file = QString::fromStdString(entry.run->file);
    if (QFileInfo::exists(file) && (m_followed->follows(entry) || entry.run->scriptLines.empty()))
        return openRecording(file, FileRole::Recording, part);
    readInBackground([this, id = entry.id, saved = entry.run, part](const Background::Ticket& /*ticket*/) -> Finish {
        return [this, id, saved, run = partOfSavedScript(saved, part, false)] {
            const bool isSame = isSameRun(*saved, *run) && m_library.find(id);
            const EntryId shown = m_library.put({.run = run, .id = isSame ? id : m_library.entryOf(*run)});
            m_library.keep(shown);
            m_library.select(shown);
        };
    });
}

void Workspace::openModel(const QString& path, const RunSettings& settings, const std::optional<std::string>& part,
                          EntryId replaced) {
    read(path, {FileRole::Model, part}, [=, this, mayStart = m_mayStart](const Opened& opened) {
        Entry entry{opened.run, settings, replaced};
        entry.settings.task = taskOnOpening;
        entry.settings.engine = Engine::Auto; // the worker's dry run is instant
        entry.settings.inputs = rememberedInputs(*opened.run->model);
        for (const Entry& earlier : m_library.entries()) {
            if (!entry.id && earlier.settings == entry.settings && earlier.run->label.name.empty() &&
                isSameRun(*entry.run, *earlier.run))
                entry.id = earlier.id;
        }
        for (const Notice& error : entry.id ? m_notices.errorsOf(entry.id) : Notices())
            m_notices.dismiss(error);
        m_library.select(entry.id = m_library.put(entry));
        if (*mayStart && preferences::runAutomatically.get())
            runAsOnOpening(entry.id);
    });
}

void Workspace::openRecording(const QString& path, FileRole role, const std::optional<std::string>& part) {
    read(path, {.expected = role, .part = part, .isToBeSaved = true}, [this](const Opened& opened) {
        if (opened.recording)
            return m_library.select(m_followed->add(opened));
        const EntryId id = m_library.put({.run = opened.run, .id = m_library.entryOf(*opened.run)});
        m_library.keep(id);
        m_library.select(id);
    });
}

void Workspace::addSavedRun(const Run& saved, bool compared) {
    const auto& entries = m_library.entries();
    const auto same =
        std::find_if(entries.begin(), entries.end(), [&](const Entry& it) { return holdsAllOf(*it.run, saved); });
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
         [this](const Opened& opened) { m_library.select(m_followed->add(opened)); });
}

} // namespace layerscope
