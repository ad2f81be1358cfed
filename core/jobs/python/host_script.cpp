#include "core/jobs/python/host_script.h"

#include <QCoreApplication>

namespace layerscope {
namespace {

void sendSignalTo(const HostPath& recording, const QString& name, bool mayRetry) {
    auto* call = new HostCall({recording.host}, "signal_script", {{"path", recording.path}, {"name", name}});
    call->setParent(QCoreApplication::instance());
    QObject::connect(call, &HostCall::succeeded, call, &QObject::deleteLater);
    QObject::connect(call, &HostCall::failed, call, [=](const Notice& why) {
        call->deleteLater();
        if (mayRetry && why.code == NoticeCode::LinkFailed) // a signal to our whole group may have ended ssh
            sendSignalTo(recording, name, false);
    });
}

} // namespace

HostScript::HostScript(Order order) : m_order(std::move(order)), m_search({m_order.host, m_order.options.python}, {}) {
    connect(&m_search, &PythonSearch::progressed, this, &HostScript::progressed);
    connect(&m_search, &PythonSearch::found, this, [this](QList<Interpreter> pythons) {
        std::stable_partition(pythons.begin(), pythons.end(), [](const Interpreter& it) { return it.accelerated; });
        start(pythons.first().path);
    });
    connect(&m_search, &PythonSearch::failed, this, [this](const Notice& why) {
        if (why.code == NoticeCode::NoPython && m_order.options.python.empty() && !m_search.code().isEmpty())
            start({});
        else
            emit failed(why);
    });
}

void HostScript::start(const QString& python) {
    const auto& srun = m_order.options.srun;
    const QJsonObject order{{"command", QJsonArray::fromStringList(m_order.command(python))},
                            {"python", python},
                            {"folder", m_order.folder},
                            {"name", m_order.name},
                            {"errors_apart", m_order.errorsApart},
                            {"variables", m_order.samples ? QJsonObject() : QJsonObject{{samplingVariable, "0"}}},
                            {"srun", srun ? QJsonValue(QString::fromStdString(*srun)) : QJsonValue()}};
    m_call = std::make_unique<HostCall>(Login{m_order.host, m_order.options.python}, "start_script",
                                        QJsonObject{{"order", order}, {"code", m_search.code()}});
    connect(m_call.get(), &HostCall::failed, this, &HostScript::failed);
    connect(m_call.get(), &HostCall::succeeded, this, [this](const QJsonObject& result) {
        emit started({m_order.host, result["path"].toString()});
    });
}

void signalHostScript(const HostPath& recording, const std::string& name) {
    sendSignalTo(recording, QString::fromStdString(name), true);
}

void stopHostScript(const HostPath& recording, StopRequest request) {
    signalHostScript(recording, request == StopRequest::Interrupt   ? "INT"
                                : request == StopRequest::Terminate ? "TERM"
                                                                    : "KILL");
}

} // namespace layerscope
