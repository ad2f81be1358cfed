// What only the Python engine can run, and that it runs none of a file's Python. test_both_engines.cpp has the rest.

#include "tests/support/command_line.h"
#include "tests/support/files.h"
#include "tests/support/recorded_script.h"

#include <QDir>
#include <QJsonArray>
#include <QTemporaryDir>
#include <QTest>

using namespace layerscope::test;

class TestPythonEngine : public QObject {
    Q_OBJECT

    static QStringList in(const char* engine, const QStringList& arguments) {
        return arguments + QStringList{"--format", "json", "--threads", "1", "--engine", engine};
    }

    static QStringList onTestDevice() { return {"--load-library", testDeviceLibrary(), "--device", "testdevice:0"}; }

    QTemporaryDir m_folder;

private slots:
    void initTestCase() {
        QDir::setCurrent(m_folder.path());
        qputenv("XDG_CACHE_HOME", m_folder.filePath("cache").toUtf8());
        qputenv("LAYERSCOPE_PYTHON", scriptPython().toUtf8());
        qputenv("PATH", "/usr/bin:/bin"); // so that few Pythons are looked at
    }

    void timeGoesToTheLayerThatKeepsTheDeviceBusy() {
        const ScopedVariable delay("TEST_DEVICE_DELAY", "aten::addmm=40");
        const Result result =
            cli(in("python", QStringList{"profile", fixture("two_linear.pt2"), "--repeat", "2"} + onTestDevice()));
        VERIFY_SUCCEEDED(result);
        QVERIFY(result.json()["latency_ms"].toDouble() >= 80);
        for (const int layer : {1, 2})
            QVERIFY(result.json()["layers"][layer]["time_ms"].toDouble() >= 40);
        VERIFY_CONTAINS(result.err, "wait for the device after each operator");
    }

    void autoTurnsToPythonForWhatTheWorkerCannotRun() {
        const QString code = fixture("engine/python_only.py");
        const QStringList checkpoint{"profile", fixture("engine/with_operator.pth"), "--repeat", "1", "--model"};
        const auto [withOperator, flexible] =
            cliTwice(in("auto", checkpoint + QStringList{code + ":WithOperator", "--input", "3x4"}),
                     in("auto", checkpoint + QStringList{code + ":Flexible", "--input", "1x2x8x4"}));
        const QStringList graph{"profile", fixture("engine/with_operator.pt2"), "--repeat", "1"};
        const auto [loaded, missing] =
            cliTwice(in("auto", graph + QStringList{"--load-library", code}), in("auto", graph));
        // The linear layer, and then x.T @ x, or the scores and their product with the values.
        for (const auto& [result, macs] : {std::pair(withOperator, 3 * 4 * 6 + 6 * 3 * 6),
                                           {loaded, 3 * 4 * 6 + 6 * 3 * 6},
                                           {flexible, 16 * 4 * 6 + 2 * 2 * 8 * 8 * 6}}) {
            VERIFY_SUCCEEDED(result);
            QCOMPARE(result.json()["engine"], "python");
            QCOMPARE(result.json()["macs"], macs);
        }
        VERIFY_CONTAINS(missing.err, "userops::gram");
        VERIFY_CONTAINS(missing.err, "--load-library");
        VERIFY_CONTAINS(cli(in("libtorch", graph + QStringList{"--load-library", code})).err, "which LibTorch");
    }

    void workUnderVmapCountsForEveryMappedItem() {
        const Result result =
            cli(in("auto", {"profile", fixture("engine/with_operator.pth"), "--repeat", "1", "--model",
                            fixture("engine/python_only.py") + ":Mapped", "--input", "5x3x4"}));
        VERIFY_SUCCEEDED(result);
        // Five times the linear layer on three rows, and its result by those rows.
        QCOMPARE(result.json()["macs"], 5 * (3 * 4 * 6 + 6 * 3 * 4));
        QVERIFY2(!result.err.contains("No cost rule"), qPrintable(result.err));
    }

