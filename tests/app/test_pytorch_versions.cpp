// What must hold on every PyTorch from 2.4 on. tests/CMakeLists.txt runs it on the oldest and the newest too.

#include "tests/support/command_line.h"
#include "tests/support/files.h"
#include "tests/support/recorded_script.h"

#include <QDir>
#include <QJsonArray>
#include <QTemporaryDir>
#include <QTest>

using namespace layerscope::test;

class TestPyTorchVersions : public QObject {
    Q_OBJECT

    static QStringList asJson(const QStringList& arguments) {
        return arguments + QStringList{"--format", "json", "--python", scriptPython()};
    }

    /// Its checks of one kind have these results, with a space between them.
    static QString resultsOf(const Result& selfCheck, const QString& kind) {
        QStringList results;
        for (const QJsonValue check : selfCheck.json()["checks"].toArray()) {
            if (check["check"] == kind)
                results << check["result"].toString();
        }
        return results.join(' ');
    }

    QTemporaryDir m_folder;

private slots:
    void initTestCase() {
        QDir::setCurrent(m_folder.path());
        qputenv("XDG_CACHE_HOME", m_folder.filePath("cache").toUtf8());
        qputenv("OMP_NUM_THREADS", "1");
    }

    void torchScriptRunsAndTrainsInThePythonEngine() {
        const ColdPython cold;
        const Result profiled =
            cli(asJson({"profile", fixture("convnet.script.pt"), "--engine", "python", "--repeat", "1"}));
        VERIFY_SUCCEEDED(profiled);
        QCOMPARE(profiled.json()["macs"], readJson(fixture("convnet.expected.json"))["macs"]);
        QVERIFY(profiled.json()["layers"][1]["time_ms"].toDouble() > 0);

        // A scripted nn.Linear(4, 2).
        const Result trained = cli(asJson({"train", fixture("engine/classifier.pt"), "--engine", "python", "--input",
                                           "3x4", "--epochs", "1", "--steps", "2"}));
        VERIFY_SUCCEEDED(trained);
        QCOMPARE(trained.json()["trainable_params"], 4 * 2 + 2);
        QCOMPARE(trained.json()["layers"][0]["backward_macs"], 3 * 4 * 2);
    }

    void verifyBlamesAndCures() {
        const Result result = cli(
            asJson({"verify", testData("../values/models.py") + ":absorbed", "--dtype", "float16", "--input", "12x8"}));
        QVERIFY2(result.status == 3, qPrintable(result.err));
        QCOMPARE(result.json()["culprits"][0]["path"], "blocks.2.norm");
        QVERIFY(result.json()["code"].isString());
    }

    void watchingValuesNamesTheLineAndChangesNothing() {
        for (const char* fault : {"backward", "compiled"}) {
            const QStringList command{scriptPython(), script("not_finite.py"), fault};
            const Result recorded = cli(QStringList{"record", "--watch-values", "-o", "nan.json", "--"} + command);
            VERIFY_SUCCEEDED(recorded);
            QCOMPARE(recorded.out, runProgram(command).out);
            const QJsonValue first = readJson("nan.json")["first_nonfinite"];
            QCOMPARE(first["step"], 7);
            QVERIFY(fault == QString("compiled") || first["operator"] == "sqrt");
        }
    }

    void theHelperTracesWhatItCannotExport() {
        const ColdPython cold;
        const Result result = cli(asJson({"profile", fixture("built/own.ckpt"), "--model",
                                          fixture("built/users_code.py:Branching(6)"), "--input", "5x3", "--dry"}));
        VERIFY_SUCCEEDED(result);
        VERIFY_CONTAINS(result.err, "traced");
        QCOMPARE(result.json()["engine"], "libtorch");
        QCOMPARE(result.json()["macs"], 5 * (3 * 6 + 6 * 2));
    }

    void theSelfCheckRunsAllSevenChecks() {
        const Result result = cli(asJson({"selfcheck", "--engine", "python"}));
        QVERIFY2(resultsOf(result, "counts") == "pass pass", qPrintable(result.out));
        QVERIFY2(resultsOf(result, "peak") == "pass pass", qPrintable(result.out));
        QVERIFY2(resultsOf(result, "forecast") == "pass", qPrintable(result.out));
        QCOMPARE(result.out.count("in a plain loop"), 2); // whether times agree depends on the machine's other work
        QCOMPARE(result.json()["passed"], resultsOf(result, "timing") == "pass pass");
        QCOMPARE(result.status, result.json()["passed"].toBool() ? 0 : 1);
    }

    void aSelfCheckThatSkipsHasNotPassed() {
        const Result result = cli({"selfcheck", "--python", "/bin/false", "--format", "json"});
        QCOMPARE(resultsOf(result, "counts"), "pass pass");
        QCOMPARE(resultsOf(result, "timing"), "skip skip");
        QCOMPARE(result.json()["passed"], false);
        QCOMPARE(result.status, 1);
    }
};

QTEST_GUILESS_MAIN(TestPyTorchVersions)
#include "test_pytorch_versions.moc"
