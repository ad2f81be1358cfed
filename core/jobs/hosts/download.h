// Brings the copy of a host's file or folder up to date. Of a text that has only grown, it fetches only the rest.
#pragma once

#include "core/jobs/hosts/host_link.h"
#include "core/jobs/hosts/host_path.h"
#include "core/protocol/messages.h"

#include <QFileDevice>

namespace layerscope {

/// Destroying it stops it, and leaves no part of a file in place of a whole one.
class Download : public QObject {
    Q_OBJECT

public:
    Download(Login login, const QString& path);

signals:
    void progressed(const layerscope::Progress& progress);
    /// Exactly one of these comes last.
    void succeeded(const QString& copy);
    void failed(const layerscope::Notice& notice);

private:
    struct ListedFile {
        QString path;
        qint64 size = 0;
        /// In milliseconds since 1970.
        qint64 modified = 0;
    };

    void fetchNext();
    void receive(const nlohmann::json& fields, const QByteArray& payload);
    void finishFile(const nlohmann::json& result);
    void failToWrite();

    const Login m_login;
    std::unique_ptr<HostCall> m_listing;
    /// The path that was asked for, made absolute by the host, and whether a script still writes it.
    QString m_path;
    std::optional<bool> m_isRunning;
    QList<ListedFile> m_waiting;
    ListedFile m_current;
    std::vector<std::unique_ptr<HostCall>> m_readings;
    std::unique_ptr<QFileDevice> m_file;
};

} // namespace layerscope
