#include "core/jobs/hosts/download.h"

#include "core/base/units.h"
#include "core/jobs/launch/qt_json.h"
#include "core/store/own_folders.h"

#include <QCryptographicHash>
#include <QDateTime>
#include <QDir>
#include <QDirIterator>
#include <QSaveFile>

namespace layerscope {
namespace {

/// As host/files.py takes it.
QString sampleOf(const QString& path) {
    constexpr qint64 sampleBytes = 4096;
    QFile file(path);
    if (!file.open(QIODevice::ReadOnly))
        return {};
    const QByteArray start = file.read(sampleBytes);
    file.seek(std::max<qint64>(0, file.size() - sampleBytes));
    return QCryptographicHash::hash(start + file.read(sampleBytes), QCryptographicHash::Blake2b_256).toHex();
}

/// Drops the copies that were fetched longest ago, but none of the last hour, until the rest are within the bound.
void trimCopies() {
    QFileInfoList copies;
    for (QDirIterator files(copiesFolder(), QDir::Files | QDir::Hidden, QDirIterator::Subdirectories); files.hasNext();)
        copies << files.nextFileInfo();
    std::sort(copies.begin(), copies.end(),
              [](const auto& a, const auto& b) { return a.metadataChangeTime() > b.metadataChangeTime(); });
    qint64 total = 0;
    for (const QFileInfo& copy : std::as_const(copies)) {
        total += copy.size();
        if (total > cacheBoundBytes() && copy.metadataChangeTime().secsTo(QDateTime::currentDateTime()) > 3600)
            QFile::remove(copy.filePath());
    }
}

} // namespace

Download::Download(Login login, const QString& path)
    : m_login(std::move(login)),
      m_listing(std::make_unique<HostCall>(m_login, "list_files", nlohmann::json{{"path", path}})) {
    QTimer::singleShot(0, this, [this] { emit progressed({"Connecting to " + m_login.host}); });
    connect(m_listing.get(), &HostCall::failed, this, &Download::failed);
    connect(m_listing.get(), &HostCall::succeeded, this, [this](const nlohmann::json& listed) {
        m_path = fieldOf<QString>(listed, "path");
        if (const auto running = fieldOf<nlohmann::json>(listed, "running"); running.is_boolean())
            m_isRunning = running.get<bool>();
        for (const auto& file : fieldOf<nlohmann::json>(listed, "files"))
            m_waiting << ListedFile{fieldOf<QString>(file, "path"), fieldOf<qint64>(file, "size"),
                                    fieldOf<qint64>(file, "modified")};
        fetchNext();
    });
}

void Download::fetchNext() {
    while (!m_waiting.isEmpty()) {
        m_current = m_waiting.takeFirst();
        const QFileInfo copy(copyPathOf({m_login.host, m_current.path}));
        if (copy.exists() && copy.size() == m_current.size &&
            copy.lastModified().toMSecsSinceEpoch() == m_current.modified)
            continue;
        const auto& call = m_readings.emplace_back(std::make_unique<HostCall>(
            m_login, "read_file",
            nlohmann::json{{"path", m_current.path}, {"size", copy.size()}, {"sample", sampleOf(copy.filePath())}}));
        connect(call.get(), &HostCall::received, this, &Download::receive);
        connect(call.get(), &HostCall::succeeded, this, &Download::finishFile);
        connect(call.get(), &HostCall::failed, this, &Download::failed);
        return;
    }
    const QString copy = copyPathOf({m_login.host, m_path});
    if (m_isRunning)
        noteRunsOnItsHost(copy, *m_isRunning);
    emit succeeded(copy);
}

void Download::receive(const nlohmann::json& fields, const QByteArray& payload) {
    const QString path = copyPathOf({m_login.host, m_current.path});
    if (fields.contains("start")) {
        const auto start = fieldOf<qint64>(fields, "start");
        if (start == 0) {
            makePrivateFolder(QFileInfo(path).path());
            trimCopies();
        }
        m_file = start == 0 ? std::unique_ptr<QFileDevice>(new QSaveFile(path)) : std::make_unique<QFile>(path);
        // Not appended, in case another window is fetching the same bytes.
        if (!m_file->open(start == 0 ? QIODevice::WriteOnly : QIODevice::ReadWrite) || !m_file->seek(start))
            return failToWrite();
        m_file->setPermissions(QFile::ReadOwner | QFile::WriteOwner);
    }
    if (!m_file || m_file->write(payload) != payload.size())
        return failToWrite();
    const qint64 size = std::max<qint64>(m_current.size, 1);
    emit progressed({"Fetching " + QFileInfo(path).fileName().toStdString() + " (" + bytesText(size) + ") from " +
                         m_login.host + ", percent",
                     static_cast<int>(std::min<qint64>(100 * m_file->pos() / size, 100)), 100});
}

void Download::finishFile(const nlohmann::json& result) {
    if (!m_file || !m_file->flush())
        return failToWrite();
    m_file->setFileTime(QDateTime::fromMSecsSinceEpoch(fieldOf<qint64>(result, "modified")),
                        QFile::FileModificationTime);
    if (auto* whole = qobject_cast<QSaveFile*>(m_file.get()); whole && !whole->commit())
        return failToWrite();
    m_file.reset();
    fetchNext();
}

void Download::failToWrite() {
    m_readings.back()->disconnect(this);
    emit failed({NoticeCode::CacheUnwritable,
                 "The copy of " + m_current.path.toStdString() + " cannot be written to " +
                     copiesFolder().toStdString() + (m_file ? ": " + m_file->errorString().toStdString() : "") +
                     ". Make room there, or set XDG_CACHE_HOME to a folder that you may write in."});
}

} // namespace layerscope
