#include "core/store/output_file.h"

#include "core/base/error.h"
#include "core/platform/system.h"

#include <QFile>
#include <QFileInfo>
#include <QSaveFile>

#include <filesystem>

namespace layerscope {
namespace {

[[noreturn]] void refuseToWrite(const std::string& path, const std::string& cause) {
    throw Error("Cannot write " + path + ": " + cause + ".");
}

} // namespace

void writeAtomically(const std::string& path, std::string_view bytes) {
    const QString name = QFile::decodeName(path.c_str());
    const auto write = [&](QFileDevice& file) {
        if (!file.open(QIODevice::WriteOnly | QIODevice::Unbuffered))
            refuseToWrite(path, file.errorString().toStdString());
        // A disk that fills up takes a part without an error. Only the next write says why.
        for (qint64 written = 0; !bytes.empty(); bytes.remove_prefix(written)) {
            if ((written = file.write(bytes.data(), std::ssize(bytes))) <= 0)
                refuseToWrite(path, file.errorString().toStdString());
        }
    };
    // A rename would replace /dev/stdout or a pipe instead of writing to it.
    if (std::error_code ignored; std::filesystem::is_other(path, ignored)) {
        QFile stream(name);
        return write(stream);
    }
    QSaveFile file(name);
    write(file);
    if (!file.commit())
        refuseToWrite(path, file.errorString().toStdString());
}

bool hasUtf8Name(const std::string& path) {
    // Qt puts U+FFFD for each stray byte, and may have done so already in a path from a drop or a dialog.
    const QString absolute = QFileInfo(QString::fromStdString(path)).absoluteFilePath();
    return !absolute.contains(QChar::ReplacementCharacter) || QFileInfo::exists(absolute);
}

void checkWritable(const std::string& path) {
    namespace fs = std::filesystem;
    if (!hasUtf8Name(path))
        refuseToWrite(path, "Its name, or that of a folder above it, is not UTF-8");
    std::error_code ignored;
    if (fs::is_directory(path, ignored))
        refuseToWrite(path, "Is a directory");
    const fs::path checked = fs::exists(path, ignored) ? fs::path(path) : fs::absolute(path, ignored).parent_path();
    if (const auto cause = whyNotWritable(checked))
        refuseToWrite(path, *cause);
}

} // namespace layerscope
