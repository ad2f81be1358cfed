// Bad input, bad models and a dying worker each end in a message that names the cause.
#include "tests/support/profiling.h"

#include <QDir>
#include <QScopeGuard>
#include <QTemporaryDir>

using namespace layerscope;
using namespace layerscope::test;

class TestFailures : public QObject {
    Q_OBJECT

private slots:
    void cleanup() { QVERIFY(workersOf(QCoreApplication::applicationPid()).isEmpty()); }

    void explains_data() {
        QTest::addColumn<QString>("file");
        QTest::addColumn<QString>("inputs");
        QTest::addColumn<QStringList>("parts");
        const auto add = [](const char* name, const char* file, const char* inputs, const QStringList& parts) {
            QTest::newRow(name) << file << inputs << parts;
        };
        add("channels", "convnet.script.pt", "1x4x32x32", {"layer stem (Conv2d)", "3 channels", "got 1x4x32x32"});
        add("channels, exported", "convnet.pt2", "1x4x32x32", {"layer stem (Conv2d)", "3 channels"});
        add("features", "needs_32.pt", "1x3x40x40", {"layer 2 (Linear)", "1568 features", "got 1x2592"});
        add("recurrent features", "recurrent.script.pt", "3x7x5", {"layer lstm (LSTM)", "6 features", "got 3x7x5"});
        add("a size baked into a trace", "baked_trace.pt", "3x2x4", {"view(3x2x4)", "trace itself may be the cause"});
        add("recurrent export", "recurrent.pt2", "6x7x6", {"exported for x=3x7x6", "recurrent", "dynamic_shapes"});
        add("baked export", "language.pt2", "4x12; 4x12", {"sizes written into it", "dynamic_shapes"});
        add("beyond a dynamic range", "dynamic.pt2", "65x4; 130x4", {"at most 64"});
        add("wrong type", "nested.pt", "times=1x2", {"'times' must be of type int"});
        add("unknown part", "nested.pt", "pair.0=4; pair.1=4; pair.2=4", {"no place for the input pair.2"});
        add("missing input file", "convnet.pt2", "file:absent.pt", {"absent.pt", "No such file"});
        add("missing operator", "custom.pt", "", {"testops::square", "Load the library"});
        add("missing operator, exported", "custom.pt2", "", {"testops::square", "Load the library"});
        add("no model", "kinds/optimizer.pt", "", {"no graph and no model weights"});
        add("no weights", "meta.pt2", "", {"meta device"});
        add("out of memory", "greedy.pt", "", {"out of memory", "layer bad (Greedy)"});
    }
    void explains() {
        QFETCH(const QString, file);
        QFETCH(const QString, inputs);
        QFETCH(const QStringList, parts);
        for (const QString& device : bothDevices) {
            const Outcome outcome = profile(fixture(file), {.inputs = inputs, .device = device});
            QVERIFY(!outcome.run);
            for (const QString& part : parts)
                VERIFY_CONTAINS(outcome.error, part);
        }
    }

    void anAbsentDeviceListsThoseThatExist() {
        for (const char* device : {"cuda:99", "tpu"}) {
            const QString error = profile(fixture("convnet.pt2"), {.device = device}).error;
            VERIFY_CONTAINS(error, QString("Cannot run on ") + device);
            VERIFY_CONTAINS(error, "Devices here: cpu");
        }
    }

    void damagedWeightsAreNoticedWhenTheyAreRead() {
        const QTemporaryDir folder;
        QByteArray bytes = readFile(fixture("thrice.pt2"));
        bytes[5000] = static_cast<char>(~bytes[5000]); // in the first weight
        writeFile(folder.filePath("bad.pt2"), bytes);
        QVERIFY(inspect(folder.filePath("bad.pt2")).run);
        VERIFY_CONTAINS(profile(folder.filePath("bad.pt2")).error, "damaged");
    }

    void aModelCannotTouchFiles_data() {
        QTest::addColumn<QString>("name");
        QTest::newRow("saves.pt") << "aten::save";
        QTest::newRow("maps.pt") << "aten::from_file";
        QTest::newRow("saves_on_load.pt") << "aten::save";
        QTest::newRow("writes.pt") << "testops::write_file";
    }
    void aModelCannotTouchFiles() {
        QFETCH(const QString, name);
        const QTemporaryDir folder;
        const auto restore = qScopeGuard([before = QDir::currentPath()] { QDir::setCurrent(before); });
        QDir::setCurrent(folder.path());
        const QString error = profile(fixture(QTest::currentDataTag()), {.customOperators = true}).error;
        VERIFY_CONTAINS(error, name + ", which reads or writes files");
        QVERIFY(QDir(folder.path()).isEmpty());
    }

    void aCrashNamesItsLayer() {
        const QString error = profile(fixture("crashes.pt"), {.customOperators = true}).error;
        VERIFY_CONTAINS(error, "crashed (Segmentation fault)");
        VERIFY_CONTAINS(error, "layer bad (Dies)");
    }

    void aKillIsPutDownToMemory() {
        VERIFY_CONTAINS(profile(fixture("killed.pt"), {.customOperators = true}).error, "ran out of memory");
    }

    void aHangEndsAtTheTimeLimit() {
        const QString error = profile(fixture("endless.pt"), {.timeoutSeconds = 8}).error;
        VERIFY_CONTAINS(error, "no progress for 8 s");
        VERIFY_CONTAINS(error, "layer bad (Endless)");
    }

    void aMissingOrForeignWorkerIsNamed() {
        const auto restore = qScopeGuard([] { qunsetenv("LAYERSCOPE_WORKER"); });
        qputenv("LAYERSCOPE_WORKER", "/nonexistent/worker");
        VERIFY_CONTAINS(profile(fixture("convnet.pt2")).error, "/nonexistent/worker did not start");
        qputenv("LAYERSCOPE_WORKER", "/bin/cat");
        VERIFY_CONTAINS(profile(fixture("convnet.pt2")).error, "never greeted");
    }
};

QTEST_GUILESS_MAIN(TestFailures)
#include "test_failures.moc"
