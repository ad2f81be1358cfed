#include "core/jobs/python/script_launcher.h"

#include "core/jobs/launch/qt_json.h"

#include <QCoreApplication>

#include <algorithm>

namespace layerscope {

ScriptLauncher::ScriptLauncher(Order order) : m_order(std::move(order)) {
    if (m_order.host.empty())
        startHere();
    else
        findPythonOnHost();
}

nlohmann::json ScriptLauncher::orderJson(const QString& python) const {
    return {{"command", m_order.command(python)},
            {"python", python},
            {"folder", m_order.folder},
            {"name", m_order.name},
            {"errors_apart", m_order.errorsApart},
            {"variables", m_order.variables},
            {"srun", toJson(m_order.options.srun)}};
}

void ScriptLauncher::startHere() {
    const QString python = QString::fromStdString(m_order.options.python);
    m_starter = std::make_unique<LocalLauncher>(
        Invocation{"Python", python.isEmpty() ? "python3" : python, {"-BES", resourcePath("python/start_script.py")}});
    connect(m_starter.get(), &Launcher::lineRead, this, [this](const QByteArray& line) {
        if (const nlohmann::json result = answerIn(line); result.contains("path"))
            announce(result);
    });
    connect(m_starter.get(), &Launcher::ended, this, [this](const ProcessEnd& end) {
        const std::string program = m_starter->invocation().program.toStdString();
        emit failed({.text = "Cannot start the script with " + program + ". " + end.detail});
    });
    m_starter->start();
    m_starter->write(jsonText(orderJson(python)));
    m_starter->closeInput();
}

void ScriptLauncher::findPythonOnHost() {
    m_search = std::make_unique<PythonSearch>(Login{m_order.host, m_order.options.python}, QList<QStringList>());
    connect(m_search.get(), &PythonSearch::progressed, this, &ScriptLauncher::progressed);
    connect(m_search.get(), &PythonSearch::found, this, [this](QList<Interpreter> pythons) {
        std::stable_partition(pythons.begin(), pythons.end(), [](const Interpreter& it) { return it.accelerated; });
        startOnHost(pythons.first().path);
    });
    connect(m_search.get(), &PythonSearch::failed, this, [this](const Notice& why) {
        if (why.code == NoticeCode::NoPython && m_order.options.python.empty() && !m_search->code().isEmpty())
            startOnHost({}); // the command may activate an environment itself
        else
            emit failed(why);
    });
}

void ScriptLauncher::startOnHost(const QString& python) {
    m_call = std::make_unique<HostCall>(Login{m_order.host, m_order.options.python}, "start_script",
                                        nlohmann::json{{"order", orderJson(python)}, {"code", m_search->code()}});
    connect(m_call.get(), &HostCall::failed, this, &ScriptLauncher::failed);
    connect(m_call.get(), &HostCall::succeeded, this, &ScriptLauncher::announce);
}

void ScriptLauncher::announce(const nlohmann::json& result) {
    if (m_starter)
        m_starter->disconnect(this);
    emit started({m_order.host, fieldOf<QString>(result, "path")});
}

void signalHostScript(const HostPath& recording, const std::string& name, bool mayRetry) {
    auto* call = new HostCall({recording.host}, "signal_script", {{"path", recording.path}, {"name", name}});
    call->setParent(QCoreApplication::instance());
    QObject::connect(call, &HostCall::succeeded, call, &QObject::deleteLater);
    QObject::connect(call, &HostCall::failed, call, [=](const Notice& why) {
        call->deleteLater();
        if (mayRetry && why.code == NoticeCode::LinkFailed) // a signal to our whole group may have ended ssh
            signalHostScript(recording, name, false);
    });
}

} // namespace layerscope
