// A zip file as PyTorch writes it, or as someone has zipped it again.
#pragma once

#include "core/formats/io/byte_source.h"

#include <map>
#include <unordered_map>
#include <vector>

struct zip;

namespace layerscope {

/// Entry names are relative to the folder that holds the model. "inner.pt!data/0" names an entry of an archive that is
/// itself an entry. Every method throws Error for a damaged file.
class Archive {
public:
    /// For a zip that only wraps a model's archive, this opens the inner one.
    static Archive open(const std::string& path);
    /// One that lies among others in a file.
    static Archive openRange(const std::string& path, std::int64_t start, std::int64_t bytes);

    bool has(const std::string& name) const;
    const std::vector<std::string>& names() const { return m_names; }
    std::int64_t size(const std::string& name) const;
    /// The bytes that the entry takes in the file.
    std::int64_t compressedSize(const std::string& name) const;
    /// Whether it was found inside another zip.
    bool isWrapped() const { return m_wrapped; }

    /// For the index (pickles, code, JSON), within limits::indexBytes and limits::inflatedIndexBytes.
    std::string read(const std::string& name) const;
    /// Fills `destination`, which must hold size(name) bytes.
    void readInto(const std::string& name, void* destination) const;
    /// The stream may outlive the archive. Seeking backwards in a compressed entry inflates it again from its start.
    std::unique_ptr<ByteSource> stream(const std::string& name) const;

private:
    struct Entry;

    explicit Archive(std::unique_ptr<ByteSource> source);
    /// The archive that has the entry, and its name there.
    std::pair<const Archive*, std::string> locate(const std::string& name) const;
    Entry entry(const std::string& name) const;

    std::shared_ptr<zip> m_handle;
    std::vector<std::string> m_names;
    std::unordered_map<std::string, std::uint64_t> m_entries;
    bool m_holdsModel = false;
    bool m_wrapped = false;
    mutable std::map<std::string, std::shared_ptr<const Archive>> m_nested;
    mutable std::int64_t m_inflatedBytes = 0;
};

} // namespace layerscope
