// layerscope-cli as a script would use it: its keys, its streams and its exit status.
#include "tests/support/command_line.h"
#include "tests/support/profiling.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QProcess>
#include <QTemporaryDir>

#include <csignal>

using namespace layerscope::test;

class TestCli : public QObject {
    Q_OBJECT

private slots:
    void listsDevices() {
        const QJsonArray devices = cli({"devices", "--format", "json"}).json()["devices"].toArray();
        QCOMPARE(devices[0]["id"], "cpu");
        QVERIFY(devices[0]["memory_bytes"].toInteger() > 0);
        QCOMPARE(devices[1]["kind"], "gpu");
        QCOMPARE(devices[1]["reason"].isString(), !devices[1]["available"].toBool());
        VERIFY_CONTAINS(cli({"devices", "--load-library", testDeviceLibrary()}).out, "Plug-in: testdevice:0, 4.00 GiB");
    }

    void inspectsWithoutTheWorker() {
        qputenv("LAYERSCOPE_WORKER", "/nonexistent");
        const Result result = cli({"inspect", fixture("two_linear.script.pt"), "--format", "json"});
        qunsetenv("LAYERSCOPE_WORKER");
        const QJsonObject report = result.json();
        QCOMPARE(result.status, 0);
        QCOMPARE(report["params"], 50);
        QCOMPARE(report["buffers"], 0);
        QCOMPARE(report["layers"][1]["path"], "0");
        QCOMPARE(report["layers"][1]["type"], "Linear");
        QCOMPARE(report["layers"][1]["params"], 20);
        QVERIFY(!report.contains("macs"));
    }

    void profilesToJson() {
        const Result result = cli({"profile", "--input", "[7, 3]", fixture("two_linear.pt2"), "--dtype", "bf16",
                                   "--threads", "1", "--warmup", "2", "--repeat", "4", "--format", "json"});
        QVERIFY2(result.status == 0, qPrintable(result.err));
        const QJsonObject report = result.json();
        QCOMPARE(report["origin"], "measured");
        QCOMPARE(report["device"], "cpu");
        QCOMPARE(report["dtype"], "bfloat16");
        QCOMPARE(report["threads"], 1);
        QCOMPARE(report["warmup"], 2);
        QCOMPARE(report["repeat"], 4);
        QCOMPARE(report["macs"], 7 * (15 + 25));
        QCOMPARE(report["flops"], 7 * (2 * 40 + 10));
        QCOMPARE(report["uncounted"], QJsonArray());
        QVERIFY(report["latency_ms"].toDouble() > 0);
        QCOMPARE(report["layers"][2]["macs"], 7 * 25);
        QCOMPARE(report["layers"][2]["flops"], 7 * 55);
        QVERIFY(report["layers"][2]["time_ms"].toDouble() > 0);
        QCOMPARE(report["operators"][0]["type"], "linear");
    }

    void takesSeveralInputs() {
        const Result result = cli(
            {"profile", fixture("bare_product.script.pt"), "--input", "(5,3)", "--input", "[3, 2]", "--repeat", "0"});
        VERIFY_CONTAINS(result.out, "30 MACs");
    }

    void writesAFileAndKeepsNotesOutOfIt() {
        const QTemporaryDir folder;
        const Result result =
            cli({"profile", fixture("talks.pt"), "--by", "operator", "--output", folder.filePath("a.csv")});
        QCOMPARE(result.out, "");
        VERIFY_CONTAINS(result.err, "is a guess");
        const Record linear = records(readFile(folder.filePath("a.csv"))).value(0);
        QCOMPARE(linear["type"], "linear");
        QCOMPARE(linear["macs"], "16");
    }

    void losesNothingOnFailure() {
        const QTemporaryDir folder;
        const QString model = folder.filePath("model.pt");
        const QString output = folder.filePath("kept.csv");
        writeFile(model, readFile(fixture("two_linear.pt2")));
        writeFile(output, "earlier");
        QCOMPARE(cli({"profile", model, "--input", "1x9", "--output", output}).status, 1);
        QCOMPARE(readFile(output), "earlier");
        VERIFY_CONTAINS(cli({"inspect", model, "--output", model}).err, "the file being read");
        QCOMPARE(readFile(model), readFile(fixture("two_linear.pt2")));
    }

    void aListThatTheShellPartedIsOne() {
        const Result result = cli({"profile", "--sweep", "1,", "2", ",", "4", fixture("two_linear.pt2"), "--repeat",
                                   "1", "--format", "json"});
        QVERIFY2(result.status == 0, qPrintable(result.err));
        QCOMPARE(result.json()["sweep"].toArray().size(), 3);
    }

