// Keeps runs between starts, one file each in a folder that several windows share.
#pragma once

#include "core/jobs/launch/background.h"
#include "core/model/run.h"

#include <QFileSystemWatcher>

#include <map>
#include <mutex>

namespace layerscope {

/// Since no file holds two runs, no window can overwrite another's, and a damaged file harms only itself. All reading
/// and writing happens in the background, in order.
class RunKeeper : public QObject {
    Q_OBJECT

public:
    RunKeeper();
    /// Finishes what is waiting to be written.
    ~RunKeeper() override;

    static QString folder();

    /// In place of any with the same id. Of several copies that wait to be written, only the last is.
    void keep(std::shared_ptr<const Run> run);
    void remove(const std::string& id);
    /// Until the runs that were there at the start have been announced.
    bool loading() const { return m_loading; }

signals:
    /// loading() has become false.
    void loaded();
    /// Runs from earlier starts, and those that another window has added or changed.
    void found(const layerscope::Runs& runs);
    /// Another window has removed it.
    void gone(const std::string& id);
    void failed(const layerscope::Notice& notice);

private:
    /// A null run removes the file.
    void change(const std::string& id, std::shared_ptr<const Run> run);
    void write(const std::string& id, const Background::Ticket& ticket);
    void checkBound(const Background::Ticket& ticket);
    void scan(const Background::Ticket& ticket);

    bool m_loading = true;
    std::atomic<bool> m_closing = false;
    std::mutex m_mutex;
    /// By id. The mutex guards it.
    std::map<std::string, std::shared_ptr<const Run>> m_unwritten;
    /// By id, each file as last read or written. Only the background touches it.
    std::map<std::string, FileIdentity> m_known;
    QFileSystemWatcher m_watcher;
    Background m_background;
};

} // namespace layerscope
