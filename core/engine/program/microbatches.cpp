#include "core/engine/program/microbatches.h"

#include "core/base/error.h"
#include "core/engine/runtime/tensors.h"
#include "core/model/layers/input_binding.h"

#include <ATen/ops/cat.h>

namespace layerscope {
namespace {

using Values = std::vector<c10::IValue>;

class Joiner {
public:
    Joiner(const std::vector<Chunk>& chunks, const std::vector<Shape>& largerShapes)
        : m_chunks(chunks), m_largerShapes(largerShapes) {}

    /// `parts` has each chunk's value at one place in the output.
    c10::IValue join(const Values& parts) {
        const c10::IValue& first = parts[0];
        if (first.isTensor() && first.toTensor().defined())
            return joinTensors(parts);
        if (first.isDouble() || first.isInt()) {
            double mean = 0;
            for (std::size_t i = 0; i < parts.size(); ++i)
                mean += share(i) * parts[i].toScalar().toDouble();
            return first.isInt() ? c10::IValue(static_cast<std::int64_t>(std::llround(mean))) : mean;
        }
        if (first.isTuple())
            return c10::ivalue::Tuple::createNamed(joinItems(parts), first.toTupleRef().type());
        if (first.isList()) {
            c10::impl::GenericList list(first.toList().elementType());
            for (auto& item : joinItems(parts))
                list.push_back(std::move(item));
            return list;
        }
        if (first.isGenericDict()) {
            const auto dict = first.toGenericDict().copy();
            auto item = joinItems(parts);
            std::size_t next = 0;
            for (const auto& entry : dict)
                entry.setValue(std::move(item[next++]));
            return dict;
        }
        m_nextTensor += tensorsIn(first).size();
        return first;
    }

private:
    static Values itemsOf(const c10::IValue& value) {
        if (value.isTuple())
            return value.toTupleRef().elements().vec();
        if (value.isList())
            return value.toListRef().vec();
        Values items;
        for (const auto& entry : value.toGenericDict())
            items.push_back(entry.value());
        return items;
    }

    [[noreturn]] static void rejectStructure() {
        throw Error(
            "Its output has another structure for each microbatch, so they cannot be joined. Run whole batches.");
    }

    Values joinItems(const Values& parts) {
        std::vector<Values> columns(itemsOf(parts[0]).size());
        for (const auto& part : parts) {
            const Values items = itemsOf(part);
            if (items.size() != columns.size())
                rejectStructure();
            for (std::size_t i = 0; i < items.size(); ++i)
                columns[i].push_back(items[i]);
        }
        Values joined;
        for (const auto& column : columns)
            joined.push_back(join(column));
        return joined;
    }

    double share(std::size_t chunk) const {
        return static_cast<double>(m_chunks[chunk].size) /
               static_cast<double>(m_chunks.back().start + m_chunks.back().size);
    }

    at::Tensor joinTensors(const Values& parts) {
        if (m_nextTensor >= m_largerShapes.size())
            rejectStructure();
        const Shape& larger = m_largerShapes[m_nextTensor++];
        const at::Tensor& first = parts[0].toTensor();
        if (first.sizes() == larger) {
            if (!first.is_floating_point() && first.dim() > 0) // such as positions, which are the same for every chunk
                return first;
            at::Tensor mean = first.mul(share(0));
            for (std::size_t i = 1; i < parts.size(); ++i)
                mean.add_(parts[i].toTensor(), share(i));
            return mean;
        }
        const auto dimension =
            std::mismatch(larger.begin(), larger.end(), first.sizes().begin(), first.sizes().end()).first -
            larger.begin();
        std::vector<at::Tensor> pieces;
        for (const auto& part : parts) {
            const at::Tensor& piece = part.toTensor();
            pieces.push_back(piece.dim() < std::ssize(larger) ? piece.unsqueeze(dimension) : piece); // it was squeezed
        }
        return at::cat(pieces, dimension);
    }

    const std::vector<Chunk>& m_chunks;
    const std::vector<Shape>& m_largerShapes;
    std::size_t m_nextTensor = 0;
};

} // namespace

std::vector<Chunk> chunksOf(std::int64_t batch, std::optional<std::int64_t> microbatch) {
    const std::int64_t size = std::max<std::int64_t>(1, microbatch.value_or(batch));
    std::vector<Chunk> chunks{{0, std::min(size, batch)}};
    for (std::int64_t start = size; start < batch; start += size)
        chunks.push_back({start, std::min(size, batch - start)});
    return chunks;
}

std::vector<Input> inputsOf(const Chunk& chunk, const std::vector<Input>& inputs) {
    const std::int64_t batch = batchSizeOf(specsOf(inputs));
    std::vector<Input> sliced = inputs;
    for (auto& [spec, value] : sliced) {
        if (chunk.size != batch && isBatched(spec, batch)) {
            value = value.toTensor().narrow(0, chunk.start, chunk.size);
            spec.shape[0] = chunk.size;
        }
    }
    return sliced;
}

MicrobatchedProgram::MicrobatchedProgram(Program& whole, const Model& model, const std::vector<Input>& inputs,
                                         std::int64_t microbatch)
    : m_whole(whole), m_chunks(chunksOf(batchSizeOf(specsOf(inputs)), microbatch)) {
    checkMicrobatches(model, specsOf(inputs), microbatch);
}

void MicrobatchedProgram::findSampleDimensions(const std::vector<Input>& inputs, LayerStack& layers) {
    m_largerShapes.clear();
    for (const auto& tensor :
         tensorsIn(m_whole.run(m_whole.arguments(inputsOf({0, m_chunks[0].size + 1}, inputs)), &layers)))
        m_largerShapes.push_back(tensor.sizes().vec());
}

std::vector<c10::IValue> MicrobatchedProgram::arguments(const std::vector<Input>& inputs) const {
    Values byChunk;
    for (const auto& chunk : m_chunks)
        byChunk.emplace_back(c10::ivalue::Tuple::create(m_whole.arguments(inputsOf(chunk, inputs))));
    return byChunk;
}

c10::IValue MicrobatchedProgram::run(std::vector<c10::IValue> arguments, LayerStack* layers) {
    Values outputs;
    for (const auto& ofChunk : arguments)
        outputs.push_back(m_whole.run(ofChunk.toTupleRef().elements().vec(), layers));
    return Joiner(m_chunks, m_largerShapes).join(outputs);
}

} // namespace layerscope
