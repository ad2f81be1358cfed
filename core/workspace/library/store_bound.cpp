#include "core/workspace/library/store_bound.h"

#include "core/base/error.h"
#include "core/base/units.h"
#include "core/store/own_folders.h"
#include "core/workspace/library/run_keeper.h"
#include "core/workspace/library/same_run.h"
#include "core/workspace/library/script_recording.h"

#include <QDateTime>
#include <QDir>

namespace layerscope {
namespace {

/// A run or a lone recording, with all that goes with it.
struct StoredItem {
    QString name;
    EntryId entry;
    QStringList files;
    std::int64_t bytes = 0;
};

void addRecordingFiles(StoredItem& item, const QString& recording) {
    for (const char* suffix : {"", ".log", ".err"}) {
        if (const QFileInfo file(recording + suffix); file.isFile()) {
            item.files << file.filePath();
            item.bytes += file.size();
        }
    }
}

bool isBeingRecorded(const QString& path) {
    try {
        ScriptRecording recording(path.toStdString());
        recording.update();
        return !recording.hasEnded();
    } catch (const Error&) {
        return false;
    }
}

} // namespace

QString recordingsFolder() {
    return dataFolder() + "/recordings";
}

std::int64_t storeBound() {
    bool given = false;
    const std::int64_t mebibytes = qEnvironmentVariableIntValue("LAYERSCOPE_STORE_MIB", &given);
    return (given && mebibytes >= 0 ? mebibytes : 2048) << 20;
}

std::int64_t storeBytes() {
    std::int64_t bytes = 0;
    for (const QString& folder : {RunKeeper::folder(), recordingsFolder()}) {
        for (const QFileInfo& file : QDir(folder).entryInfoList(QDir::Files, QDir::NoSort))
            bytes += file.size();
    }
    return bytes;
}

std::optional<Notice> fullStoreNotice() {
    if (storeBytes() < storeBound())
        return std::nullopt;
    return Notice{.text = "The runs and recordings in " + dataFolder().toStdString() + " have reached their bound of " +
                          bytesText(storeBound()) +
                          ". None is removed unasked, and new recordings go to the folder of their script.",
                  .remedy = Remedy::FreeSpace};
}

StoreSurplus storeSurplus(const std::vector<Entry>& entries, EntryId shown) {
    std::map<QString, int> readers;
    for (const Entry& entry : entries)
        ++readers[QString::fromStdString(entry.run->file)];

    std::multimap<QDateTime, StoredItem> byAge;
    for (const Entry& entry : entries) {
        const Run& run = *entry.run;
        if (!entry.kept || entry.isValued() || entry.id == shown || entry.followedWith || isRunningScript(run))
            continue;
        const QFileInfo kept(RunKeeper::folder() + '/' + QString::fromStdString(run.label.id) + ".lsrun");
        StoredItem item{QString::fromStdString(run.name()), entry.id, {}, kept.size()};
        // A saved run can name any file, so only one that lies in our folder goes with it.
        if (const QFileInfo file(QString::fromStdString(run.file));
            run.script && file.path() == recordingsFolder() && readers[file.filePath()] == 1)
            addRecordingFiles(item, file.filePath());
        byAge.emplace(kept.lastModified(), std::move(item));
    }
    for (const QFileInfo& file : QDir(recordingsFolder()).entryInfoList({"*.lsrec"}, QDir::Files)) {
        if (!readers.contains(file.filePath()))
            addRecordingFiles(byAge.emplace(file.lastModified(), StoredItem{file.fileName()})->second, file.filePath());
    }

    StoreSurplus surplus;
    const std::int64_t wanted = storeBytes() - storeBound() / 4 * 3;
    for (const auto& [date, item] : byAge) {
        if (surplus.bytes >= wanted)
            break;
        if (!item.files.isEmpty() && isBeingRecorded(item.files[0]))
            continue;
        if (item.entry)
            surplus.entries.push_back(item.entry);
        surplus.files << item.files;
        surplus.names << item.name + ", " + date.toString("d MMMM yyyy") + ", " +
                             QString::fromStdString(bytesText(item.bytes));
        surplus.bytes += item.bytes;
    }
    return surplus;
}

} // namespace layerscope
