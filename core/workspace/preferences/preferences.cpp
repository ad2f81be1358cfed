#include "core/workspace/preferences/preferences.h"

#include <QCryptographicHash>
#include <QFileInfo>

namespace layerscope::preferences {
namespace {

/// A hash, because QSettings reads the slashes of a path as groups.
QString fileKey(const QString& group, const std::string& path, const std::string& part = {}) {
    return group + QCryptographicHash::hash(QFileInfo(QString::fromStdString(path)).canonicalFilePath().toUtf8() +
                                                QByteArray::fromStdString(part),
                                            QCryptographicHash::Sha1)
                       .toHex();
}

QString modelKey(const Model& model, BuildChoice choice) {
    return fileKey(std::array{"code/", "architectures/", "bases/"}.at(choice), model.file, model.part);
}

void setOrRemove(const QString& key, const QString& value) {
    if (value.isEmpty())
        QSettings().remove(key);
    else
        QSettings().setValue(key, value);
}

} // namespace

void addRecentFile(const QString& path) {
    constexpr qsizetype most = 10;
    QStringList paths = recentFiles.get();
    paths.removeAll(path);
    paths.prepend(path);
    recentFiles.set(paths.mid(0, most));
}

std::string inputsFor(const std::string& path) {
    return QSettings().value(fileKey("inputs/", path)).toString().toStdString();
}

void setInputsFor(const std::string& path, const std::string& inputs) {
    setOrRemove(fileKey("inputs/", path), QString::fromStdString(inputs));
}

QString forModel(const Model& model, BuildChoice choice) {
    return QSettings().value(modelKey(model, choice)).toString();
}

void setForModel(const Model& model, BuildChoice choice, const QString& value) {
    setOrRemove(modelKey(model, choice), value);
}

std::map<std::string, int> runColours() {
    QSettings settings;
    settings.beginGroup("colours");
    std::map<std::string, int> colours;
    for (const QString& runId : settings.childKeys())
        colours[runId.toStdString()] = std::max(0, settings.value(runId).toInt());
    return colours;
}

void setRunColour(const std::string& runId, std::optional<int> colour) {
    const QString key = "colours/" + QString::fromStdString(runId);
    if (colour)
        QSettings().setValue(key, *colour);
    else
        QSettings().remove(key);
}

QByteArray splitterState(const QString& name) {
    return QSettings().value("splitters/" + name).toByteArray();
}

void setSplitterState(const QString& name, const QByteArray& state) {
    QSettings().setValue("splitters/" + name, state);
}

} // namespace layerscope::preferences
