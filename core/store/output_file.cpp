#include "core/store/output_file.h"

#include "core/base/error.h"
#include "core/platform/system.h"

#include <QFile>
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

void checkWritable(const std::string& path) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    if (fs::is_directory(path, ignored))
        refuseToWrite(path, "Is a directory");
    const fs::path checked = fs::exists(path, ignored) ? fs::path(path) : fs::absolute(path, ignored).parent_path();
    if (const auto cause = whyNotWritable(checked))
        refuseToWrite(path, *cause);
}

} // namespace layerscope