    void aDeviceThatOnlyPythonReachesIsListedAndUsed() {
        writeFile("backend.py", "import torch\ntorch.ops.load_library('" + testDeviceLibrary().toUtf8() + "')\n");
        const QStringList backend{"--load-library", "backend.py"};
        const auto [listed, run] = cliTwice(
            QStringList{"devices", "--format", "json"} + backend,
            in("auto",
               QStringList{"profile", fixture("convnet.pt2"), "--device", "testdevice", "--repeat", "1"} + backend));
        const QJsonArray devices = listed.json()["devices"].toArray();
        QCOMPARE(devices.first()["engine"], "libtorch");
        QCOMPARE(devices.last()["id"], "testdevice:0");
        QCOMPARE(devices.last()["python"], scriptPython());
        VERIFY_SUCCEEDED(run);
        QCOMPARE(run.json()["engine"], "python");
        QCOMPARE(run.json()["device_kind"], "plug-in");
    }

    void runsNoneOfAFilesPython() {
        const auto profile = [](const char* file) { return in("python", {"profile", fixture(file), "--repeat", "0"}); };
        const auto [trap, dropped] = cliTwice(profile("engine/trap.pt2"), {"show", fixture("engine/calls_python.pt2")});
        VERIFY_SUCCEEDED(trap);
        QCOMPARE(trap.json()["macs"], 3 * 4 * 2);
        VERIFY_CONTAINS(dropped.err, "os.mkdir");
        const auto [python, loader] = cliTwice(profile("engine/calls_python.pt2"), profile("engine/calls_loader.pt2"));
        VERIFY_CONTAINS(python.err, "runs none of its Python");
        VERIFY_CONTAINS(loader.err, "does not have");
        const auto [onLoad, maps] = cliTwice(profile("saves_on_load.pt"), profile("maps.pt"));
        VERIFY_CONTAINS(onLoad.err, "aten::save, which reads or writes files");
        VERIFY_CONTAINS(maps.err, "aten::from_file, which reads or writes files");
        VERIFY_CONTAINS(cli(profile("built/whole.pt")).err, "--trust");
        QVERIFY(!QFile::exists("unpickled") && !QFile::exists("written_by_model"));
    }

    void aFailureNamesItsLayer() {
        const auto [wrong, greedy] =
            cliTwice(in("python", {"profile", fixture("two_linear.script.pt"), "--input", "1x7"}),
                     in("python", {"profile", fixture("greedy.pt")}));
        VERIFY_CONTAINS(wrong.err, "failed in layer 0 (Linear) with the input 1x7");
        VERIFY_CONTAINS(greedy.err, "ran out of memory on cpu in layer bad");
    }

    void theSelfCheckPassesOnASoundDevice() {
        // The delays of its four products are most of a pass, so that other work on this machine barely sways the
        // times.
        const ScopedVariable delay("TEST_DEVICE_DELAY", "aten::addmm=100");
        const ScopedVariable oneThread("OMP_NUM_THREADS", "1");
        const Result result = cli(QStringList{"selfcheck", "--format", "json"} + onTestDevice());
        QStringList kinds;
        for (const QJsonValue check : result.json()["checks"].toArray()) {
            kinds << check["check"].toString();
            QVERIFY2(check["result"] == "pass", qPrintable(result.out));
        }
        QCOMPARE(kinds.join(' '), "counts timing peak counts timing peak forecast");
        VERIFY_SUCCEEDED(result);
    }

    void theSelfCheckFailsOnAMissingDevice() {
        const Result missing = cli({"selfcheck", "--device", "nosuch:0"});
        QCOMPARE(missing.status, 1);
        VERIFY_CONTAINS(missing.out, "fail  counts  sample.pt  Cannot run on nosuch:0");
    }
};

QTEST_GUILESS_MAIN(TestPythonEngine)
#include "test_python_engine.moc"
