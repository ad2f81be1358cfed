#include "core/platform/command.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <iostream>
#include <utility>

namespace layerscope {
namespace {

/// A crash of our own still ends us, since the system does not let that wait.
sigset_t passedSignals() {
    sigset_t signals;
    sigfillset(&signals);
    return signals;
}

/// As for a child that ends, a write to a closed pipe, or our own limit on processor time.
bool isOurOwn(const siginfo_t& signal) {
    if (signal.si_code <= 0)
        return signal.si_pid == getpid();
    return signal.si_signo == SIGCHLD || signal.si_signo == SIGXCPU;
}

/// Does what the signal does by default.
void yieldTo(int signal) {
    std::signal(signal, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    sigprocmask(SIG_UNBLOCK, &only, nullptr);
    raise(signal);
    sigprocmask(SIG_BLOCK, &only, nullptr);
}

[[noreturn]] void becomeWitness(int toParent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "signal-witness"); // so that `pkill layerscope-cli` does not look like a signal to the group
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        close(stream);
    for (const sigset_t signals = passedSignals();;) {
        const auto signal = static_cast<signed char>(sigwaitinfo(&signals, nullptr));
        if (signal > 0 && write(toParent, &signal, 1) < 0)
            _exit(0);
    }
}

[[noreturn]] void becomeCommand(std::vector<std::string> words) {
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (std::string& word : words)
        arguments.push_back(word.data());
    arguments.push_back(nullptr);
    execvp(arguments[0], arguments.data());
    const int cause = errno;
    // A command that starts with NAME=VALUE was meant for a shell, and the value may be a secret.
    std::cerr << "Cannot start " << words[0].substr(0, words[0].find('=')) << ": " << std::strerror(cause) << ".\n";
    _exit(cause == ENOENT ? 127 : 126);
}

} // namespace

UsersCommand::UsersCommand(const std::vector<std::string>& words) {
    const sigset_t passed = passedSignals();
    sigset_t before;
    sigprocmask(SIG_BLOCK, &passed, &before);
    const auto onChildEnd = std::signal(SIGCHLD, SIG_DFL); // if it is ignored, no status can be had

    std::array<int, 2> ends{-1, -1};
    if (pipe2(ends.data(), O_CLOEXEC) == 0) {
        m_witness = fork();
        if (m_witness == 0)
            becomeWitness(ends[1]);
        close(ends[1]);
        m_fromWitness = ends[0];
    }
    m_process = fork();
    if (m_process == 0) {
        std::signal(SIGCHLD, onChildEnd);
        sigprocmask(SIG_SETMASK, &before, nullptr);
        becomeCommand(words);
    }
    if (m_process < 0)
        std::cerr << "Cannot start " << words[0] << ": " << std::strerror(errno) << ".\n";
}

UsersCommand::~UsersCommand() {
    if (m_witness > 0) {
        kill(m_witness, SIGKILL);
        waitpid(m_witness, nullptr, 0);
    }
    close(m_fromWitness);
}

bool UsersCommand::takeReport(std::chrono::milliseconds time) {
    pollfd report{m_fromWitness, POLLIN, 0};
    unsigned char seen = 0;
    if (poll(&report, 1, static_cast<int>(time.count())) <= 0 || read(m_fromWitness, &seen, 1) != 1)
        return false;
    m_witnessed.insert(seen);
    return true;
}

/// Ctrl+C and a scheduler's signal have reached the command already, and a second one would interrupt its cleaning up.
bool UsersCommand::hasReachedGroup(int signal) {
    constexpr std::chrono::milliseconds grace(100);
    while (!m_witnessed.contains(signal)) {
        if (!takeReport(grace))
            return false;
    }
    m_witnessed.erase(m_witnessed.find(signal));
    return true;
}

std::optional<CommandEnd> UsersCommand::waitFor(std::chrono::milliseconds time) {
    const sigset_t passed = passedSignals();
    const timespec timeout{time.count() / 1000, time.count() % 1000 * 1'000'000};
    while (m_process > 0) {
        if (int status = 0; waitpid(m_process, &status, WNOHANG | WUNTRACED | WCONTINUED) == m_process) {
            if (WIFEXITED(status) || WIFSIGNALED(status))
                return WIFSIGNALED(status) ? CommandEnd{0, WTERMSIG(status)} : CommandEnd{WEXITSTATUS(status)};
            m_isStopped = WIFSTOPPED(status);
        }
        if (m_isStopped && m_askedToStop != 0)
            yieldTo(std::exchange(m_askedToStop, 0));
        siginfo_t details{};
        const int signal = sigtimedwait(&passed, &details, &timeout);
        if (signal < 0) {
            // Two signals that came to us as one must not make a later one look as if it had reached the group.
            m_witnessed.clear();
            while (takeReport({})) {
            }
            return std::nullopt;
        }
        if (isOurOwn(details))
            continue;
        if (!hasReachedGroup(signal))
            kill(m_process, signal);
        if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU || signal == SIGCONT)
            m_askedToStop = signal == SIGCONT ? 0 : signal;
    }
    return CommandEnd{126};
}

void endLike(const CommandEnd& end) {
    if (end.signal != 0) {
        const rlimit noCoreFile{0, 0};
        setrlimit(RLIMIT_CORE, &noCoreFile);
        yieldTo(end.signal);
    }
    _exit(end.signal != 0 ? 128 + end.signal : end.status);
}

bool isProcessAlive(std::int64_t pid) {
    std::string status;
    std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), status);
    const auto nameEnd = status.rfind(") ");
    return nameEnd != std::string::npos && status[nameEnd + 2] != 'Z';
}

bool hasProcessArgument(std::int64_t pid, const std::string& argument) {
    std::ifstream arguments("/proc/" + std::to_string(pid) + "/cmdline");
    for (std::string each; std::getline(arguments, each, '\0');) {
        if (each == argument)
            return true;
    }
    return false;
}

} // namespace layerscope
