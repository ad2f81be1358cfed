// Dry runs, and forecasts of GPU memory.
#include "tests/support/command_line.h"
#include "tests/support/profiling.h"

#include <QJsonArray>
#include <QTemporaryDir>

using namespace layerscope;
using namespace layerscope::test;

namespace {

constexpr double mib = 1 << 20;

QJsonObject forecast(const QString& file, const QStringList& options) {
    const Result result = cli(QStringList{"forecast", fixture(file), "--format", "json"} + options);
    if (result.status != 0)
        qWarning("%s", qPrintable(result.err));
    return result.json();
}

qint64 savedIn(const QJsonObject& report, int layer) {
    return report["layers"][layer + 1]["saved_bytes"].toInteger();
}

} // namespace

class TestForecast : public QObject {
    Q_OBJECT

private slots:
    void dryCountsArePyTorchs() {
        for (const QString name : {"convnet", "upscaler", "language", "recurrent", "encoder"}) {
            for (const char* kind : {".script.pt", ".pt2"}) {
                const Outcome outcome = profile(fixture(name + kind), {.dry = true});
                VERIFY_RAN(outcome);
                QVERIFY2(outcome.run->origin == Origin::Dry, qPrintable(name + kind + outcome.warnings()));
                QCOMPARE(differences(outcome, readJson(fixture(name + ".expected.json"))), "");
                QVERIFY(!outcome.run->latency());
            }
        }
    }

