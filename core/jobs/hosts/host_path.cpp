#include "core/jobs/hosts/host_path.h"

#include "core/formats/blueprint.h"
#include "core/store/own_folders.h"

#include <QDeadlineTimer>
#include <QDir>
#include <QRegularExpression>

#include <map>
#include <mutex>

namespace layerscope {
namespace {

std::mutex runningMutex;
std::map<std::string, std::pair<bool, QDeadlineTimer>> runningByCopy;

} // namespace

std::optional<HostPath> parseHostPath(const QString& text) {
    static const QRegularExpression form(R"(\A(\w[\w.@%+-]*):(?!//)(.*)\z)",
                                         QRegularExpression::DotMatchesEverythingOption);
    const auto found = form.match(text);
    if (!found.hasMatch() || QFileInfo::exists(text) || isModelName(found.captured(1).toStdString() + ':'))
        return std::nullopt;
    return HostPath{found.captured(1).toStdString(), found.captured(2)};
}

QString copiesFolder() {
    return cacheFolder() + "/hosts";
}

QString copyPathOf(const HostPath& original) {
    // A host's answer must not lead out of its folder.
    QStringList parts = original.path.split('/', Qt::SkipEmptyParts);
    parts.removeAll("..");
    return copiesFolder() + '/' + QString::fromStdString(original.host) + '/' + parts.join('/');
}

std::optional<HostPath> originalOf(const std::string& path) {
    const QString whole = QString::fromStdString(path);
    const QString folder = copiesFolder() + '/';
    const qsizetype slash = whole.indexOf('/', folder.size());
    if (!whole.startsWith(folder) || slash < 0)
        return std::nullopt;
    return HostPath{whole.mid(folder.size(), slash - folder.size()).toStdString(), whole.mid(slash)};
}

std::optional<bool> runsOnItsHost(const std::string& copy) {
    const std::lock_guard lock(runningMutex);
    const auto found = runningByCopy.find(copy);
    if (found == runningByCopy.end() || (found->second.first && found->second.second.hasExpired()))
        return std::nullopt;
    return found->second.first;
}

void noteRunsOnItsHost(const QString& copy, bool runs) {
    const std::lock_guard lock(runningMutex);
    runningByCopy[copy.toStdString()] = {runs, QDeadlineTimer(std::chrono::seconds(15))};
}

} // namespace layerscope
