#include "core/engine/tasks/channel.h"

#include "core/engine/runtime/layer_stack.h"
#include "core/platform/child_process.h"

#include <iostream>

namespace layerscope {
namespace {

// A signal handler may not allocate, so its messages are encoded ahead of time: one with a gap for a layer's path, and
// one for each phase outside the layers.
std::string beforeLayer;
std::string afterLayer;
std::vector<std::string> outsideLayers;

void reportPlace() {
    if (const std::string* path = LayerStack::runningLayer()) {
        writeToParent(beforeLayer);
        for (const char c : *path) {
            const char plain = c < ' ' || c == '"' || c == '\\' ? '?' : c;
            writeToParent({&plain, 1});
        }
        writeToParent(afterLayer);
    } else if (const auto phase = LayerStack::runningPhase()) {
        writeToParent(outsideLayers[static_cast<std::size_t>(*phase)]);
    }
}

} // namespace

void openChannel(const Greeting& greeting) {
    becomeChild();
    const std::string line = encode(Failure{.kind = FailureKind::Signal, .place = Place{"@"}});
    beforeLayer = line.substr(0, line.find('@'));
    afterLayer = line.substr(line.find('@') + 1);
    for (const Phase phase : valuesOf<Phase>())
        outsideLayers.push_back(encode(Failure{.kind = FailureKind::Signal, .place = Place{.phase = phase}}));
    beforeFatalSignal(reportPlace);
    writeToParent(encode(greeting));
}

void sendMessage(const Message& message) {
    writeToParent(encode(message));
}

std::optional<std::string> receiveLine() {
    std::string line;
    return std::getline(std::cin, line) ? std::optional(line) : std::nullopt;
}

} // namespace layerscope