    void aDryRunNeedsNoWeightsAndNoMemory() {
        QCOMPARE(profile(fixture("vast.pt2"), {.dry = true}).costs().macs,
                 std::int64_t{2} << 36); // of 256 GiB of weights
        const Outcome rare = profile(fixture("rare_operators.pt"), {.inputs = "100000x3x65x65", .dry = true});
        VERIFY_RAN(rare);
        QVERIFY(rare.run->origin == Origin::Dry);
        QCOMPARE(rare.costs().macs, std::int64_t{100'000} * 32 * 32 * 27 * 2);
    }

    void neverMakesUpValues() {
        const Outcome picked = profile(fixture("picks_rows.pt"), {.dry = true});
        VERIFY_RAN(picked);
        QVERIFY(picked.run->origin == Origin::Measured);
        QCOMPARE(picked.costs().macs, 5 * 4 * 2);
        VERIFY_CONTAINS(picked.warnings(), "needs real values");
        VERIFY_CONTAINS(profile(fixture("reads_back.pt"), {.dry = true}).warnings(), "in item");
        const QJsonObject report = forecast("picks_rows.pt", {"--gpu", "T4"});
        QCOMPARE(report["origin"], "forecast");
        VERIFY_CONTAINS(report["warnings"].toVariant().toStringList().join(' '), "really ran on the CPU");
    }

    /// Measured on an RTX 4090 with PyTorch 2.0.1: github.com/WSShiro/vramexp.
    void agreesWithPublishedMeasurements() {
        for (const auto& [file, measured] :
             {std::pair{"measured_small.pt2", 530.9}, {"measured_resnet50.pt2", 10'703.0}}) {
            const double ours =
                forecast(file, {"--batch", "128", "--optimizer", "sgd"})["peak_allocated_bytes"].toDouble() / mib;
            qInfo("%s: %.1f MiB, measured %.1f MiB", file, ours, measured);
            QVERIFY(std::abs(ours / measured - 1) < 0.001); // as the README says
        }
    }

    /// nanoGPT on an A100, accumulating gradients over batches of 12: erees.dev/transformer-memory.
    void agreesWithAPublishedTransformer() {
        const QJsonObject report = forecast(
            "measured_gpt2.pt2", {"--batch", "36", "--microbatch", "12", "--amp", "fp16", "--optimizer", "adamw"});
        QCOMPARE(report["params"], 124'373'760);
        const double ours = report["peak_allocated_bytes"].toDouble() / mib / 1024;
        qInfo("%.3f GiB, measured 21.898 GiB", ours);
        QVERIFY(std::abs(ours / 21.898 - 1) < 0.055);
    }

    void followsWhatAGpuKeeps() {
        // The scores of one sample alone would take 8192 × 8192 × 4 bytes, which is 256 MiB.
        QVERIFY(forecast("attends.pt2", {})["peak_allocated_bytes"].toDouble(1e12) < 64 * mib);
        constexpr qint64 elements = 4096 * 1024;
        const QJsonObject plain = forecast("drops.pt2", {"--batch", "4096"});
        QCOMPARE(savedIn(plain, 1), elements);
        QCOMPARE(plain["split"]["optimizer_bytes"].toInteger(), 2 * plain["weight_bytes"].toInteger());
        // CUDA's autocast runs softmax in float32, where the CPU's leaves it in bfloat16.
        const QJsonObject mixed = forecast("drops.pt2", {"--batch", "4096", "--amp", "bf16"});
        QCOMPARE(savedIn(mixed, 2), 4 * elements);
        QCOMPARE(savedIn(mixed, 3), 2 * elements + 2 * 1024 * 2);
        const auto peakOn = [](const char* card) {
            return forecast("drops.pt2", {"--gpu", card})["peak_allocated_bytes"].toDouble();
        };
        QVERIFY(std::abs(peakOn("H100") - peakOn("a100 40gb") - 2 * (32 * mib - 8'519'680)) < 2 * mib);
    }

    void theLargestBatchFitsAndTheNextDoesNot() {
        const QStringList card{"--memory", "2GiB", "--amp", "bf16"};
        const QJsonObject report = forecast("measured_small.pt2", card);
        const int largest = report["largest_batch"].toInt();
        QVERIFY(largest > 100);
        for (const int batch : {largest, largest + 1}) {
            const QJsonObject at =
                forecast("measured_small.pt2", card + QStringList{"--batch", QString::number(batch)});
            QCOMPARE(at["fits"].toBool(), batch == largest);
            QCOMPARE(at["margin_bytes"].toDouble() >= 0, batch == largest);
            double split = 0;
            for (const auto part : at["split"].toObject())
                split += part.toDouble();
            QCOMPARE(split, at["peak_reserved_bytes"].toDouble() + 512 * mib);
        }
        QVERIFY(forecast("measured_small.pt2", card + QStringList{"--inference"})["largest_batch"].toInt() > largest);
        QCOMPARE(forecast("vast.pt2", card)["largest_batch"], 0);
    }

    void aCardSoldAs8GbHas8Gib() {
        const auto margin = [](const char* size) { return forecast("drops.pt2", {"--memory", size})["margin_bytes"]; };
        QVERIFY(margin("8GiB").toDouble() > 7 * 1024 * mib);
        for (const char* size : {"8GB", "8 g", "8192MB"})
            QCOMPARE(margin(size), margin("8GiB"));
    }

    void aNameOfSeveralCardsIsRefusedWithThem() {
        const auto on = [](const char* card) { return cli({"forecast", fixture("drops.pt2"), "--gpu", card}); };
        QCOMPARE(on("A100").status, 2);
        VERIFY_CONTAINS(on("A100").err, "A100 40GB, A100 40GB PCIe, A100 80GB, A100 80GB PCIe.");
        VERIFY_CONTAINS(on("16GB").err, "P100 16GB, V100 16GB. A size goes with --memory.");
        VERIFY_CONTAINS(on("24GB").err, "--memory");
        VERIFY_CONTAINS(on("4090").out, "RTX 4090");
    }

    void everySampleOfAStepIsCounted_data() {
        QTest::addColumn<qint64>("samples");
        QTest::newRow("--batch 256 --microbatch 32 --memory 8GiB") << qint64{256};
        QTest::newRow("--batch 250 --microbatch 32") << qint64{250};
        QTest::newRow("--batch 5 --microbatch 4 --accumulate 8 --gpu T4") << qint64{40};
        QTest::newRow("--batch 9 --microbatch 4 --accumulate 3") << qint64{27};
        QTest::newRow("--batch 7 --microbatch 4") << qint64{7};
        QTest::newRow("--batch 3 --accumulate 10000") << qint64{30'000};
    }

    void everySampleOfAStepIsCounted() {
        QFETCH(qint64, samples);
        const QJsonObject report = forecast("drops.pt2", QString(QTest::currentDataTag()).split(' '));
        QCOMPARE(report["macs"].toInteger(), samples * (1024 * 1024 + 1024 * 2));
        // The first layer's input needs no gradient.
        QCOMPARE(report["backward_macs"].toInteger(), samples * (1024 * 1024 + 2 * 1024 * 2));
    }

    void aForecastsLayersAreThoseOfRealMicrobatches() {
        const QStringList options{"--batch", "23", "--microbatch", "4", "--format", "json"};
        const QString model = fixture("convnet.script.pt");
        const QJsonArray real =
            cli(QStringList{"train", model, "--epochs", "1", "--steps", "1"} + options).json()["layers"].toArray();
        const QJsonArray ours = cli(QStringList{"forecast", model} + options).json()["layers"].toArray();
        QVERIFY(real.size() > 2 && ours.size() == real.size());
        for (qsizetype layer = 0; layer < real.size(); ++layer) {
            for (const char* key : {"calls", "macs", "backward_macs"})
                QCOMPARE(ours[layer][key], real[layer][key]);
        }
    }

    void aFullMicrobatchIsSimulatedBesideTheGradients() {
        const auto peakOf = [](const char* batch) {
            return forecast("drops.pt2", {"--batch", batch, "--microbatch", "4096", "--accumulate", "2", "--optimizer",
                                          "sgd"})["peak_allocated_bytes"]
                .toDouble();
        };
        QVERIFY(peakOf("4097") >= peakOf("4096") - 0.1 * mib); // the gradients take 4 MiB
    }

    void absurdSizesAreRefusedWithTheirLimit_data() {
        QTest::addColumn<QString>("limit");
        QTest::newRow("drops.pt2 --accumulate 1000000") << "The limit is 10,000.";
        QTest::newRow("drops.pt2 --batch 1000000 --microbatch 1") << "1,000,000 microbatches. The limit is 4,096";
        QTest::newRow("drops.pt2 --gpu H200 --microbatch 1 --sweep 2,1000000") << "The limit is 4,096";
        // Its one product, then only the sum of both passes, and then only the whole step, is beyond 2^63 FLOPs.
        QTest::newRow("vast.pt2 --inference --batch 1000000000") << "9.2e18";
        QTest::newRow("vast.pt2 --batch 50000000") << "9.2e18";
        QTest::newRow("vast.pt2 --batch 10000 --accumulate 10000") << "9.2e18";
    }

    void absurdSizesAreRefusedWithTheirLimit() {
        QFETCH(QString, limit);
        QStringList words = QString(QTest::currentDataTag()).split(' ');
        words[0] = fixture(words[0]);
        const Result result = cli(QStringList{"forecast"} + words);
        QVERIFY(result.status > 0 && result.out.isEmpty());
        VERIFY_CONTAINS(result.err, limit);
    }

    void saysWhereTheBatchIsFixed() {
        for (const char* file : {"recurrent.pt2", "baked_trace.pt"}) {
            const QJsonObject report = forecast(file, {"--gpu", "T4"});
            QVERIFY(report["fits"].toBool() && report["largest_batch"].isNull());
            VERIFY_CONTAINS(report["batch_note"].toString(), "dynamic_shapes");
        }
        QCOMPARE(cli({"forecast", fixture("drops.pt2"), "--gpu", "A10"}).status, 2);
        QCOMPARE(cli({"forecast", fixture("drops.pt2"), "--memory", "8"}).status, 2);
    }

    void aSavedForecastServesAnotherCardWithoutItsModel() {
        const QTemporaryDir folder;
        const QString model = folder.filePath("drops.pt2");
        const QString saved = folder.filePath("f.lsrun");
        QVERIFY(QFile::copy(fixture("drops.pt2"), model));
        VERIFY_SUCCEEDED(cli({"forecast", model, "--batch", "64", "--gpu", "T4", "--save", saved}));
        // An H100 has other workspaces too.
        const QJsonObject fresh = forecast("drops.pt2", {"--batch", "64", "--gpu", "H100"});
        const QStringList again{"forecast", saved, "--gpu", "H100", "--format", "json"};
        const QJsonObject traced = cli(again).json();
        for (const char* key : {"largest_batch", "by_batch", "alternatives", "layers"})
            QCOMPARE(traced[key], fresh[key]);

        QVERIFY(QFile::remove(model));
        const ScopedVariable noWorker("LAYERSCOPE_WORKER", "/nonexistent");
        const Result replayed = cli(again);
        VERIFY_SUCCEEDED(replayed);
        for (const char* key :
             {"card", "peak_allocated_bytes", "peak_reserved_bytes", "margin_bytes", "split", "alternatives"})
            QCOMPARE(replayed.json()[key], fresh[key]);
        QVERIFY(replayed.json()["largest_batch"].isNull());
        VERIFY_CONTAINS(replayed.json()["batch_note"].toString(), "have not been traced");
    }

    void isSavedAndExportedAsAForecast() {
        const QTemporaryDir folder;
        const Result fresh = cli({"forecast", fixture("drops.pt2"), "--batch", "64", "--gpu", "T4", "--format", "csv",
                                  "--save", folder.filePath("f.lsrun")});
        QCOMPARE(cli({"inspect", folder.filePath("f.lsrun"), "--format", "csv"}).out, fresh.out);
        QVERIFY(records(fresh.out).size() > 5);
        for (const Record& record : records(fresh.out))
            QCOMPARE(record["origin"], "forecast");
    }
};

QTEST_GUILESS_MAIN(TestForecast)
#include "test_forecast.moc"
