// A zip file as PyTorch writes it, with every entry under one top folder.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

struct zip;

namespace layerscope {

/// Entry names are relative to the top folder. Every method throws Error for a damaged file.
class Archive {
public:
    static Archive open(const std::string& path);
    /// For an archive stored inside another.
    static Archive fromBytes(std::string bytes);

    bool has(const std::string& name) const { return m_entries.contains(name); }
    const std::vector<std::string>& names() const { return m_names; }
    std::int64_t size(const std::string& name) const;
    /// For the index (pickles, code, JSON), which is limited to 1 GiB an entry.
    std::string read(const std::string& name) const;
    /// Fills `destination`, which must hold size(name) bytes.
    void readInto(const std::string& name, void* destination) const;

private:
    Archive(zip* handle, std::unique_ptr<std::string> bytes);
    std::uint64_t entry(const std::string& name) const;

    std::unique_ptr<std::string> m_bytes;
    std::unique_ptr<zip, void (*)(zip*)> m_handle;
    std::vector<std::string> m_names;
    std::unordered_map<std::string, std::uint64_t> m_entries;
};

} // namespace layerscope
