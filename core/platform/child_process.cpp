#include "core/platform/child_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <fstream>

namespace layerscope {
namespace {

int toParent = STDOUT_FILENO;
void (*lastReport)() = nullptr;

void reportAndDie(int signal) {
    lastReport();
    raise(signal); // its action is the default again
}

} // namespace

void becomeChild() {
    toParent = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    // If the parent has died already, the first message finds the pipe closed.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // These reach the whole process group. They are for the parent, which keeps the results so far and then ends us.
    std::signal(SIGINT, SIG_IGN);
    std::signal(SIGHUP, SIG_IGN);
    std::ofstream("/proc/self/oom_score_adj") << 1000;
    const rlimit noCoreFile{0, 0}; // it would be as large as the model
    setrlimit(RLIMIT_CORE, &noCoreFile);
}

void writeToParent(std::string_view bytes) {
    while (!bytes.empty()) {
        const auto written = write(toParent, bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR)
            _exit(1);
        bytes.remove_prefix(std::max<ssize_t>(written, 0));
    }
}

void beforeFatalSignal(void (*report)()) {
    lastReport = report;
    static std::array<char, 1 << 16> spareStack; // the signal may be for an overflow of the usual one
    const stack_t stack{.ss_sp = spareStack.data(), .ss_flags = 0, .ss_size = spareStack.size()};
    sigaltstack(&stack, nullptr);
    struct sigaction action {};
    action.sa_handler = reportAndDie;
    action.sa_flags = static_cast<int>(SA_ONSTACK | SA_RESETHAND | SA_NODEFER);
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTERM})
        sigaction(signal, &action, nullptr);
}

} // namespace layerscope
