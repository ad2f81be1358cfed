#include "core/engine/torchscript/weightless_file.h"

#include "core/formats/io/byte_source.h"

#include <caffe2/serialize/inline_container.h>

#include <set>

namespace layerscope {

namespace {

class WeightlessFile : public caffe2::serialize::ReadAdapterInterface {
public:
    explicit WeightlessFile(const std::string& path) : m_file(openFile(path)) {
        // A module's __setstate__ may look at small tensors, such as the strides of a packed convolution.
        constexpr std::size_t small = 1 << 16;
        caffe2::serialize::PyTorchStreamReader reader(path);
        for (const auto& name : reader.getAllRecords()) {
            if ((name.starts_with("data/") || name.starts_with("constants/")) && reader.getRecordSize(name) > small)
                m_skipped.emplace(reader.getRecordOffset(name), reader.getRecordSize(name));
        }
    }

    std::size_t size() const override { return m_file->size(); }

    std::size_t read(std::uint64_t position, void* buffer, std::size_t count, const char* /*what*/) const override {
        if (!m_skipped.contains({position, count}))
            m_file->read(static_cast<std::int64_t>(position), static_cast<std::int64_t>(count),
                         static_cast<char*>(buffer));
        return count;
    }

private:
    std::unique_ptr<ByteSource> m_file;
    std::set<std::pair<std::uint64_t, std::size_t>> m_skipped;
};

} // namespace

std::shared_ptr<caffe2::serialize::ReadAdapterInterface> openWeightless(const std::string& path) {
    return std::make_shared<WeightlessFile>(path);
}

} // namespace layerscope
