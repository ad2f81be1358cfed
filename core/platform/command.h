// Runs the user's command as if nothing stood between it and the shell.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace layerscope {

struct CommandEnd {
    int status = 0;
    /// 0 unless a signal ended it.
    int signal = 0;
};

/// It has our terminal, our environment and our process group. Any signal that is sent to us alone is passed on to
/// it, and none of those ends us. There can be one at a time.
class UsersCommand {
public:
    /// A command that cannot start says why, and ends with a shell's status for that.
    explicit UsersCommand(const std::vector<std::string>& words);
    ~UsersCommand();
    UsersCommand(const UsersCommand&) = delete;
    UsersCommand& operator=(const UsersCommand&) = delete;

    /// Unset if it is still running by then.
    std::optional<CommandEnd> waitFor(std::chrono::milliseconds time);

private:
    bool hasReachedGroup(int signal);
    /// Returns false if the witness has reported nothing in that time.
    bool takeReport(std::chrono::milliseconds time);

    int m_process = -1;
    /// A process in our group that only reports the signals that it gets, and the pipe on which it does.
    int m_witness = -1;
    int m_fromWitness = -1;
    /// What it has reported, and we have not got yet.
    std::multiset<int> m_witnessed;
    /// A signal that asks us to stop, as Ctrl+Z does, or 0. We obey once the command has.
    int m_askedToStop = 0;
    bool m_isStopped = false;
};

/// Ends this process with the same status, or by the same signal.
[[noreturn]] void endLike(const CommandEnd& end);

/// Whether a process of this machine exists and has not ended.
bool isProcessAlive(std::int64_t pid);
/// Whether `argument` is among its arguments, which tells it from a later process with the same number.
bool hasProcessArgument(std::int64_t pid, const std::string& argument);

} // namespace layerscope
