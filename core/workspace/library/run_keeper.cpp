#include "core/workspace/library/run_keeper.h"

#include "core/base/error.h"
#include "core/store/output_file.h"
#include "core/store/own_folders.h"
#include "core/store/saved_run.h"
#include "core/workspace/library/store_bound.h"

#include <QDir>

namespace layerscope {
namespace {

std::string keptPath(const std::string& id) {
    return RunKeeper::folder().toStdString() + "/" + id + ".lsrun";
}

} // namespace

RunKeeper::RunKeeper() {
    if (makePrivateFolder(folder()))
        m_watcher.addPath(folder());
    const auto rescan = [this] { m_background.start([this](const Background::Ticket& ticket) { scan(ticket); }); };
    connect(&m_watcher, &QFileSystemWatcher::directoryChanged, this, rescan);
    rescan();
    m_background.start([this](const Background::Ticket& ticket) {
        checkBound(ticket);
        ticket.post([this] {
            m_loading = false;
            emit loaded();
        });
    });
}

RunKeeper::~RunKeeper() {
    m_closing = true;
    m_background.finish();
}

QString RunKeeper::folder() {
    return dataFolder() + "/runs";
}

void RunKeeper::keep(std::shared_ptr<const Run> run) {
    const std::string id = run->label.id;
    change(id, std::move(run));
}

void RunKeeper::remove(const std::string& id) {
    change(id, nullptr);
}

void RunKeeper::change(const std::string& id, std::shared_ptr<const Run> run) {
    const std::lock_guard lock(m_mutex);
    if (m_unwritten.insert_or_assign(id, std::move(run)).second)
        m_background.start([this, id](const Background::Ticket& ticket) { write(id, ticket); });
}

void RunKeeper::write(const std::string& id, const Background::Ticket& ticket) {
    std::unique_lock lock(m_mutex);
    const std::shared_ptr<const Run> run = std::move(m_unwritten.extract(id).mapped());
    lock.unlock();
    if (!run) {
        QFile::remove(QString::fromStdString(keptPath(id)));
        m_known.erase(id);
        return;
    }
    try {
        makePrivateFolder(folder());
        writeAtomically(keptPath(id), savedRunText(*run));
        makePrivateFile(QString::fromStdString(keptPath(id)));
        if (m_known.insert_or_assign(id, identityOf(keptPath(id))).second)
            checkBound(ticket);
    } catch (const Error& error) {
        const Notice notice{
            .text =
                std::string("This run will not be here after a restart, unless you save it elsewhere. ") + error.what(),
            .remedy = Remedy::SaveRun};
        ticket.post([this, notice] { emit failed(notice); });
    }
}

void RunKeeper::checkBound(const Background::Ticket& ticket) {
    if (const auto full = fullStoreNotice())
        ticket.post([this, notice = *full] { emit failed(notice); });
}

void RunKeeper::scan(const Background::Ticket& ticket) {
    constexpr std::size_t announcedTogether = 25;
    auto missing = m_known;
    Runs runs;
    const auto announce = [&] { ticket.post([this, some = std::exchange(runs, {})] { emit found(some); }); };
    for (const QFileInfo& file : QDir(folder()).entryInfoList({"*.lsrun"}, QDir::Files, QDir::Time)) {
        if (m_closing)
            return;
        const std::string id = file.completeBaseName().toStdString();
        missing.erase(id);
        if (const FileIdentity identity = identityOf(keptPath(id)); std::exchange(m_known[id], identity) == identity)
            continue;
        try {
            Run run = readSavedRun(keptPath(id));
            run.label.id = id;
            runs.push_back(std::make_shared<const Run>(std::move(run)));
        } catch (const Error& error) {
            const Notice notice{.text = error.what() + (" It is one of the runs kept in " + folder().toStdString()) +
                                        ", and is left as it is."};
            if (QFile::exists(file.filePath()))
                ticket.post([this, notice] { emit failed(notice); });
        }
        if (runs.size() == announcedTogether)
            announce();
    }
    if (!runs.empty())
        announce();
    for (const auto& known : missing) {
        m_known.erase(known.first);
        ticket.post([this, id = known.first] { emit gone(id); });
    }
}

} // namespace layerscope
