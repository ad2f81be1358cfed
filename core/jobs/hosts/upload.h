// Sends a host those of some files that its cache lacks.
#pragma once

#include "core/jobs/hosts/host_link.h"
#include "core/jobs/launch/background.h"
#include "core/protocol/messages.h"

#include <QFile>

namespace layerscope {

/// A file, or else bytes that are to be one there.
struct UploadFile {
    /// Of the bytes, only its last part counts.
    QString path;
    std::optional<QByteArray> content;
};

/// Destroying it stops it.
class Upload : public QObject {
    Q_OBJECT

public:
    /// A copy of one of that host's own files is not sent back.
    Upload(Login login, QList<UploadFile> uploads);
    /// Of Layerscope's Python, with one path: a file in the folder that stands for resources/python.
    explicit Upload(Login login);

signals:
    void progressed(const layerscope::Progress& progress);
    /// Exactly one of these comes last. The paths are the host's, in the order of the uploads.
    void succeeded(const QStringList& paths);
    void failed(const layerscope::Notice& notice);

private:
    void announce(const nlohmann::json& files, const nlohmann::json& originals);
    void receive(const nlohmann::json& fields);
    void sendMore();

    const Login m_login;
    QList<UploadFile> m_uploads;
    bool m_isCode = false;
    /// The places in the uploads of those that are announced, and the paths of the others.
    QList<qsizetype> m_announced;
    QStringList m_paths;
    std::unique_ptr<HostCall> m_call;
    /// What is being sent.
    QString m_name;
    std::unique_ptr<QIODevice> m_source;
    qint64 m_acknowledged = 0;
    bool m_hasSentEnd = false;
    Background m_hashing;
};

} // namespace layerscope
