// Turns the arguments of an exported graph's nodes into the values that operators take.
#pragma once

#include "core/engine/program/placement.h"
#include "core/formats/pt2/exported_program.h"

#include <ATen/core/ivalue.h>

namespace layerscope {

/// The values of one execution of a graph, by slot.
using Frame = std::vector<c10::IValue>;
using SlotByName = std::unordered_map<std::string, int>;

/// An argument, worked out as far as it can be before the graph runs.
struct Operand {
    c10::IValue constant;
    /// Where its value is in the frame, or -1 for a constant or a list.
    int slot = -1;
    /// Whether nothing later reads the slot, so that the value can be moved out and freed.
    bool lastUse = false;
    /// A list with values from the frame in it.
    std::vector<Operand> items;
    /// What the operator's schema asks for; null where there is none.
    c10::TypePtr type;

    c10::IValue evaluate(Frame& frame) const;
};

/// Throws Error for a value that we cannot represent, or a name that nothing has defined.
Operand makeOperand(const ExportValue& value, const c10::TypePtr& type, const SlotByName& slots);

/// One operand for each of the schema's arguments, matched by name, with defaults filled in and constants adapted.
std::vector<Operand> makeOperands(const ExportNode& node, const c10::FunctionSchema& schema, const SlotByName& slots,
                                  const Placement& placement);

} // namespace layerscope
