#include "core/jobs/hosts/host_launcher.h"

#include "core/jobs/launch/qt_json.h"

namespace layerscope {

HostLauncher::HostLauncher(Invocation invocation, Login login, std::optional<std::string> srun)
    : Launcher(std::move(invocation)), m_login(std::move(login)), m_srun(std::move(srun)) {}

void HostLauncher::start() {
    logStart();
    m_call = std::make_unique<HostCall>(
        m_login, "run",
        nlohmann::json{{"command", QStringList(invocation().program) + invocation().arguments},
                       {"srun", toJson(m_srun)}});
    connect(m_call.get(), &HostCall::received, this, &HostLauncher::receive);
    connect(m_call.get(), &HostCall::succeeded, this, [this](const nlohmann::json& result) {
        const int status = fieldOf<int>(result, "status"); // minus the signal that ended it
        conclude(status >= 0, std::abs(status));
    });
    connect(m_call.get(), &HostCall::failed, this,
            [this](const Notice& why) { emit ended({.how = ProcessEnd::How::Lost, .loss = why}); });
    if (m_srun)
        emit waiting("Queued in Slurm");
}

void HostLauncher::write(const std::string& bytes) {
    if (m_call && !bytes.empty())
        m_call->send(QByteArray::fromStdString(bytes));
}

void HostLauncher::closeInput() {
    if (m_call)
        m_call->send({});
}

void HostLauncher::terminate() {
    if (std::exchange(m_call, nullptr))
        emit ended({.how = ProcessEnd::How::Lost, .loss = {.text = invocation().name + " was stopped."}});
}

void HostLauncher::receive(const nlohmann::json& fields, const QByteArray& payload) {
    if (fields.contains("waiting") && !m_hasSpoken)
        return emit waiting(fieldOf<QString>(fields, "waiting"));
    if (fieldOf<std::string>(fields, "stream") != "output")
        return takeErrorOutput(payload);
    m_hasSpoken = true;
    takeOutput(payload);
}

} // namespace layerscope
