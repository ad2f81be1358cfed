#include "core/engine/exported/symbolic_arithmetic.h"

#include "core/base/text.h"

#include <cmath>

namespace layerscope {
namespace {

using Values = std::vector<c10::IValue>;

double real(const c10::IValue& value) {
    return value.toScalar().toDouble();
}

std::int64_t whole(const c10::IValue& value) {
    return value.toScalar().toLong();
}

/// As in Python: integers give an integer, and one float makes both floats.
template <typename Function>
SymbolicFunction binary(Function function) {
    return [function](const Values& values) -> c10::IValue {
        if (values.at(0).isDouble() || values.at(1).isDouble())
            return function(real(values[0]), real(values[1]));
        return function(whole(values[0]), whole(values[1]));
    };
}

template <typename Function>
SymbolicFunction unary(Function function) {
    return [function](const Values& values) -> c10::IValue { return function(real(values.at(0))); };
}

template <typename Number>
Number floorDivide(Number a, Number b) {
    TORCH_CHECK(b != 0, "A size is divided by zero.");
    if constexpr (std::is_integral_v<Number>)
        return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
    else
        return std::floor(a / b);
}

template <typename Function>
SymbolicFunction bitwise(Function function) {
    return [function](const Values& values) -> c10::IValue {
        const std::int64_t result = function(whole(values.at(0)), whole(values.at(1)));
        return values[0].isBool() && values[1].isBool() ? c10::IValue(result != 0) : c10::IValue(result);
    };
}

} // namespace

SymbolicFunction symbolicFunction(const std::string& target) {
    static const std::unordered_map<std::string_view, SymbolicFunction> functions{
        {"add", binary(std::plus())},
        {"sub", binary(std::minus())},
        {"mul", binary(std::multiplies())},
        {"truediv", binary([](double a, double b) { return a / b; })},
        {"floordiv", binary([](auto a, auto b) { return floorDivide(a, b); })},
        {"mod", binary([](auto a, auto b) { return a - b * floorDivide(a, b); })},
        {"pow", binary([](auto a, auto b) { return static_cast<decltype(a)>(std::pow(a, b)); })},
        {"sym_max", binary([](auto a, auto b) { return std::max(a, b); })},
        {"sym_min", binary([](auto a, auto b) { return std::min(a, b); })},
        {"eq", binary(std::equal_to())},
        {"ne", binary(std::not_equal_to())},
        {"lt", binary(std::less())},
        {"le", binary(std::less_equal())},
        {"gt", binary(std::greater())},
        {"ge", binary(std::greater_equal())},
        {"and_", bitwise(std::bit_and())},
        {"or_", bitwise(std::bit_or())},
        {"xor", bitwise(std::bit_xor())},
        {"lshift", bitwise([](auto a, auto b) { return a << (b & 63); })},
        {"rshift", bitwise([](auto a, auto b) { return a >> (b & 63); })},
        {"neg", [](const Values& v) { return v.at(0).isDouble() ? c10::IValue(-real(v[0])) : -whole(v[0]); }},
        {"pos", [](const Values& v) { return v.at(0); }},
        {"sym_ite", [](const Values& v) { return whole(v.at(0)) != 0 ? v.at(1) : v.at(2); }},
        {"sym_not", unary([](double a) { return a == 0; })},
        {"sym_float", unary([](double a) { return a; })},
        {"sym_sqrt", unary([](double a) { return std::sqrt(a); })},
        {"_sym_sqrt", unary([](double a) { return std::sqrt(a); })},
        {"sym_int", unary([](double a) { return static_cast<std::int64_t>(a); })},
        {"trunc", unary([](double a) { return static_cast<std::int64_t>(a); })},
        {"floor", unary([](double a) { return static_cast<std::int64_t>(std::floor(a)); })},
        {"ceil", unary([](double a) { return static_cast<std::int64_t>(std::ceil(a)); })},
    };
    const auto found = functions.find(lastName(target));
    return found == functions.end() || !isOneOf(parentPath(target), "_operator torch math") ? nullptr : found->second;
}

} // namespace layerscope
