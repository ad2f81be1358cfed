#include "core/jobs/export_cache.h"

#include "core/base/error.h"

#include <QCryptographicHash>
#include <QDateTime>
#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>
#include <QStandardPaths>
#include <QTemporaryDir>

namespace layerscope {

namespace {

qint64 capacityBytes() {
    bool given = false;
    const qint64 mebibytes = qEnvironmentVariableIntValue("LAYERSCOPE_CACHE_MIB", &given);
    return (given ? mebibytes : 8192) << 20;
}

void trim(const QString& kept) {
    std::vector<std::tuple<QDateTime, qint64, QString>> entries;
    for (const QFileInfo& entry : QDir(ExportCache::folder()).entryInfoList(QDir::Dirs | QDir::NoDotAndDotDot)) {
        qint64 bytes = 0;
        for (const QFileInfo& file : QDir(entry.filePath()).entryInfoList(QDir::Files | QDir::Hidden))
            bytes += file.size();
        // A recent draft may be another process's work.
        if (!entry.fileName().startsWith("draft") || entry.lastModified().daysTo(QDateTime::currentDateTime()) > 1)
            entries.emplace_back(QFileInfo(ExportCache::recordIn(entry.filePath())).lastModified(), bytes,
                                 entry.filePath());
    }
    std::sort(entries.rbegin(), entries.rend());
    qint64 total = 0;
    for (const auto& [used, bytes, path] : entries) {
        if ((total += bytes) > capacityBytes() && path != kept)
            QDir(path).removeRecursively();
    }
}

} // namespace

ExportCache::ExportCache(const QJsonObject& key)
    : m_entry(folder() + "/" +
              QCryptographicHash::hash(QJsonDocument(key).toJson(QJsonDocument::Compact), QCryptographicHash::Sha256)
                  .toHex()
                  .left(32)) {}

ExportCache::~ExportCache() {
    if (!m_draft.isEmpty())
        QDir(m_draft).removeRecursively();
}

QString ExportCache::folder() {
    return QStandardPaths::writableLocation(QStandardPaths::GenericCacheLocation) + "/layerscope/exports";
}

QJsonObject ExportCache::record() const {
    QFile file(recordIn(m_entry));
    if (!file.open(QIODevice::ReadOnly))
        return {};
    const QJsonObject record = QJsonDocument::fromJson(file.readAll()).object();
    for (const auto source : record["sources"].toArray()) {
        if (QFileInfo(source.toArray().at(0).toString()).lastModified().toMSecsSinceEpoch() !=
            source.toArray().at(1).toInteger())
            return {};
    }
    file.setFileTime(QDateTime::currentDateTime(), QFile::FileModificationTime);
    return record;
}

QString ExportCache::makeDraft() {
    QDir().mkpath(folder());
    QTemporaryDir draft(folder() + "/draft");
    if (!draft.isValid())
        throw Error("Cannot write in " + folder().toStdString() + ": " + draft.errorString().toStdString() +
                    ". Set XDG_CACHE_HOME to a folder that you may write in.");
    draft.setAutoRemove(false);
    return m_draft = draft.path();
}

void ExportCache::commitDraft() {
    if (record().isEmpty()) { // else another process has been quicker, and may be running it
        QDir(m_entry).removeRecursively();
        QDir().rename(m_draft, m_entry);
    }
    trim(m_entry);
}

} // namespace layerscope
