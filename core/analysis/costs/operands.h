// What a cost rule reads and what it returns.
#pragma once

#include "core/model/recording/operator_log.h"
#include "core/model/tensors/counting.h"

#include <stdexcept>

namespace layerscope {

struct Work {
    std::int64_t macs = 0;
    /// FLOPs beyond the two of each MAC.
    std::int64_t otherFlops = 0;
    std::int64_t activations = 0;

    std::int64_t flops() const { return checkedSum(macs, macs, otherFlops); }
    Work operator+(const Work& other) const {
        return {checkedSum(macs, other.macs), checkedSum(otherFlops, other.otherFlops),
                checkedSum(activations, other.activations)};
    }
};

/// The tensors and numbers of one operation. Asking for what it lacks throws std::out_of_range, and the operation is
/// then treated as having no rule.
class Operands {
public:
    explicit Operands(const Operation& operation) : m_operation(operation) {}

    /// The index-th of the arguments that hold tensors. Overloads name them differently, but keep their order.
    const std::vector<TensorUse>& tensors(std::size_t index) const {
        for (const auto& argument : m_operation.arguments) {
            if (!argument.tensors.empty() && index-- == 0)
                return argument.tensors;
        }
        throw std::out_of_range("too few tensors");
    }
    const TensorSpec& tensor(std::size_t index) const { return tensors(index).front().spec; }
    const TensorSpec& tensor(std::string_view name) const { return named(name).tensors.at(0).spec; }
    const TensorUse& use(std::size_t index) const { return tensors(index).front(); }
    const TensorUse& outputUse() const { return m_operation.outputs.at(0); }
    const TensorSpec& output() const { return outputUse().spec; }

    bool has(std::string_view name) const { return m_operation.argument(name) != nullptr; }
    const Argument& named(std::string_view name) const {
        if (const Argument* argument = m_operation.argument(name))
            return *argument;
        throw std::out_of_range("no such argument");
    }
    /// 0 where the argument is None or absent.
    std::int64_t integer(std::string_view name) const {
        return has(name) ? static_cast<std::int64_t>(named(name).numbers.at(0)) : 0;
    }

private:
    const Operation& m_operation;
};

/// The elements that an operator works on: of a sparse tensor, only those that it stores.
inline std::int64_t valueCount(const TensorUse& use) {
    if (use.sparseValues.value_or(0) < 0)
        throw std::out_of_range("sparse values that were not counted");
    return use.sparseValues.value_or(use.spec.elements());
}

/// A negative `dimension` counts from the end.
inline std::int64_t sizeAt(const TensorSpec& spec, std::ptrdiff_t dimension) {
    return spec.shape.at(dimension < 0 ? std::ssize(spec.shape) + dimension : dimension);
}

/// The number of vectors along the last dimension.
inline std::int64_t rowCount(const TensorSpec& spec) {
    return sizeAt(spec, -1) == 0 ? 0 : spec.elements() / sizeAt(spec, -1);
}

} // namespace layerscope
