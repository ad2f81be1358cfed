// What `record` finds in real scripts, against what PyTorch says in the same scripts. Each must also run unharmed.
#include "tests/support/files.h"
#include "tests/support/recorded_script.h"

#include <QTest>

#include <memory>

using namespace layerscope::test;

#define VERIFY_EXACT_AND_UNHARMED(run)                                                                                 \
    QVERIFY2((run).plain.status == 0, qPrintable((run).plain.err));                                                    \
    QVERIFY2((run).harm().isEmpty(), qPrintable((run).harm()));                                                        \
    QCOMPARE((run).report["params"].toInteger(-1), (run).truth["params"].toInteger());                                 \
    QCOMPARE((run).report["macs"].toInteger(-1), (run).truth["macs"].toInteger())

class TestRecordedTraining : public QObject {
    Q_OBJECT

    static QJsonObject layerOf(const QJsonObject& report, const QString& path) {
        for (const QJsonValue layer : report["layers"].toArray()) {
            if (layer["path"] == path)
                return layer.toObject();
        }
        return {};
    }

private slots:
    void plainLoop_data() {
        QTest::addColumn<QStringList>("options");
        QTest::newRow("simple, with lists that do not leak")
            << QStringList{"--keep", "window epoch scalar", "--accuracy"};
        QTest::newRow("accumulation, a scaler and workers")
            << QStringList{"--accumulate", "3", "--scaler", "--workers", "2"};
        QTest::newRow("its own profiler") << QStringList{"--profile"};
    }

    void plainLoop() {
        QFETCH(QStringList, options);
        const RecordedScript run(QStringList(script("plain_loop.py")) + options);
        VERIFY_EXACT_AND_UNHARMED(run);
        QCOMPARE(run.report["origin"], "recorded");
        QCOMPARE(run.report["optimizer"], "adam");
        QCOMPARE(run.report["batch"], 8);
        QCOMPARE(figuresOf(run.report["epochs"], "epoch"), QList<double>({1, 2, 3}));
        QCOMPARE(figuresOf(run.report["epochs"], "steps"), QList<double>(3, run.truth["steps"].toDouble()));
        for (int epoch = 0; epoch < 3; ++epoch)
            QCOMPARE(run.report["epochs"][epoch]["mean_loss"].toDouble(), run.truth["mean_losses"][epoch].toDouble());
        QCOMPARE(figuresOf(run.report["validations"], "batches"), QList<double>(3, 3));
        QCOMPARE(run.report["leaks"].toArray().size(), 0);
        QCOMPARE(run.report["ranks"].toArray().size(), 1);
        // 8 images, 16 channels of 6×6, and kernels of 3×3×3. The images get no gradient.
        QCOMPARE(layerOf(run.report, "features.0")["macs"], 8 * 16 * 36 * 27);
        QCOMPARE(layerOf(run.report, "features.0")["backward_macs"], 8 * 16 * 36 * 27);
        QCOMPARE(layerOf(run.report, "head")["backward_macs"], 2 * 8 * 576 * 10);
        QVERIFY(layerOf(run.report, "features.0")["time_ms"].toDouble() > 0);
        // Adam keeps two copies of the parameters, and a count of steps for each of the six tensors.
        QCOMPARE(run.report["step_peak"]["optimizer_bytes"], 2 * 4 * run.truth["params"].toInt() + 6 * 4);
    }

    void leaksHaveTheirLines() {
        const RecordedScript run({script("plain_loop.py"), "--keep", "tensor view graph validation window"});
        VERIFY_EXACT_AND_UNHARMED(run);
        QList<double> lines;
        for (const char* tag : {"tensor", "view", "validation", "graph"})
            lines << run.truth["lines"][tag].toDouble();
        QCOMPARE(figuresOf(run.report["leaks"], "line"), lines);
        // A view keeps its whole base. Validation keeps 400,000 bytes in each of 3 batches, once in 12 steps.
        QCOMPARE(figuresOf(run.report["leaks"], "bytes_per_step"), QList<double>({1'000'000, 400'000, 100'000, 0}));
        QCOMPARE(run.report["leaks"][0]["file"], script("plain_loop.py"));
        QCOMPARE(run.report["leaks"][3]["keeps_graph"], true);
    }

    void eachEpochHasItsOwnPeak() {
        const RecordedScript run({script("brief_peaks.py")});
        QVERIFY2(run.truth["own_peak_is_kept"].toBool() && run.harm().isEmpty(), qPrintable(run.harm()));
        const QList<double> peaks = figuresOf(run.report["epochs"], "peak_allocated_bytes");
        QCOMPARE(peaks.size(), 4);
        for (int epoch = 0; epoch < 4; ++epoch)
            QVERIFY(std::abs((peaks[epoch] - peaks[1]) / (1 << 20) - run.truth["mebibytes"][epoch].toDouble()) < 30);
    }

