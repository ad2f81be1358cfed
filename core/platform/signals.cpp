#include "core/platform/signals.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstring>

namespace layerscope {
namespace {

/// Holds the number of each signal that has come.
std::array<int, 2> caughtSignals{-1, -1};

} // namespace

int catchAllSignals() {
    if (caughtSignals[0] < 0 && pipe2(caughtSignals.data(), O_CLOEXEC | O_NONBLOCK) != 0)
        return -1;
    struct sigaction action {};
    action.sa_flags = SA_RESTART;
    action.sa_handler = [](int signal) {
        const int cause = errno;
        const auto number = static_cast<unsigned char>(signal);
        [[maybe_unused]] const auto written = write(caughtSignals[1], &number, 1);
        errno = cause;
    };
    constexpr std::array left{SIGSEGV, SIGBUS,  SIGILL,  SIGFPE,  SIGCHLD, SIGPIPE,
                              SIGXFSZ, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH};
    for (int signal = 1; signal <= SIGRTMAX; ++signal) {
        if (struct sigaction before{}; std::count(left.begin(), left.end(), signal) == 0 &&
                                       sigaction(signal, nullptr, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(signal, &action, nullptr);
    }
    return caughtSignals[0];
}

std::string takeCaughtSignal() {
    unsigned char signal = 0;
    if (read(caughtSignals[0], &signal, 1) != 1)
        return {};
    return signal >= SIGRTMIN ? "RTMIN+" + std::to_string(signal - SIGRTMIN) : sigabbrev_np(signal);
}

int catchStopSignals() {
    static const int descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) {
        const std::uint64_t one = 1;
        [[maybe_unused]] const auto written = write(descriptor, &one, sizeof one);
    };
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
        // A closing terminal sends SIGHUP twice: once itself, and once through its shell.
        action.sa_flags = static_cast<int>(signal == SIGHUP ? SA_RESTART : SA_RESTART | SA_RESETHAND);
        struct sigaction before {};
        sigaction(signal, nullptr, &before);
        if (signal != SIGHUP || before.sa_handler != SIG_IGN)
            sigaction(signal, &action, nullptr);
    }
    return descriptor;
}

std::string signalName(int signal) {
    return strsignal(signal);
}

bool isKillSignal(int signal) {
    return signal == SIGKILL;
}

} // namespace layerscope
