// The table that says what each operator costs.
#pragma once

#include "core/analysis/costs/operands.h"
#include "core/model/run.h"

#include <span>

namespace layerscope {

/// Which of an operator's tensors it reads.
enum class Reads {
    All,
    /// The first tensor is not read: it is only overwritten, or only its shape is used.
    AllButFirst,
    /// Only as many bytes of the first tensor are read as the output has.
    Gathered,
    /// It neither reads nor writes.
    Nothing,
};

struct CostRule {
    /// Separated by spaces; without "aten::", and without the "_" of an in-place form.
    std::string_view names;
    Family family;
    std::string_view formula;
    Work (*work)(const Operands&);
    Reads reads = Reads::All;
};

std::span<const CostRule> costRules();

/// The rule by the operator's name, else by what LibTorch declares about it. Null if there is none.
const CostRule* findCostRule(const Operation& operation);

} // namespace layerscope
