#include "core/engine/exported/export_operands.h"

#include "core/base/error.h"
#include "core/engine/runtime/tensors.h"

#include <ATen/ScalarOps.h>

namespace layerscope {
namespace {

using Kind = ExportValue::Kind;

c10::TypePtr withoutOptional(const c10::TypePtr& type) {
    const auto optional = type ? type->cast<c10::OptionalType>() : nullptr;
    return optional ? optional->getElementType() : type;
}

c10::TypePtr elementType(const c10::TypePtr& type) {
    const auto list = type ? withoutOptional(type)->cast<c10::ListType>() : nullptr;
    return list ? list->getElementType() : c10::AnyType::get();
}

/// The conversions that Python's argument parser makes: a number to a tensor, and an int to a float.
c10::IValue coerce(c10::IValue value, const c10::TypePtr& type) {
    if (!type || !value.isScalar())
        return value;
    const auto kind = withoutOptional(type)->kind();
    if (kind == c10::TensorType::Kind)
        return at::native::wrapped_scalar_tensor(value.toScalar());
    if (kind == c10::FloatType::Kind)
        return value.toScalar().toDouble();
    if (kind == c10::BoolType::Kind)
        return value.toScalar().toBool();
    return kind == c10::IntType::Kind && value.isBool() ? c10::IValue(value.toScalar().toLong()) : value;
}

/// The export format numbers enums such as layouts and memory formats from 1, and differently from LibTorch.
template <typename Value, std::size_t Count>
Value numbered(const std::array<Value, Count>& values, std::int64_t number) {
    if (number < 1 || number > static_cast<std::int64_t>(Count))
        throw Error("Its graph names an unknown layout or memory format.");
    return values[number - 1];
}

c10::IValue constantOf(const ExportValue& value) {
    using c10::MemoryFormat;
    switch (value.kind) {
    case Kind::Int:
        return value.integer;
    case Kind::Float:
        return value.real;
    case Kind::Bool:
        return value.integer != 0;
    case Kind::String:
        return value.text;
    case Kind::Complex:
        return c10::complex<double>(value.real, value.items[0].real);
    case Kind::ScalarType:
        return toScalarType(value.dtype);
    case Kind::MemoryFormat:
        return numbered(std::array{MemoryFormat::Contiguous, MemoryFormat::ChannelsLast, MemoryFormat::ChannelsLast3d,
                                   MemoryFormat::Preserve},
                        value.integer);
    case Kind::Layout:
        return numbered(std::array{c10::kSparse, c10::kSparseCsr, c10::kSparseCsc, c10::kSparseBsr, c10::kSparseBsc,
                                   c10::kMkldnn, c10::kStrided},
                        value.integer);
    case Kind::Device: // Placement replaces it, and asks only whether it is the host
        return c10::Device(value.text == "cpu" ? c10::kCPU : c10::kMeta);
    case Kind::Unsupported:
        throw Error("Its graph has a kind of argument that this version cannot run (" + value.text + ").");
    default:
        return {};
    }
}

c10::IValue listOf(const std::vector<Operand>& items, const c10::TypePtr& type, Frame& frame) {
    c10::impl::GenericList list(elementType(type));
    list.reserve(items.size());
    for (const auto& item : items)
        list.push_back(item.evaluate(frame));
    return list;
}

} // namespace

c10::IValue Operand::evaluate(Frame& frame) const {
    if (slot >= 0)
        return coerce(lastUse ? std::exchange(frame[slot], {}) : frame[slot], type);
    return items.empty() ? constant : listOf(items, type, frame);
}

Operand makeOperand(const ExportValue& value, const c10::TypePtr& type, const SlotByName& slots) {
    if (value.kind == Kind::Reference) {
        const auto slot = slots.find(value.text);
        if (slot == slots.end())
            throw Error("Its graph uses the value '" + value.text + "' before making it. Export it again.");
        return {.slot = slot->second, .type = type};
    }
    if (value.kind != Kind::List)
        return {.constant = coerce(constantOf(value), type)};

    Operand list{.type = type};
    for (const auto& item : value.items)
        list.items.push_back(makeOperand(item, elementType(type), slots));
    if (std::any_of(list.items.begin(), list.items.end(),
                    [](const auto& it) { return it.slot >= 0 || !it.items.empty(); }))
        return list;
    Frame none;
    return {.constant = listOf(list.items, type, none)};
}

std::vector<Operand> makeOperands(const ExportNode& node, const c10::FunctionSchema& schema, const SlotByName& slots,
                                  const Placement& placement) {
    std::vector<Operand> operands;
    for (const auto& argument : schema.arguments()) {
        const auto given = std::find_if(node.arguments.begin(), node.arguments.end(),
                                        [&](const auto& named) { return named.first == argument.name(); });
        if (given == node.arguments.end()) {
            if (!argument.default_value())
                throw Error("Its call of " + schema.name() + " lacks the argument '" + argument.name() + "'.");
            operands.push_back({.constant = placement.adapt(*argument.default_value(), schema, argument)});
            continue;
        }
        ExportValue value = given->second;
        if (value.kind == Kind::Int && argument.N()) // one number for `int[2]`
            value = {.kind = Kind::List, .items = std::vector(*argument.N(), value)};
        if (value.kind == Kind::Reference || value.kind == Kind::List)
            operands.push_back(makeOperand(value, argument.type(), slots));
        else
            operands.push_back(
                {.constant = coerce(placement.adapt(constantOf(value), schema, argument), argument.type())});
    }
    return operands;
}

} // namespace layerscope
