#include "core/jobs/hosts/upload.h"

#include "core/base/error.h"
#include "core/base/units.h"
#include "core/jobs/hosts/host_path.h"
#include "core/jobs/launch/launcher.h"
#include "core/jobs/launch/qt_json.h"
#include "core/store/own_folders.h"

#include <QBuffer>
#include <QCryptographicHash>
#include <QDateTime>
#include <QDir>
#include <QDirIterator>
#include <QSettings>

namespace layerscope {
namespace {

constexpr qint64 chunkBytes = 1 << 18;
/// Enough to fill a fast and distant link, and little enough that other calls and Stop are not held up.
constexpr qint64 mostUnacknowledgedBytes = 1 << 23;

QByteArray bundledPython() {
    const QDir folder(resourcePath("python"));
    nlohmann::json texts;
    for (QDirIterator files(folder.path(), {"*.py", "*.txt"}, QDir::Files, QDirIterator::Subdirectories);
         files.hasNext();) {
        if (QFile file(files.next()); file.open(QIODevice::ReadOnly))
            texts[folder.relativeFilePath(file.fileName()).toStdString()] = file.readAll().toStdString();
    }
    return QByteArray::fromStdString(jsonText(texts));
}

/// It is remembered for as long as the file stays the same, since hashing gigabytes takes seconds.
QString hashOfFile(const QString& path, const Background::Ticket& ticket) {
    const Source source = sourceAt(path.toStdString());
    const QString state = QStringLiteral("%1 %2 %3 ")
                              .arg(source.identity.bytes)
                              .arg(source.identity.modified)
                              .arg(source.identity.changed);
    const QString hashes = copiesFolder() + "-hashes.ini";
    makePrivateFolder(cacheFolder());
    makePrivateFile(hashes);
    QSettings known(hashes, QSettings::IniFormat);
    const QString key =
        QCryptographicHash::hash(QByteArray::fromStdString(source.path), QCryptographicHash::Sha1).toHex();
    if (const QString remembered = known.value(key).toString(); remembered.startsWith(state))
        return remembered.mid(state.size());

    QFile file(path);
    if (!file.open(QIODevice::ReadOnly))
        throw Error("Cannot read " + path.toStdString() + ": " + file.errorString().toStdString() + ".");
    QCryptographicHash hash(QCryptographicHash::Blake2b_256);
    for (QByteArray chunk; !ticket.cancelled() && !(chunk = file.read(chunkBytes)).isEmpty();)
        hash.addData(chunk);
    if (!ticket.cancelled() && !source.hasChanged())
        known.setValue(key, state + hash.result().toHex());
    return hash.result().toHex();
}

nlohmann::json announcementOf(const UploadFile& upload, const Background::Ticket& ticket) {
    const QFileInfo file(upload.path);
    return {{"name", file.fileName()},
            {"size", upload.content ? upload.content->size() : file.size()},
            {"hash", upload.content
                         ? QString(QCryptographicHash::hash(*upload.content, QCryptographicHash::Blake2b_256).toHex())
                         : hashOfFile(upload.path, ticket)}};
}

} // namespace

Upload::Upload(Login login) : Upload(std::move(login), {{"bundle.json", bundledPython()}}) {
    m_isCode = true;
}

Upload::Upload(Login login, QList<UploadFile> uploads) : m_login(std::move(login)), m_uploads(std::move(uploads)) {
    nlohmann::json originals = nlohmann::json::array(); // as they were copied, for the host to check
    for (const UploadFile& upload : std::as_const(m_uploads)) {
        const auto original = upload.content ? std::nullopt : originalOf(upload.path.toStdString());
        const bool isThere = original && original->host == m_login.host;
        if (const QFileInfo copy(upload.path); isThere)
            originals.push_back({{"path", original->path},
                                 {"size", copy.size()},
                                 {"modified", copy.lastModified().toMSecsSinceEpoch()}});
        else
            m_announced << m_paths.size();
        m_paths << (isThere ? original->path : QString());
    }
    m_hashing.start(
        [this, originals](const Background::Ticket& ticket) {
            nlohmann::json files = nlohmann::json::array();
            for (const qsizetype place : std::as_const(m_announced))
                files.push_back(announcementOf(m_uploads.at(place), ticket));
            ticket.post([this, files, originals] { announce(files, originals); });
        },
        std::bind_front(&Upload::failed, this));
}

void Upload::announce(const nlohmann::json& files, const nlohmann::json& originals) {
    m_call = std::make_unique<HostCall>(
        m_login, "store", nlohmann::json{{"files", files}, {"originals", originals}, {"is_code", m_isCode}});
    connect(m_call.get(), &HostCall::received, this, &Upload::receive);
    connect(m_call.get(), &HostCall::failed, this, &Upload::failed);
    connect(m_call.get(), &HostCall::succeeded, this, [this](const nlohmann::json& result) {
        const auto stored = fieldOf<QStringList>(result, "paths");
        for (qsizetype i = 0; i < m_announced.size(); ++i)
            m_paths[m_announced[i]] = stored.value(i);
        emit succeeded(m_paths);
    });
}

void Upload::receive(const nlohmann::json& fields) {
    if (const int wanted = fieldOf(fields, "want", -1); wanted >= 0 && wanted < m_announced.size()) {
        UploadFile& upload = m_uploads[m_announced[wanted]];
        m_name = m_isCode ? "the collector" : QFileInfo(upload.path).fileName();
        m_source = upload.content ? std::unique_ptr<QIODevice>(new QBuffer(&*upload.content))
                                  : std::make_unique<QFile>(upload.path);
        m_source->open(QIODevice::ReadOnly);
        m_acknowledged = 0;
        m_hasSentEnd = false;
    }
    if (!m_source)
        return;
    const auto percent = [this] {
        return static_cast<int>(100 * m_acknowledged / std::max<qint64>(m_source->size(), 1));
    };
    const int before = m_acknowledged == 0 ? -1 : percent();
    m_acknowledged += fieldOf<qint64>(fields, "got");
    if (percent() != before)
        emit progressed({"Sending " + m_name.toStdString() + " (" + bytesText(m_source->size()) + ") to " +
                             m_login.host + ", percent",
                         percent(), 100});
    sendMore();
}

void Upload::sendMore() {
    while (m_source->pos() < m_source->size() && m_source->pos() - m_acknowledged < mostUnacknowledgedBytes) {
        const QByteArray chunk = m_source->read(chunkBytes);
        if (chunk.isEmpty()) {
            m_call->disconnect(this);
            return emit failed(
                {.text = "Cannot read " + m_name.toStdString() + ": " + m_source->errorString().toStdString() + "."});
        }
        m_call->send(chunk);
    }
    if (m_source->pos() >= m_source->size() && !std::exchange(m_hasSentEnd, true))
        m_call->send({});
}

} // namespace layerscope
