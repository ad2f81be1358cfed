#include "core/engine/tasks/channel.h"

#include "core/engine/runtime/layer_stack.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <fstream>

namespace layerscope {
namespace {

int channel = STDOUT_FILENO;
/// A Signal failure, encoded ahead of time, around the place of its layer's path.
std::string beforeLayer;
std::string afterLayer;

void writeAll(std::string_view bytes) {
    while (!bytes.empty()) {
        const auto written = write(channel, bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR)
            _exit(1); // nobody is listening
        bytes.remove_prefix(std::max<ssize_t>(written, 0));
    }
}

void reportLayerAndDie(int signal) {
    if (const std::string* path = LayerStack::running()) {
        writeAll(beforeLayer);
        for (const char c : *path) {
            const char plain = c < ' ' || c == '"' || c == '\\' ? '?' : c;
            writeAll({&plain, 1});
        }
        writeAll(afterLayer);
    }
    raise(signal); // its action is the default again
}

void reportFatalSignals() {
    const std::string line = encode(Failure{.kind = FailureKind::Signal, .layer = "@"});
    beforeLayer = line.substr(0, line.find('@'));
    afterLayer = line.substr(line.find('@') + 1);

    static std::array<char, 1 << 16> spareStack; // the signal may be for an overflow of the usual one
    const stack_t stack{.ss_sp = spareStack.data(), .ss_flags = 0, .ss_size = spareStack.size()};
    sigaltstack(&stack, nullptr);
    struct sigaction action {};
    action.sa_handler = reportLayerAndDie;
    action.sa_flags = static_cast<int>(SA_ONSTACK | SA_RESETHAND | SA_NODEFER);
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTERM})
        sigaction(signal, &action, nullptr);
}

} // namespace

void openChannel() {
    channel = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    // If the parent has died already, the first message finds the pipe closed.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // Ctrl+C reaches the whole process group. It is for the parent, which keeps the results so far and then ends us.
    std::signal(SIGINT, SIG_IGN);
    // When the machine runs out of memory, the worker should be what the kernel kills.
    std::ofstream("/proc/self/oom_score_adj") << 1000;
    const rlimit noCoreFile{0, 0}; // it would be as large as the model
    setrlimit(RLIMIT_CORE, &noCoreFile);
    reportFatalSignals();
}

void sendMessage(const Message& message) {
    writeAll(encode(message));
}

} // namespace layerscope
