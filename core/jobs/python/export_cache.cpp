#include "core/jobs/python/export_cache.h"

#include "core/base/error.h"
#include "core/jobs/launch/launcher.h"
#include "core/protocol/messages.h"
#include "core/store/output_file.h"
#include "core/store/own_folders.h"

#include <QCryptographicHash>
#include <QDir>
#include <QProcessEnvironment>
#include <QTemporaryFile>
#include <QUuid>

#include <filesystem>

namespace layerscope {
namespace {

QString recordIn(const QString& folder) {
    return folder + "/.record.json";
}

std::string digestOf(const QByteArray& bytes) {
    return QCryptographicHash::hash(bytes, QCryptographicHash::Sha256).toHex().left(32).toStdString();
}

/// It differs whenever the dependency does. A variable may hold a secret, so only its hash is stored.
std::string fingerprintOf(const Dependency& dependency) {
    const QString name = QFile::decodeName(dependency.name.c_str());
    switch (dependency.kind) {
    case Dependency::Kind::Presence:
        return QFileInfo::exists(name) ? "present" : "absent";
    case Dependency::Kind::Listing:
        return digestOf(QDir(name).entryList(QDir::AllEntries | QDir::Hidden, QDir::Name).join('/').toUtf8());
    case Dependency::Kind::Variable:
        return qEnvironmentVariableIsSet(dependency.name.c_str()) ? digestOf(qgetenv(dependency.name.c_str()))
                                                                  : "unset";
    case Dependency::Kind::VariableNames:
        return digestOf(QProcessEnvironment::systemEnvironment().keys().join('=').toUtf8());
    case Dependency::Kind::File:
        break;
    }
    const auto [bytes, modified, changed] = identityOf(dependency.name);
    return std::to_string(bytes) + " " + std::to_string(modified) + " " + std::to_string(changed);
}

constexpr const char* cacheAdvice = " Make room there, or set XDG_CACHE_HOME to a folder that you may write in.";

[[noreturn]] void refuseCache(const std::string& cause) {
    throw Error({NoticeCode::CacheUnwritable, "Its graph cannot be written to the cache in " +
                                                  ExportCache::folder().toStdString() + ": " + cause + "." +
                                                  cacheAdvice});
}

/// A lock counts as stale only once its process has gone.
std::unique_ptr<QLockFile> lockOn(const QString& draft) {
    auto lock = std::make_unique<QLockFile>(draft + ".lock");
    lock->setStaleLockTime(0);
    return lock->tryLock() ? std::move(lock) : nullptr;
}

void trim(const QString& kept) {
    std::vector<std::tuple<QDateTime, qint64, QString>> entries;
    for (const QFileInfo& entry : QDir(ExportCache::folder()).entryInfoList(QDir::Dirs | QDir::NoDotAndDotDot)) {
        qint64 bytes = 0;
        for (const QFileInfo& file : QDir(entry.filePath()).entryInfoList(QDir::Files | QDir::Hidden))
            bytes += file.size();
        if (!entry.fileName().startsWith("draft"))
            entries.emplace_back(QFileInfo(recordIn(entry.filePath())).lastModified(), bytes, entry.filePath());
    }
    std::sort(entries.rbegin(), entries.rend());
    qint64 total = 0;
    for (const auto& [used, bytes, path] : entries) {
        if ((total += bytes) > cacheBoundBytes() && path != kept)
            QDir(path).removeRecursively();
    }
}

} // namespace

ExportCache::ExportCache(const std::string& key, QString graphName)
    : m_entry(folder() + "/" + digestOf(QByteArray::fromStdString(key)).c_str()), m_graphName(std::move(graphName)) {
    removeAbandonedDrafts();
}

ExportCache::~ExportCache() {
    if (!m_draft.isEmpty())
        QDir(m_draft).removeRecursively();
}

QString ExportCache::folder() {
    // A live module may change at any time, so its graph goes where it ends with the call.
    return (lenderSocket().isEmpty() ? cacheFolder() : QFileInfo(lenderSocket()).path()) + "/exports";
}

void ExportCache::removeAbandonedDrafts() {
    for (const QFileInfo& found : QDir(folder()).entryInfoList({"draft*"}, QDir::Dirs | QDir::Files)) {
        const QString draft = found.dir().filePath(found.baseName());
        if (const auto lock = lockOn(draft))
            QDir(draft).removeRecursively();
    }
}

std::optional<Built> ExportCache::find() const {
    QFile file(recordIn(m_entry));
    if (!file.open(QIODevice::ReadOnly))
        return std::nullopt;
    std::optional<Message> message;
    try {
        message = decodeMessage(file.readAll().toStdString());
    } catch (const Error&) {
        return std::nullopt;
    }
    const Built* built = message ? std::get_if<Built>(&*message) : nullptr;
    const auto hasChanged = [](const Dependency& it) { return fingerprintOf(it) != it.fingerprint; };
    if (!built || identityOf(graph().toStdString()).bytes != built->graph.bytes ||
        identityOf(graph().toStdString()).modified != built->graph.modified ||
        std::any_of(built->dependencies.begin(), built->dependencies.end(), hasChanged))
        return std::nullopt;
    file.setFileTime(QDateTime::currentDateTime(), QFile::FileModificationTime);
    return *built;
}

void ExportCache::discard() {
    QDir(m_entry).removeRecursively();
}

QString ExportCache::makeDraft() {
    std::error_code code;
    if (!makePrivateFolder(folder())) // this says why
        std::filesystem::create_directories(folder().toStdString(), code);
    if (code)
        refuseCache(code.message());
    // Before Python has worked for minutes, and because a lock does not say why it failed.
    if (QTemporaryFile probe(folder() + "/probe"); !probe.open() || probe.write("?") < 0 || !probe.flush())
        refuseCache(probe.errorString().toStdString());
    m_draft = folder() + "/draft-" + QUuid::createUuid().toString(QUuid::Id128);
    m_draftLock = lockOn(m_draft);
    m_draftStarted = QDateTime::currentDateTime();
    std::filesystem::create_directory(m_draft.toStdString(), code);
    if (code)
        refuseCache(code.message());
    return m_draft + "/" + m_graphName;
}

void ExportCache::commitDraft(Built built) {
    built.graph = identityOf((m_draft + "/" + m_graphName).toStdString());
    for (Dependency& dependency : built.dependencies) {
        // A file that changed during the build may have been read before or after, so the graph serves this run only.
        const bool inDoubt = dependency.kind == Dependency::Kind::File &&
                             identityOf(dependency.name).changed / 1'000'000 > m_draftStarted.toMSecsSinceEpoch();
        dependency.fingerprint = inDoubt ? "" : fingerprintOf(dependency);
    }
    try {
        writeAtomically(recordIn(m_draft).toStdString(), encode(Message(built)));
    } catch (const Error& error) {
        throw Error({NoticeCode::CacheUnwritable, error.what() + std::string(cacheAdvice)});
    }
    if (!find()) { // else another process has been quicker, and may be running it
        discard();
        std::error_code code;
        std::filesystem::rename(m_draft.toStdString(), m_entry.toStdString(), code);
        if (code && !find())
            refuseCache(code.message());
    }
    trim(m_entry);
}

} // namespace layerscope
