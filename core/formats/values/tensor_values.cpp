#include "core/formats/values/tensor_values.h"

#include "core/base/error.h"
#include "core/formats/io/archive.h"
#include "core/formats/values/element_decoding.h"
#include "core/model/layers/model.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

namespace layerscope {

namespace {

constexpr std::int64_t windowBytes = 1 << 18;

struct Stopped {};

/// A part of a storage that moves forwards without reading anything twice, as a compressed entry needs.
class Window {
public:
    Window(std::shared_ptr<ByteSource> source, std::int64_t start, std::int64_t bytes)
        : m_source(std::move(source)), m_storageStart(start), m_storageBytes(bytes) {}

    const char* at(std::int64_t start, std::int64_t count) {
        const std::int64_t end = m_start + std::ssize(m_bytes);
        if (start < m_start || start + count > end) {
            m_bytes.erase(0, start >= m_start && start < end ? start - m_start : m_bytes.size());
            m_start = start;
            const auto kept = std::ssize(m_bytes);
            m_bytes.resize(std::min(std::max(count, windowBytes), m_storageBytes - start));
            m_source->read(m_storageStart + start + kept, std::ssize(m_bytes) - kept, m_bytes.data() + kept);
        }
        return m_bytes.data() + (start - m_start);
    }

private:
    std::shared_ptr<ByteSource> m_source;
    std::int64_t m_storageStart;
    std::int64_t m_storageBytes;
    std::int64_t m_start = 0;
    std::string m_bytes;
};

struct Dimension {
    std::int64_t size;
    std::int64_t stride;
};

/// Statistics do not depend on order, so a tensor is read in storage order: the shortest stride first.
/// A broadcast dimension is left out, and multiplies `repeats`.
std::vector<Dimension> storageOrder(const StoredTensor& tensor, std::int64_t& repeats) {
    std::vector<Dimension> all;
    for (std::size_t i = 0; i < tensor.strides.size(); ++i) {
        if (tensor.strides[i] == 0 || tensor.spec.shape[i] == 1)
            repeats *= tensor.spec.shape[i];
        else
            all.push_back({tensor.spec.shape[i], tensor.strides[i]});
    }
    std::sort(all.begin(), all.end(), [](auto a, auto b) { return a.stride < b.stride; });
    std::vector<Dimension> merged{{1, all.empty() ? 1 : all[0].stride}};
    for (const auto& dimension : all) {
        if (merged.back().size * merged.back().stride == dimension.stride)
            merged.back().size *= dimension.size;
        else
            merged.push_back(dimension);
    }
    return merged;
}

const StoredTensor& valuesOf(const StoredTensor& tensor) {
    return tensor.parts.empty() ? tensor : valuesOf(tensor.parts[0]);
}

double valueCount(const StoredTensor& tensor) {
    return static_cast<double>((tensor.isChunked() ? tensor : valuesOf(tensor)).spec.elements());
}

class ValueReader {
public:
    /// Gets some values, each of which stands for `repeats` of the tensor's.
    using Consume = std::function<void(std::span<const double>, std::int64_t repeats)>;

    ValueReader(const FileContents& contents, const Proceed& proceed, double elements)
        : m_contents(contents), m_proceed(proceed), m_total(std::max(elements, 1.0)) {}

    /// Why its values cannot be read; "" if they can.
    std::string obstacle(const StoredTensor& tensor) const {
        const auto& storages = m_contents.files.at(tensor.file).storages;
        const auto storage = storages.find(tensor.storage);
        if (tensor.spec.elements() > 0 && (storage == storages.end() || storage->second.bytes == 0))
            return "Its values are not stored where they can be read by themselves, as with a tensor on the meta "
                   "device.";
        return isDecodable(tensor.spec.dtype)
                   ? ""
                   : "Values of the type " + std::string(dtypeName(tensor.spec.dtype)) + " cannot be decoded.";
    }

