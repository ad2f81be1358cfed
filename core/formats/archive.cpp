#include "core/formats/archive.h"

#include "core/model/error.h"

#include <fmt/format.h>
#include <zip.h>

namespace layerscope {
namespace {

zip* openSource(zip_source_t* source, zip_error_t& error) {
    zip* handle = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : nullptr;
    const int code = zip_error_code_zip(&error);
    const std::string cause = zip_error_strerror(&error);
    zip_error_fini(&error);
    if (handle)
        return handle;
    zip_source_free(source);
    if (code == ZIP_ER_NOZIP) {
        throw Error("It is cut off: it starts as a zip archive, but the index at its end is missing. "
                    "Download or copy it again.");
    }
    throw Error(fmt::format("Its zip archive is damaged ({}). Download or copy it again.", cause));
}

[[noreturn]] void rejectEntry(const std::string& name, std::string_view cause) {
    throw Error(fmt::format("Its entry '{}' is damaged ({}). Download or copy the file again.", name, cause));
}

} // namespace

Archive Archive::open(const std::string& path) {
    zip_error_t error;
    zip_error_init(&error);
    return {openSource(zip_source_file_create(path.c_str(), 0, -1, &error), error), nullptr};
}

Archive Archive::fromBytes(std::string bytes) {
    auto owned = std::make_unique<std::string>(std::move(bytes));
    zip_error_t error;
    zip_error_init(&error);
    zip* handle = openSource(zip_source_buffer_create(owned->data(), owned->size(), 0, &error), error);
    return {handle, std::move(owned)};
}

Archive::Archive(zip* handle, std::unique_ptr<std::string> bytes)
    : m_bytes(std::move(bytes)), m_handle(handle, zip_discard) {
    const auto count = static_cast<std::uint64_t>(zip_get_num_entries(handle, 0));
    for (std::uint64_t index = 0; index < count; ++index) {
        const char* fullName = zip_get_name(handle, index, ZIP_FL_ENC_RAW);
        std::string_view name = fullName ? fullName : "";
        name.remove_prefix(name.find('/') + 1); // npos + 1 is 0
        if (m_entries.emplace(name, index).second)
            m_names.emplace_back(name);
    }
}

std::uint64_t Archive::entry(const std::string& name) const {
    const auto found = m_entries.find(name);
    if (found == m_entries.end())
        throw Error(fmt::format("Its entry '{}' is missing. Save or copy the file again.", name));
    return found->second;
}

std::int64_t Archive::size(const std::string& name) const {
    zip_stat_t status;
    if (zip_stat_index(m_handle.get(), entry(name), 0, &status) != 0 || status.size > ZIP_INT64_MAX)
        rejectEntry(name, "it has no size");
    return static_cast<std::int64_t>(status.size);
}

std::string Archive::read(const std::string& name) const {
    constexpr std::int64_t limit = std::int64_t{1} << 30;
    if (size(name) > limit)
        throw Error(fmt::format("Its entry '{}' is over 1 GiB, far more than the index of any real model.", name));
    std::string bytes(size(name), '\0');
    readInto(name, bytes.data());
    return bytes;
}

void Archive::readInto(const std::string& name, void* destination) const {
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(m_handle.get(), entry(name), 0),
                                                                 zip_fclose);
    if (!file)
        rejectEntry(name, zip_strerror(m_handle.get()));
    const std::int64_t wanted = size(name);
    char beyond = 0;
    // The checksum is compared only on reading past the end.
    if (zip_fread(file.get(), destination, wanted) != wanted || zip_fread(file.get(), &beyond, 1) != 0)
        rejectEntry(name, zip_file_strerror(file.get()));
}

} // namespace layerscope
