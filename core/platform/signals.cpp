#include "core/platform/signals.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

namespace layerscope {
namespace {

/// Holds the number of each signal that has come.
std::array<int, 2> caughtSignals{-1, -1};

bool isIgnored(int signal) {
    struct sigaction before {};
    return sigaction(signal, nullptr, &before) == 0 && before.sa_handler == SIG_IGN;
}

/// With `once`, the signal has its default action again after it has come.
void catchSignal(int signal, bool once) {
    if (caughtSignals[0] < 0 && pipe2(caughtSignals.data(), O_CLOEXEC | O_NONBLOCK) != 0)
        return;
    struct sigaction action {};
    action.sa_flags = static_cast<int>(once ? SA_RESTART | SA_RESETHAND : SA_RESTART);
    action.sa_handler = [](int caught) {
        const int cause = errno;
        const auto number = static_cast<unsigned char>(caught);
        [[maybe_unused]] const auto written = write(caughtSignals[1], &number, 1);
        errno = cause;
    };
    sigaction(signal, &action, nullptr);
}

} // namespace

int catchStopSignals() {
    catchSignal(SIGINT, true);
    catchSignal(SIGTERM, true);
    if (!isIgnored(SIGHUP))
        catchSignal(SIGHUP, false); // a closing terminal sends it twice: once itself, and once through its shell
    return caughtSignals[0];
}

int catchAllSignals() {
    constexpr std::array left{SIGSEGV, SIGBUS,  SIGILL,  SIGFPE,  SIGCHLD, SIGPIPE,
                              SIGXFSZ, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH};
    for (int signal = 1; signal <= SIGRTMAX; ++signal) {
        if (std::count(left.begin(), left.end(), signal) == 0 && !isIgnored(signal))
            catchSignal(signal, false);
    }
    return caughtSignals[0];
}

std::string takeCaughtSignal() {
    unsigned char signal = 0;
    if (read(caughtSignals[0], &signal, 1) != 1)
        return {};
    return signal >= SIGRTMIN ? "RTMIN+" + std::to_string(signal - SIGRTMIN) : sigabbrev_np(signal);
}

void sendSignal(std::int64_t pid, std::string_view name) {
    for (int signal = 1; pid > 1 && signal <= SIGSYS; ++signal) {
        if (sigabbrev_np(signal) == name)
            kill(static_cast<pid_t>(pid), signal);
    }
}

std::string signalName(int signal) {
    return strsignal(signal);
}

bool isKillSignal(int signal) {
    return signal == SIGKILL;
}

} // namespace layerscope
