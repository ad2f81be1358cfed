// Runs a program on a host, perhaps as a Slurm job.
#pragma once

#include "core/jobs/hosts/host_link.h"
#include "core/jobs/launch/launcher.h"

#include <optional>

namespace layerscope {

class HostLauncher : public Launcher {
public:
    /// `srun` has Slurm's options; unset without Slurm.
    HostLauncher(Invocation invocation, Login login, std::optional<std::string> srun);

    void start() override;
    void write(const std::string& bytes) override;
    void closeInput() override;
    void terminate() override;

private:
    void receive(const nlohmann::json& fields, const QByteArray& payload);

    const Login m_login;
    const std::optional<std::string> m_srun;
    std::unique_ptr<HostCall> m_call;
    bool m_hasSpoken = false;
};

} // namespace layerscope
