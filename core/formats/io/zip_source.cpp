#include "core/formats/io/zip_source.h"

#include "core/base/error.h"
#include "core/formats/io/limits.h"

#include <fmt/format.h>
#include <zip.h>

#include <algorithm>
#include <cstring>

namespace layerscope {

namespace {

/// libzip reads an index in pieces of a few bytes, so those come from a buffer.
struct SourceState {
    std::unique_ptr<ByteSource> source;
    std::int64_t position = 0;
    std::string buffer;
    std::int64_t bufferStart = 0;
    zip_error_t error{};

    zip_int64_t read(char* destination, std::int64_t wanted) {
        constexpr std::int64_t buffered = 1 << 14;
        const std::int64_t count = std::min(wanted, source->size() - position);
        if (count >= buffered) {
            source->read(position, count, destination);
        } else if (count > 0) {
            if (position < bufferStart || position + count > bufferStart + std::ssize(buffer)) {
                buffer = source->readUpTo(position, buffered);
                bufferStart = position;
            }
            std::memcpy(destination, buffer.data() + (position - bufferStart), count);
        }
        position += count;
        return count;
    }
};

zip_int64_t serveLibzip(void* context, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    auto& state = *static_cast<SourceState*>(context);
    switch (command) {
    case ZIP_SOURCE_OPEN:
        return state.position = 0;
    case ZIP_SOURCE_READ:
        try {
            return state.read(static_cast<char*>(data), static_cast<std::int64_t>(length));
        } catch (const Error&) {
            zip_error_set(&state.error, ZIP_ER_READ, EIO);
            return -1;
        }
    case ZIP_SOURCE_SEEK: {
        const auto position =
            zip_source_seek_compute_offset(state.position, state.source->size(), data, length, &state.error);
        state.position = position < 0 ? state.position : position;
        return position < 0 ? -1 : 0;
    }
    case ZIP_SOURCE_TELL:
        return state.position;
    case ZIP_SOURCE_STAT: {
        auto* status = static_cast<zip_stat_t*>(data);
        status->size = state.source->size();
        status->valid |= ZIP_STAT_SIZE;
        return sizeof *status;
    }
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&state.error, data, length);
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    default:
        return 0;
    }
}

/// libzip would allocate for every entry before it tells how many there are. Only zip64 can count past the limit.
void checkEntryCount(ByteSource& source) {
    constexpr std::int64_t tailBytes = 66'000;
    constexpr std::size_t countOffset = 32;
    const std::string tail = source.readUpTo(std::max<std::int64_t>(0, source.size() - tailBytes), tailBytes);
    const auto locator = tail.rfind("PK\x06\x07");
    const auto record = locator == std::string::npos ? locator : tail.rfind("PK\x06\x06", locator);
    if (record != std::string::npos && record + countOffset + 8 <= tail.size() &&
        littleEndian(tail.substr(record + countOffset), 8) > limits::archiveEntries)
        throw Error("Its zip archive has more than the limit of a million entries, far more than any real model's.");
}

class EntrySource : public ByteSource {
public:
    EntrySource(std::shared_ptr<zip> archive, std::uint64_t index, std::string name, std::int64_t size, bool compressed)
        : m_archive(std::move(archive)), m_index(index), m_name(std::move(name)), m_size(size),
          m_compressed(compressed) {}

    std::int64_t size() const override { return m_size; }

    void read(std::int64_t start, std::int64_t count, char* destination) override {
        if (start < 0 || count > m_size - start)
            reject("it is too short");
        moveTo(start);
        readHere(count, destination);
        // The checksum is compared only on reading past the end.
        if (char beyond = 0; count == m_size && hasChecksum() && zip_fread(m_file.get(), &beyond, 1) != 0)
            reject(zip_file_strerror(m_file.get()));
    }

private:
    /// torch.save can be told to leave them out.
    bool hasChecksum() const {
        zip_stat_t stat;
        return zip_stat_index(m_archive.get(), m_index, 0, &stat) == 0 && stat.crc != 0;
    }

    [[noreturn]] void reject(std::string_view cause) const {
        throw Error(fmt::format("Its entry '{}' is damaged ({}). Download or copy the file again.", m_name, cause));
    }

    void readHere(std::int64_t count, char* destination) {
        if (zip_fread(m_file.get(), destination, count) != count)
            reject(zip_file_get_error(m_file.get())->zip_err != 0 ? zip_file_strerror(m_file.get())
                                                                  : "it is too short");
        m_position += count;
    }

    void moveTo(std::int64_t start) {
        if (!m_file || (m_compressed && start < m_position) || m_position == m_size) {
            m_file.reset(zip_fopen_index(m_archive.get(), m_index, 0));
            m_position = 0;
        }
        if (const int code = m_file ? 0 : zip_get_error(m_archive.get())->zip_err;
            code == ZIP_ER_NOPASSWD || code == ZIP_ER_COMPNOTSUPP || code == ZIP_ER_ENCRNOTSUPP)
            throw Error(
                "Its zip archive has a password, or a method of compression that cannot be read here. Unzip it first.");
        if (!m_file)
            reject(zip_strerror(m_archive.get()));
        if (!m_compressed && start != m_position && zip_fseek(m_file.get(), m_position = start, SEEK_SET) != 0)
            reject(zip_file_strerror(m_file.get()));
        for (std::string skipped(std::min<std::int64_t>(start - m_position, 1 << 16), '\0'); m_position < start;)
            readHere(std::min(start - m_position, std::ssize(skipped)), skipped.data());
    }

    std::shared_ptr<zip> m_archive;
    std::uint64_t m_index;
    std::string m_name;
    std::int64_t m_size;
    bool m_compressed;
    std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> m_file{nullptr, zip_fclose};
    std::int64_t m_position = 0;
};

} // namespace

std::shared_ptr<zip> openZip(std::unique_ptr<ByteSource> source) {
    checkEntryCount(*source);
    const auto state = std::make_shared<SourceState>(SourceState{std::move(source)});
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t* served = zip_source_function_create(serveLibzip, state.get(), &error);
    zip* handle = served ? zip_open_from_source(served, ZIP_RDONLY, &error) : nullptr;
    const int code = zip_error_code_zip(&error);
    const std::string cause = zip_error_strerror(&error);
    zip_error_fini(&error);
    if (handle)
        return {handle, [state](zip* open) { zip_discard(open); }};
    zip_source_free(served);
    if (code == ZIP_ER_NOZIP)
        throw Error("It is cut off: it starts as a zip archive, but the index at its end is missing. Download or copy "
                    "it again.");
    if (code == ZIP_ER_MULTIDISK)
        throw Error("It is one part of a zip archive that was split. Join and unzip the parts first.");
    throw Error(fmt::format("Its zip archive is damaged ({}). Download or copy it again.", cause));
}

std::unique_ptr<ByteSource> openZipEntry(std::shared_ptr<zip> archive, std::uint64_t index, std::string name,
                                         std::int64_t size, bool compressed) {
    return std::make_unique<EntrySource>(std::move(archive), index, std::move(name), size, compressed);
}

} // namespace layerscope