    void trainsToJsonAndCsv() {
        const QStringList command{"train",        fixture("learner.pt2"),
                                  "--input",      "8x2x6x6",
                                  "--epochs",     "2",
                                  "--steps",      "3",
                                  "--optimizer",  "momentum",
                                  "--amp",        "bf16",
                                  "--microbatch", "3",
                                  "--freeze",     "0"};
        const Result result = cli(command + QStringList{"--format", "json"});
        QVERIFY2(result.status == 0, qPrintable(result.err));
        VERIFY_CONTAINS(result.err, "Epoch 2 of 2");
        const QJsonObject report = result.json();
        QCOMPARE(report["origin"], "measured");
        QCOMPARE(report["device"], "cpu");
        QCOMPARE(report["memory"], "CPU memory");
        QCOMPARE(report["trainable_params"], 48 * 5 + 5);
        QCOMPARE(report["epochs"].toArray().size(), 2);
        QCOMPARE(report["epochs"][1]["epoch"], 2);
        QVERIFY(report["epochs"][1]["peak_allocated_bytes"].toInteger() > 0);
        QVERIFY(report["epochs"][1]["peak_reserved_bytes"].isNull());
        QVERIFY(report["epochs"][1]["seconds"].toDouble() > 0);

        const QTemporaryDir folder;
        cli(command + QStringList{"--output", folder.filePath("epochs.csv")});
        QVERIFY(readFile(folder.filePath("epochs.csv"))
                    .startsWith("epoch,peak_allocated_bytes,peak_reserved_bytes,held_bytes,seconds,batches_per_second,"
                                "mean_loss,origin,device\r\n"));
        const QJsonObject again = cli({"log", folder.filePath("epochs.csv"), "--format", "json"}).json();
        QCOMPARE(again["origin"], "log");
        QCOMPARE(again["epochs"][1]["peak_allocated_bytes"], report["epochs"][1]["peak_allocated_bytes"]);
    }

    void anInterruptKeepsTheFinishedEpochs() {
        QProcess process;
        process.start(program(),
                      {"train", fixture("learner.pt2"), "--epochs", "1000000", "--steps", "200", "--format", "json"});
        QByteArray messages;
        QTRY_VERIFY_WITH_TIMEOUT((messages += process.readAllStandardError()).contains("Epoch 2 of"), 60'000);
        kill(static_cast<pid_t>(process.processId()), SIGINT);
        QVERIFY(process.waitForFinished());
        QCOMPARE(process.exitCode(), 1);
        const QJsonObject report = QJsonDocument::fromJson(process.readAllStandardOutput()).object();
        const qsizetype finished = report["epochs"].toArray().size();
        QVERIFY(finished >= 2);
        VERIFY_CONTAINS(report["ended_early"].toString(), QString("stopped in epoch %1 of").arg(finished + 1));
    }

    void readsALogAndAsksForItsUnit() {
        const QTemporaryDir folder;
        const QString file = folder.filePath("log.csv");
        writeFile(file, "step,memory\n10,2\n20,3\n");
        const Result asked = cli({"log", file});
        QCOMPARE(asked.status, 1);
        VERIFY_CONTAINS(asked.err, "--unit");
        QCOMPARE(cli({"log", file, "--unit", "furlongs"}).status, 2);
        const QJsonObject report = cli({"log", file, "--unit", "KiB", "--format", "json"}).json();
        QCOMPARE(report["epochs"], QJsonArray());
        QVERIFY(report["device"].isNull());
        QCOMPARE(report["series"][0],
                 QJsonDocument::fromJson(R"({"name": "memory", "measures": "unknown", "reset": "unknown",
                                                                  "x_unit": "step", "capacity_bytes": null,
                                                                  "points": [[10, 2048], [20, 3072]]})")
                     .object());
        QCOMPARE(cli({"log", file, "--unit", "KiB", "--format", "csv"}).out,
                 "step,memory_bytes,origin,device\r\n10,2048,log,\r\n20,3072,log,\r\n");
    }

    void exitStatus_data() {
        QTest::addColumn<QStringList>("arguments");
        QTest::addColumn<int>("status");
        const QString file = fixture("two_linear.pt2");
        QTest::newRow("nothing") << QStringList() << 2;
        QTest::newRow("unknown command") << QStringList{"dance"} << 2;
        QTest::newRow("no file") << QStringList{"profile"} << 2;
        QTest::newRow("bad input") << QStringList{"profile", file, "--input", "1xx"} << 2;
        QTest::newRow("bad dtype") << QStringList{"profile", file, "--dtype", "int8"} << 2;
        QTest::newRow("bad count") << QStringList{"profile", file, "--threads", "0"} << 2;
        QTest::newRow("bad format") << QStringList{"inspect", file, "--format", "xml"} << 2;
        QTest::newRow("absent file") << QStringList{"inspect", "absent.pt"} << 1;
        QTest::newRow("absent library") << QStringList{"devices", "--load-library", "absent.so"} << 1;
        QTest::newRow("not a library") << QStringList{"devices", "--load-library", file} << 1;
    }
    void exitStatus() {
        QFETCH(const QStringList, arguments);
        const Result result = cli(arguments);
        QTEST(result.status, "status");
        QCOMPARE(result.out, "");
        QVERIFY(!result.err.isEmpty());
    }

    void theWorkerDiesWithAKilledParent() {
        QProcess process;
        process.start(program(), {"profile", fixture("endless.pt")});
        QTRY_COMPARE_WITH_TIMEOUT(workersOf(process.processId()).size(), 1, 30'000);
        const qint64 worker = workersOf(process.processId()).first();
        QTest::qWait(2000); // into its loop, where it sends nothing that could find the pipe closed
        process.kill();
        process.waitForFinished();
        QTRY_VERIFY_WITH_TIMEOUT(!isAlive(worker), 30'000);
    }
};

QTEST_GUILESS_MAIN(TestCli)
#include "test_cli.moc"
