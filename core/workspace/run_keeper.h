// Keeps runs between starts, one file each in a folder that several windows share.
#pragma once

#include "core/analysis/compare/comparison.h"

#include <QDateTime>
#include <QFileSystemWatcher>
#include <QHash>
#include <QThreadPool>

namespace layerscope {

/// A fresh id, and the time now.
RunLabel newRunLabel();

/// Since no file holds two runs, no window can overwrite another's, and a damaged file harms only itself. All reading
/// and writing happens on one background thread, in order.
class RunStore : public QObject {
    Q_OBJECT
public:
    explicit RunStore(QObject* parent = nullptr);
    /// Finishes what is being written.
    ~RunStore() override;

    static QString folder();

    /// In place of any with the same id.
    void keep(std::shared_ptr<const Run> run);
    void remove(const std::string& id);
    /// Until the runs that were there at the start have been announced.
    bool loading() const { return m_loading; }

signals:
    /// loading() has become false.
    void loaded();
    /// Runs from earlier starts, and those that another window has added or renamed.
    void found(const layerscope::Runs& runs);
    /// Another window has removed it.
    void gone(const QString& id);
    void failed(const QString& message);

private:
    void scan();

    bool m_loading = true;
    std::atomic<bool> m_closing = false;
    /// By id, the time and size of each file as last read or written. Only the background thread touches it.
    QHash<QString, std::pair<QDateTime, qint64>> m_known;
    QFileSystemWatcher m_watcher;
    QThreadPool m_thread;
};

} // namespace layerscope
