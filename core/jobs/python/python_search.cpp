#include "core/jobs/python/python_search.h"

#include "core/jobs/launch/launcher.h"
#include "core/jobs/launch/qt_json.h"

#include <numeric>

namespace layerscope {

PythonSearch::PythonSearch(Login login, QList<QStringList> wanted)
    : m_login(std::move(login)), m_wanted(std::move(wanted)),
      m_modules(std::accumulate(m_wanted.begin(), m_wanted.end(), QStringList())) {
    if (m_login.host.empty()) {
        m_query = std::make_unique<PythonQuery>(
            m_login.python.empty() ? PythonQuery::usualPaths() : QStringList(QString::fromStdString(m_login.python)),
            m_modules);
        connect(m_query.get(), &PythonQuery::answered, this, &PythonSearch::conclude);
        m_code = resourcePath("python");
        return;
    }
    QTimer::singleShot(0, this, [this] { emit progressed({"Connecting to " + m_login.host}); });
    m_upload = std::make_unique<Upload>(m_login);
    connect(m_upload.get(), &Upload::progressed, this, &PythonSearch::progressed);
    connect(m_upload.get(), &Upload::failed, this, &PythonSearch::failed);
    connect(m_upload.get(), &Upload::succeeded, this, [this](const QStringList& paths) {
        m_code = paths.first().section('/', 0, -2);
        askHost();
    });
}

void PythonSearch::askHost() {
    emit progressed({"Looking for Python on " + m_login.host});
    m_call = std::make_unique<HostCall>(
        m_login, "find_pythons", nlohmann::json{{"named", m_login.python}, {"modules", m_modules}, {"code", m_code}});
    connect(m_call.get(), &HostCall::failed, this, &PythonSearch::failed);
    connect(m_call.get(), &HostCall::succeeded, this, [this](const nlohmann::json& result) {
        conclude(interpretersIn(fieldOf<nlohmann::json>(result, "pythons")));
    });
}

void PythonSearch::conclude(const QList<Interpreter>& all) {
    if (const QList<Interpreter> ranked = rankedByModules(all, m_wanted); !ranked.isEmpty())
        return emit found(ranked);
    const std::string where = m_login.host.empty() ? "" : " on " + m_login.host;
    const std::string next = " Install it (pip install torch), or name a Python that has it.";
    emit failed({NoticeCode::NoPython,
                 m_login.python.empty() ? "There is no PyTorch in any Python that was found" + where + "." + next
                 : all.value(0).version.isEmpty() ? m_login.python + where + " does not run as Python 3.9 or later."
                                                  : m_login.python + where + " has no PyTorch." + next,
                 Remedy::ChoosePython});
}

} // namespace layerscope