    void slowLoaderIsFound() {
        const RecordedScript run(
            {script("plain_loop.py"), "--sample-seconds", "0.005", "--step-seconds", "0.01", "--epochs", "2"});
        for (const QJsonValue epoch : run.report["epochs"].toArray()) { // a sleep lasts at least as long as was asked
            QVERIFY(epoch["data_wait_seconds"].toDouble() >= 93 * 0.005);
            QVERIFY(epoch["other_seconds"].toDouble() >= 12 * 0.01);
            QCOMPARE(epoch["samples_per_second"].toDouble() * epoch["seconds"].toDouble(), 93.0);
        }
        QCOMPARE(run.report["epochs"].toArray().size(), 2);
        VERIFY_CONTAINS(run.notices(), "The loader starves");
    }

    void gan_data() {
        QTest::addColumn<QString>("how");
        QTest::addColumn<int>("epochs");
        QTest::newRow("with a loader") << "loader" << 3;
        QTest::newRow("with none") << "none" << 0;
        QTest::newRow("with marks") << "marked" << 3;
    }

    void gan() {
        QFETCH(QString, how);
        QFETCH(int, epochs);
        const RecordedScript run({script("gan.py"), how});
        VERIFY_EXACT_AND_UNHARMED(run);
        QCOMPARE(run.report["total_steps"], 30);
        QCOMPARE(figuresOf(run.report["epochs"], "steps"), QList<double>(epochs, 10));
        QCOMPARE(run.report["series"][0]["x_unit"], epochs > 0 ? "epoch" : "step");
        QCOMPARE(run.report["optimizer"], "rmsprop + adam");
        QCOMPARE(layerOf(run.report, "generator")["calls"], 1);
        QCOMPARE(layerOf(run.report, "critic")["calls"], 3);
    }

    void unusualModel_data() {
        QTest::addColumn<QString>("kind");
        for (const char* kind : {"experts", "python", "sequence", "compiled"})
            QTest::newRow(kind) << kind;
        if (scriptPython() == fixturePython()) // no other has torchvision
            QTest::newRow("detector") << "detector";
    }

    void unusualModel() {
        QFETCH(QString, kind);
        // The compiler must be imported after the collector has patched PyTorch, as it is in a user's script.
        const auto cold = kind == "compiled" ? std::make_unique<ColdPython>() : nullptr;
        const RecordedScript run({script("unusual_model.py"), kind});
        VERIFY_EXACT_AND_UNHARMED(run);
        QCOMPARE(run.report["total_steps"], 6);
        QCOMPARE(run.report["batch"], kind == "detector" ? 2 : 6);
        QCOMPARE(run.report["uncounted"].toArray().size(), kind == "compiled" ? 1 : 0);
        if (kind == "compiled") {
            QCOMPARE(layerOf(run.report, "block")["type"], "Sequential (compiled)");
            QCOMPARE(run.report["layers"].toArray().size(), 3);
            VERIFY_CONTAINS(run.notices(), "A compiled region is one row");
        }
    }

    void ranks_data() {
        QTest::addColumn<QString>("kind");
        QTest::newRow("DDP") << "ddp";
        if (qEnvironmentVariable("LAYERSCOPE_SCRIPT_TORCH") != "2.4") // whose FSDP needs a GPU
            QTest::newRow("FSDP") << "fsdp";
    }

    void ranks() {
        QFETCH(QString, kind);
        const RecordedScript run({"-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1",
                                  "--nproc-per-node", "2", script("ranks.py"), kind});
        VERIFY_EXACT_AND_UNHARMED(run);
        QCOMPARE(figuresOf(run.report["ranks"], "rank"), QList<double>({0, 1}));
        QCOMPARE(figuresOf(run.report["ranks"], "steps"), QList<double>({20, 20}));
        QCOMPARE(run.report["slowest_rank"], 1);
        QCOMPARE(run.report["series"][2]["name"], "rank 1");
        const QJsonValue epoch = run.report["epochs"][1];
        QCOMPARE(epoch["samples_per_second"].toDouble() * epoch["seconds"].toDouble(), 160.0);
        QCOMPARE(figuresOf(run.report["leaks"], "line"), {run.truth["line"].toDouble()});
        QVERIFY(!layerOf(run.report, "3").isEmpty()); // without the wrapper's "module."
    }
};

QTEST_GUILESS_MAIN(TestRecordedTraining)
#include "test_recorded_training.moc"
