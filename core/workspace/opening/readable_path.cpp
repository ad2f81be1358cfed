#include "core/workspace/opening/readable_path.h"

#include "core/base/text.h"
#include "core/store/own_folders.h"

#include <QCryptographicHash>

#include <filesystem>

namespace layerscope {
namespace {

std::string asQtReads(const std::string& name) {
    return QString::fromStdString(name).toStdString();
}

/// A folder with a link to each entry of `folder`, so that a config.json or a shard is still found beside its model.
std::filesystem::path linksTo(const std::filesystem::path& folder) {
    const QByteArray key = QCryptographicHash::hash(QByteArray::fromStdString(folder), QCryptographicHash::Sha256);
    const QString made = cacheFolder() + "/names/" + key.toHex().left(16);
    makePrivateFolder(made);
    std::filesystem::path links = made.toStdString();
    std::error_code code;
    for (std::filesystem::directory_iterator entry(folder, code), end; !code && entry != end; entry.increment(code)) {
        std::error_code alreadyThere;
        std::filesystem::create_symlink(entry->path(), links / asQtReads(entry->path().filename()), alreadyThere);
    }
    return links;
}

} // namespace

std::string readablePath(const std::string& path) {
    constexpr std::string_view replacement = "\xEF\xBF\xBD";
    std::error_code ignored;
    if (!contains(asQtReads(path), replacement) || std::filesystem::exists(asQtReads(path), ignored))
        return path;
    std::filesystem::path readable;
    for (const std::filesystem::path& part : std::filesystem::absolute(path)) {
        const std::string name = asQtReads(part);
        if (contains(name, replacement)) {
            const std::filesystem::path links = linksTo(std::filesystem::canonical(readable, ignored));
            // Two names may differ only in their stray bytes, and the link must lead to the one that was given.
            if (name != part.string()) {
                std::filesystem::remove(links / name, ignored);
                std::filesystem::create_symlink(std::filesystem::canonical(readable, ignored) / part, links / name,
                                                ignored);
            }
            readable = links;
        }
        readable /= name;
    }
    return std::filesystem::exists(readable, ignored) ? readable.string() : path;
}

} // namespace layerscope
