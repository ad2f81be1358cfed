// Runs layerscope-cli as a script would.
#pragma once

#include "tests/support/files.h"

#include <QJsonArray>
#include <QJsonDocument>

namespace layerscope::test {

struct Result {
    int status;
    QString out;
    QString err;

    QJsonObject json() const { return QJsonDocument::fromJson(out.toUtf8()).object(); }
};

QString program();
Result cli(const QStringList& arguments);

/// Both at once, since each Python takes a core for seconds.
std::pair<Result, Result> cliTwice(const QStringList& one, const QStringList& other);

/// The counts of each layer in a JSON report, which must not depend on the engine or the device.
QStringList layerCounts(const QJsonObject& report);

/// Sets a variable of the environment for its life.
class ScopedVariable {
public:
    ScopedVariable(const char* name, const QString& value);
    ~ScopedVariable();
    ScopedVariable(const ScopedVariable&) = delete;
    ScopedVariable& operator=(const ScopedVariable&) = delete;

private:
    const char* m_name;
    QByteArray m_before;
};

/// For its life, each Python imports PyTorch itself, as a user's does. See tests/warm_python.
struct ColdPython : ScopedVariable {
    ColdPython() : ScopedVariable("WARM_PYTHON_MODULES", "") {}
};

#define VERIFY_SUCCEEDED(result)                                                                                       \
    do {                                                                                                               \
        const ::layerscope::test::Result& ended = (result);                                                            \
        QVERIFY2(ended.status == 0, qPrintable(ended.err));                                                            \
    } while (false)

} // namespace layerscope::test