    void read(const StoredTensor& whole, const Consume& consume) {
        if (whole.isChunked()) {
            for (const StoredTensor& chunk : whole.parts)
                read(chunk, consume);
            return;
        }
        const StoredTensor& tensor = valuesOf(whole);
        if (const std::int64_t implied = whole.spec.elements() - tensor.spec.elements();
            whole.isSparse() && implied > 0)
            consume(std::array{0.0}, implied);
        if (tensor.spec.elements() == 0)
            return;
        Window window = open(tensor);
        std::int64_t repeats = 1;
        const auto dimensions = storageOrder(tensor, repeats);
        std::vector<std::int64_t> index(dimensions.size());
        for (std::size_t carry = 0; carry < dimensions.size();) {
            std::int64_t first = tensor.offset;
            for (std::size_t i = 1; i < dimensions.size(); ++i)
                first += index[i] * dimensions[i].stride;
            readRow(tensor, window, first, dimensions[0], repeats, consume);
            for (carry = 1; carry < dimensions.size() && ++index[carry] == dimensions[carry].size; ++carry)
                index[carry] = 0;
        }
    }

private:
    Window open(const StoredTensor& tensor) {
        const SourceFile& file = m_contents.files.at(tensor.file);
        const SourceFile::Storage& storage = file.storages.at(tensor.storage);
        if (std::exchange(m_file, tensor.file) != tensor.file) {
            if (identityOf(file.path) != file.identity)
                throw Error({NoticeCode::SourceChanged,
                             fileName(file.path) + " has changed or gone since it was opened. Open it again."});
            m_archive = storage.start < 0 ? std::optional(Archive::open(file.path)) : std::nullopt;
            m_plain = openFile(file.path);
        }
        const std::shared_ptr<ByteSource> source =
            storage.isArchive ? Archive::openRange(file.path, storage.start, storage.bytes).stream("data/0")
            : m_archive       ? m_archive->stream(tensor.storage)
                              : m_plain;
        const bool isEntry = m_archive || storage.isArchive;
        const std::int64_t needed = tensor.storageElements();
        const int size = elementBytes(tensor.spec.dtype);
        if (needed < 0 || needed > (isEntry ? source->size() : storage.bytes) / size)
            throw Error("A tensor reaches past the end of its storage, so the file is damaged. Save or copy it again.");
        return {source, isEntry ? 0 : storage.start, needed * size};
    }

    void readRow(const StoredTensor& tensor, Window& window, std::int64_t first, Dimension row, std::int64_t repeats,
                 const Consume& consume) {
        const std::int64_t size = elementBytes(tensor.spec.dtype);
        const std::int64_t step = row.stride * size;
        for (std::int64_t done = 0; done < row.size; done += std::ssize(m_numbers)) {
            m_numbers.resize(std::clamp<std::int64_t>(windowBytes / 8 / step, 1, row.size - done));
            const char* bytes = window.at(first * size + done * step, (std::ssize(m_numbers) - 1) * step + size);
            decodeElements(tensor.spec.dtype, bytes, step, m_contents.files[tensor.file].bigEndian, m_numbers);
            if (const auto scale = tensor.scale) {
                for (double& number : m_numbers)
                    number = (number - static_cast<double>(tensor.zeroPoint)) * *scale;
            }
            consume(m_numbers, repeats);
            m_done += static_cast<double>(std::ssize(m_numbers) * repeats);
            if (!m_proceed(std::min(m_done / m_total, 1.0)))
                throw Stopped();
        }
    }

