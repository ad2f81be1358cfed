#include "core/analysis/costs/recurrent_gradients.h"

#include "core/base/text.h"

#include <map>

namespace layerscope {
namespace {

struct RecurrentCall {
    std::int64_t sequenceMacs = 0;
    bool hasOtherMacs = false;
    std::int64_t gradientMacs = 0;
    CountedOperation* lastGradient = nullptr;
};

} // namespace

void evenOutRecurrentGradients(std::vector<CountedOperation>& counted) {
    std::map<CallIndex, RecurrentCall> calls;
    for (CountedOperation& each : counted) {
        const Operation& operation = *each.operation;
        if (each.costs.macs == 0)
            continue;
        const bool isSequence = isOneOf(shortOperatorName(operation.name),
                                        "lstm gru rnn_tanh rnn_relu mkldnn_rnn_layer _cudnn_rnn miopen_rnn");
        RecurrentCall& call = calls[operation.call];
        if (operation.phase == Phase::Forward) {
            call.sequenceMacs += isSequence ? each.costs.macs : 0;
            call.hasOtherMacs |= !isSequence;
        } else if (!isSequence) { // that would be a checkpoint's second forward pass
            call.gradientMacs += each.costs.macs;
            call.lastGradient = &each;
        }
    }
    for (const auto& [index, call] : calls) {
        if (call.sequenceMacs == 0 || call.hasOtherMacs || !call.lastGradient)
            continue;
        const std::int64_t missing = 2 * call.sequenceMacs - call.gradientMacs;
        call.lastGradient->costs.macs += missing;
        call.lastGradient->costs.flops += 2 * missing;
    }
}

} // namespace layerscope
