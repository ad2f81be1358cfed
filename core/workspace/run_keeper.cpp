#include "core/workspace/run_keeper.h"

#include "core/base/error.h"
#include "core/store/output_file.h"
#include "core/store/saved_run.h"

#include <QDir>
#include <QStandardPaths>
#include <QUuid>

namespace layerscope {
namespace {

QString pathOf(const QString& id) {
    return RunStore::folder() + "/" + id + ".lsrun";
}

std::pair<QDateTime, qint64> stampOf(const QFileInfo& file) {
    return {file.lastModified(), file.size()};
}

} // namespace

RunLabel newRunLabel() {
    return {.id = QUuid::createUuid().toString(QUuid::Id128).toStdString(),
            .date = QDateTime::currentDateTimeUtc().toString(Qt::ISODateWithMs).toStdString()};
}

RunStore::RunStore(QObject* parent) : QObject(parent) {
    m_thread.setMaxThreadCount(1);
    if (QDir().mkpath(folder()))
        m_watcher.addPath(folder());
    const auto rescan = [this] { m_thread.start([this] { scan(); }); };
    connect(&m_watcher, &QFileSystemWatcher::directoryChanged, this, rescan);
    rescan();
    m_thread.start([this] {
        QMetaObject::invokeMethod(this, [this] {
            m_loading = false;
            emit loaded();
        });
    });
}

RunStore::~RunStore() {
    m_closing = true;
    m_thread.waitForDone();
}

QString RunStore::folder() {
    return QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation) + "/layerscope/runs";
}

void RunStore::keep(std::shared_ptr<const Run> run) {
    m_thread.start([this, run = std::move(run)] {
        const QString id = QString::fromStdString(run->label.id);
        try {
            QDir().mkpath(folder());
            writeAtomically(pathOf(id).toStdString(), savedRunText(*run));
            m_known[id] = stampOf(QFileInfo(pathOf(id)));
        } catch (const Error& error) {
            emit failed(tr("This run will not be here after a restart. %1 File > Save Run writes it elsewhere.")
                            .arg(error.what()));
        }
    });
}

void RunStore::remove(const std::string& id) {
    m_thread.start([this, name = QString::fromStdString(id)] {
        QFile::remove(pathOf(name));
        m_known.remove(name);
    });
}

void RunStore::scan() {
    constexpr std::size_t announcedTogether = 25;
    auto missing = m_known;
    Runs runs;
    for (const QFileInfo& file : QDir(folder()).entryInfoList({"*.lsrun"}, QDir::Files, QDir::Time)) {
        if (m_closing)
            return;
        const QString id = file.completeBaseName();
        missing.remove(id);
        if (std::exchange(m_known[id], stampOf(file)) == stampOf(file))
            continue;
        try {
            Run run = readSavedRun(file.filePath().toStdString());
            run.label.id = id.toStdString();
            runs.push_back(std::make_shared<const Run>(std::move(run)));
        } catch (const Error& error) {
            if (QFile::exists(file.filePath()))
                emit failed(
                    tr("%1 It is one of the runs kept in %2, and is left as it is.").arg(error.what(), folder()));
        }
        if (runs.size() == announcedTogether)
            emit found(std::exchange(runs, {}));
    }
    if (!runs.empty())
        emit found(runs);
    for (const QString& id : missing.keys()) {
        m_known.remove(id);
        emit gone(id);
    }
}

} // namespace layerscope