    const FileContents& m_contents;
    const Proceed& m_proceed;
    double m_total;
    double m_done = 0;
    int m_file = -1;
    std::optional<Archive> m_archive;
    std::shared_ptr<ByteSource> m_plain;
    std::vector<double> m_numbers;
};

TensorStatistics summarise(ValueReader& reader, const StoredTensor& tensor) {
    TensorStatistics found;
    double low = std::numeric_limits<double>::infinity();
    double high = -low;
    long double sum = 0;
    reader.read(tensor, [&](std::span<const double> numbers, std::int64_t repeats) {
        long double part = 0;
        for (const double number : numbers) {
            if (!std::isfinite(number)) {
                (std::isnan(number) ? found.nans : found.infinities) += repeats;
                continue;
            }
            found.zeros += number == 0 ? repeats : 0;
            low = std::min(low, number);
            high = std::max(high, number);
            part += number;
        }
        sum += part * static_cast<long double>(repeats);
        found.count += std::ssize(numbers) * repeats;
    });
    if (const std::int64_t finite = found.count - found.nans - found.infinities; finite > 0) {
        found.min = low;
        found.max = high;
        found.mean = static_cast<double>(sum / static_cast<long double>(finite));
    }
    return found;
}

std::vector<std::int64_t> histogramOf(ValueReader& reader, const StoredTensor& tensor, double low, double high) {
    std::vector<std::int64_t> bins(low < high ? 50 : 1);
    const auto count = static_cast<double>(bins.size());
    reader.read(tensor, [&](std::span<const double> numbers, std::int64_t repeats) {
        for (const double number : numbers) {
            const double place = (number / 2 - low / 2) / (high / 2 - low / 2) * count; // halved to avoid overflow
            if (std::isfinite(number))
                bins[place > 0 ? static_cast<std::size_t>(std::min(place, count - 1)) : 0] += repeats;
        }
    });
    return bins;
}

std::string noteOn(const StoredTensor& tensor) {
    const StoredTensor& values = valuesOf(tensor);
    if (isComplex(values.spec.dtype))
        return "Of the magnitudes.";
    if (values.spec.dtype >= DType::QInt8 && !values.scale)
        return "Of the stored integers: each channel has a scale of its own.";
    return tensor.parts.empty() || tensor.isSparse() || tensor.isChunked() || tensor.form == "nested"
               ? ""
               : "Of the first tensor inside this " + tensor.form + ".";
}

/// In the order of its indices, whichever way it is laid out.
std::vector<double> numbersOf(ValueReader& reader, const StoredTensor& tensor) {
    std::vector<double> stored;
    reader.read(tensor, [&](std::span<const double> numbers, std::int64_t /*repeats*/) {
        stored.insert(stored.end(), numbers.begin(), numbers.end());
    });
    if (std::ranges::is_sorted(tensor.strides, std::greater()) && std::ssize(stored) == tensor.spec.elements())
        return stored;
    const Shape& shape = tensor.spec.shape;
    Shape steps(shape.size(), 0);
    for (std::size_t i = 0; i < shape.size(); ++i) {
        steps[i] = tensor.strides[i] == 0 ? 0 : 1;
        for (std::size_t inner = 0; inner < shape.size(); ++inner)
            steps[i] *= tensor.strides[inner] > 0 && tensor.strides[inner] < tensor.strides[i] ? shape[inner] : 1;
    }
    std::vector<double> ordered(tensor.spec.elements());
    for (std::int64_t place = 0; place < std::ssize(ordered); ++place) {
        std::int64_t from = 0;
        for (std::int64_t rest = place, i = std::ssize(shape) - 1; i >= 0; rest /= shape[i--])
            from += rest % shape[i] * steps[i];
        ordered[place] = stored.at(from);
    }
    return ordered;
}

/// It halves them until a part is small enough to hold.
void addSquares(std::array<ValueReader, 2>& readers, std::array<StoredTensor, 2> tensors, SquaredNorms& sums) {
    constexpr std::int64_t mostElements = 1 << 21;
    if (tensors[0].spec.elements() > mostElements) {
        const Shape& shape = tensors[0].spec.shape;
        const auto split = std::ranges::find_if(shape, [](std::int64_t size) { return size > 1; }) - shape.begin();
        const std::int64_t size = shape[split];
        for (StoredTensor& tensor : tensors)
            tensor.spec.shape[split] = size / 2;
        addSquares(readers, tensors, sums);
        for (StoredTensor& tensor : tensors) {
            tensor.spec.shape[split] = size - size / 2;
            tensor.offset += size / 2 * tensor.strides[split];
        }
        return addSquares(readers, tensors, sums);
    }
    const std::vector<double> first = numbersOf(readers[0], tensors[0]);
    const std::vector<double> second = numbersOf(readers[1], tensors[1]);
    for (std::size_t place = 0; place < first.size(); ++place) {
        sums.first += first[place] * first[place];
        sums.difference += (second[place] - first[place]) * (second[place] - first[place]);
    }
}

} // namespace

std::vector<SquaredNorms> squaredNormsOf(const FileContents& one, const FileContents& other,
                                         const std::vector<TensorPair>& pairs, const Proceed& proceed) {
    std::array readers{ValueReader(one, proceed, 1), ValueReader(other, proceed, 1)};
    const auto isPlain = [](const ValueReader& reader, const StoredTensor& tensor) {
        return tensor.parts.empty() && tensor.storageElements() >= 0 && !isComplex(tensor.spec.dtype) &&
               reader.obstacle(tensor).empty();
    };
    if (!std::ranges::all_of(pairs, [&](const TensorPair& it) {
            return isPlain(readers[0], *it.first) && isPlain(readers[1], *it.second);
        }))
        return {};
    std::vector<SquaredNorms> norms(pairs.size());
    try {
        for (std::size_t place = 0; place < pairs.size(); ++place)
            addSquares(readers, {*pairs[place].first, *pairs[place].second}, norms[place]);
    } catch (const Stopped&) {
        return {};
    }
    return norms;
}

std::optional<TensorStatistics> tensorStatistics(const FileContents& contents, const StoredTensor& tensor,
                                                 const Proceed& proceed) {
    ValueReader reader(contents, proceed, 2 * valueCount(tensor));
    if (const std::string obstacle = reader.obstacle(valuesOf(tensor)); !obstacle.empty())
        throw Error(obstacle);
    try {
        TensorStatistics found = summarise(reader, tensor);
        if (found.min && found.max)
            found.histogram = histogramOf(reader, tensor, *found.min, *found.max);
        found.note = noteOn(tensor);
        return found;
    } catch (const Stopped&) {
        return std::nullopt;
    }
}

std::vector<double> zeroShares(const FileContents& contents, const std::vector<const StoredTensor*>& tensors,
                               std::int64_t stride) {
    const Proceed always = [](double /*done*/) { return true; };
    ValueReader reader(contents, always, 1);
    std::vector<double> shares;
    for (const StoredTensor* tensor : tensors) {
        if (const std::string obstacle = reader.obstacle(valuesOf(*tensor)); !obstacle.empty())
            throw Error(obstacle);
        StoredTensor sample = *tensor;
        if (sample.strides.size() > 1 && sample.spec.shape[0] > stride && sample.storageElements() >= 0) {
            sample.spec.shape[0] /= stride;
            sample.strides[0] *= stride;
        }
        std::int64_t zeros = 0;
        reader.read(sample, [&](std::span<const double> numbers, std::int64_t repeats) {
            zeros += repeats * std::ranges::count(numbers, 0.0);
        });
        shares.push_back(static_cast<double>(zeros) /
                         static_cast<double>(std::max<std::int64_t>(1, sample.spec.elements())));
    }
    return shares;
}

std::optional<WeightCheck> checkWeights(const FileContents& contents, const Proceed& proceed) {
    double elements = 0;
    for (const auto& tensor : contents.tensors)
        elements += isIntegral(tensor.spec.dtype) ? 0 : valueCount(tensor);
    ValueReader reader(contents, proceed, elements);
    WeightCheck check;
    for (int value = 0; value < std::ssize(contents.values); ++value) {
        if (contents.values[value].tensor < 0)
            continue;
        const StoredTensor& tensor = contents.tensors[contents.values[value].tensor];
        const bool readable = reader.obstacle(valuesOf(tensor)).empty();
        ++(readable ? check.checked : check.skipped);
        try {
            const auto found =
                readable && !isIntegral(tensor.spec.dtype) ? summarise(reader, tensor) : TensorStatistics();
            if (found.nans + found.infinities > 0)
                check.faults.push_back({value, found.nans, found.infinities});
        } catch (const Stopped&) {
            return std::nullopt;
        } catch (const Error& error) {
            throw error.withPrefix("Cannot read '" + contents.pathOf(value) + "'. ");
        }
    }
    return check;
}

} // namespace layerscope
