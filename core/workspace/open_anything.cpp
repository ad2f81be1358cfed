#include "core/workspace/open_anything.h"

#include "core/analysis/roll_up.h"
#include "core/base/text.h"
#include "core/formats/io/sniff.h"
#include "core/formats/read_model.h"
#include "core/jobs/run_job.h"
#include "core/store/saved_run.h"

#include <QFileInfo>

namespace layerscope {
namespace {

bool isEmptyLog(const std::string& path) {
    const QFileInfo file(QString::fromStdString(path));
    return file.isFile() && file.size() == 0 && isOneOf(file.suffix().toStdString(), "log txt out csv tsv jsonl");
}

} // namespace

FileRole roleOf(const std::string& path) {
    if (isSavedRun(path))
        return FileRole::SavedRun;
    return isEmptyLog(path) || (!isMeantAsModel(path) && isTextFile(path)) ? FileRole::Log : FileRole::Model;
}

Opened openAnything(const std::string& path, const OpenOptions& options) {
    if (isSavedRun(path))
        return {FileRole::SavedRun, std::make_shared<const Run>(readSavedRun(path))};
    if ((options.expected ? *options.expected : roleOf(path)) == FileRole::Log) {
        const auto reader = std::make_shared<LogReader>(path, options.log);
        reader->update();
        return {FileRole::Log, runOf(*reader), reader};
    }
    const auto model = std::make_shared<const Model>(readModel(path, options.part));
    return {FileRole::Model, std::make_shared<const Run>(inspectionRun(model))};
}

std::shared_ptr<const Run> runOf(const LogReader& reader) {
    Log log = reader.log();
    Run run = logRun(reader.path(), std::move(log.history), std::move(log.notes));
    run.label = newRunLabel();
    return std::make_shared<const Run>(std::move(run));
}

} // namespace layerscope
