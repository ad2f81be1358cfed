#include "core/formats/io/archive.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/formats/io/limits.h"
#include "core/formats/io/zip_source.h"

#include <fmt/format.h>
#include <zip.h>

#include <algorithm>
#include <array>

namespace layerscope {

namespace {

/// The outermost folder with one of the entries that mark a model; unset if there is none.
std::optional<std::string_view> modelFolder(const std::vector<std::string_view>& names) {
    constexpr auto marks = std::to_array<std::string_view>(
        {"data.pkl", "archive_format", "model.json", "serialized_exported_program.json", ".data/version"});
    std::optional<std::string_view> outermost;
    for (const auto name : names) {
        for (const auto mark : marks) {
            const auto folder = name.substr(0, name.size() - std::min(name.size(), mark.size()));
            if (name.ends_with(mark) && (folder.empty() || folder.ends_with('/')) &&
                (!outermost || folder.size() < outermost->size()))
                outermost = folder;
        }
    }
    return outermost;
}

class RangeSource : public ByteSource {
public:
    RangeSource(std::unique_ptr<ByteSource> whole, std::int64_t start, std::int64_t bytes)
        : m_whole(std::move(whole)), m_start(start), m_bytes(bytes) {}

    std::int64_t size() const override { return m_bytes; }
    void read(std::int64_t start, std::int64_t count, char* destination) override {
        m_whole->read(m_start + start, count, destination);
    }

private:
    std::unique_ptr<ByteSource> m_whole;
    std::int64_t m_start;
    std::int64_t m_bytes;
};

} // namespace

struct Archive::Entry {
    const Archive* archive;
    std::uint64_t index;
    std::int64_t size;
    std::int64_t compressedSize;
    bool compressed;
};

Archive Archive::open(const std::string& path) {
    Archive outer(openFile(path));
    if (outer.m_holdsModel || outer.m_names.empty())
        return outer;
    const std::string& largest =
        *std::max_element(outer.m_names.begin(), outer.m_names.end(),
                          [&](const auto& a, const auto& b) { return outer.size(a) < outer.size(b); });
    // Weights hardly compress, and reaching the inner index means inflating all that is before it.
    const bool plausible =
        outer.size(largest) < limits::inflatedIndexBytes || outer.size(largest) / 20 < outer.compressedSize(largest);
    if (!plausible || outer.stream(largest)->readUpTo(0, 4) != "PK\x03\x04")
        return outer;
    Archive inner(outer.stream(largest));
    inner.m_wrapped = true;
    return inner;
}

Archive Archive::openRange(const std::string& path, std::int64_t start, std::int64_t bytes) {
    return Archive(std::make_unique<RangeSource>(openFile(path), start, bytes));
}

Archive::Archive(std::unique_ptr<ByteSource> source) : m_handle(openZip(std::move(source))) {
    std::vector<std::string_view> fullNames(zip_get_num_entries(m_handle.get(), 0));
    for (std::size_t index = 0; index < fullNames.size(); ++index) {
        const char* name = zip_get_name(m_handle.get(), index, ZIP_FL_ENC_RAW);
        fullNames[index] = name ? name : "";
    }
    const auto folder = modelFolder(fullNames);
    m_holdsModel = folder.has_value();
    m_entries.reserve(fullNames.size());
    for (std::size_t index = 0; index < fullNames.size(); ++index) {
        if (!fullNames[index].starts_with(folder.value_or("")) || fullNames[index].ends_with('/'))
            continue;
        const auto name = fullNames[index].substr(folder.value_or("").size());
        if (m_entries.emplace(name, index).second)
            m_names.emplace_back(name);
    }
}

std::pair<const Archive*, std::string> Archive::locate(const std::string& name) const {
    const auto mark = name.find('!');
    if (mark == std::string::npos || m_entries.contains(name) || !m_entries.contains(name.substr(0, mark)))
        return {this, name};
    const std::string outer = name.substr(0, mark);
    auto& nested = m_nested[outer];
    if (!nested && size(outer) > limits::inflatedIndexBytes && size(outer) / 20 > compressedSize(outer))
        throw Error(
            fmt::format("Its entry '{}' inflates far more than any real model's. Unzip the file first.", outer));
    if (!nested)
        nested = std::make_shared<const Archive>(Archive(stream(outer)));
    return {nested.get(), name.substr(mark + 1)};
}

bool Archive::has(const std::string& name) const {
    const auto [archive, inner] = locate(name);
    return archive->m_entries.contains(inner);
}

Archive::Entry Archive::entry(const std::string& name) const {
    const auto [archive, inner] = locate(name);
    const auto found = archive->m_entries.find(inner);
    if (found == archive->m_entries.end())
        throw Error(fmt::format("Its entry '{}' is missing. Save or copy the file again.", name));
    constexpr std::uint64_t absurd = std::uint64_t{1} << 42;
    zip_stat_t status;
    if (zip_stat_index(archive->m_handle.get(), found->second, 0, &status) != 0 || status.size > absurd ||
        status.comp_size > absurd)
        throw Error(fmt::format("Its entry '{}' is damaged: it has no size. Download or copy the file again.", name));
    if (status.encryption_method != ZIP_EM_NONE)
        throw Error("Its zip archive has a password. Unzip it first.");
    return {archive, found->second, static_cast<std::int64_t>(status.size), static_cast<std::int64_t>(status.comp_size),
            status.comp_method != ZIP_CM_STORE || status.size != status.comp_size};
}

std::int64_t Archive::size(const std::string& name) const {
    return entry(name).size;
}

std::int64_t Archive::compressedSize(const std::string& name) const {
    return entry(name).compressedSize;
}

std::string Archive::read(const std::string& name) const {
    const Entry found = entry(name);
    if (found.compressed && (m_inflatedBytes += found.size) > limits::inflatedIndexBytes)
        throw Error(fmt::format(
            "With '{}' its index inflates to more than the limit of 256 MiB, far more than any real model's.", name));
    if (found.size > limits::indexBytes)
        throw Error(
            fmt::format("Its entry '{}' is over the limit of 1 GiB, far more than the index of any real model.", name));
    const auto source = stream(name);
    if (!found.compressed && found.size > 1 << 20) // check that the last byte exists before allocating
        source->readUpTo(found.size - 1, 1);
    return source->readUpTo(0, found.size);
}

void Archive::readInto(const std::string& name, void* destination) const {
    stream(name)->read(0, size(name), static_cast<char*>(destination));
}

std::unique_ptr<ByteSource> Archive::stream(const std::string& name) const {
    const Entry found = entry(name);
    return openZipEntry(found.archive->m_handle, found.index, name, found.size, found.compressed);
}

} // namespace layerscope
