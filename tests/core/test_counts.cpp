// Figures from the real worker against PyTorch's own and against arithmetic, on the CPU and on the test device.
#include "tests/support/profiling.h"

#include <QJsonArray>

using namespace layerscope;
using namespace layerscope::test;

namespace {

Shape shapeIn(const QJsonValue& list) {
    Shape shape;
    for (const auto size : list.toArray())
        shape.push_back(size.toInteger());
    return shape;
}

/// Every figure that must not depend on the device or the repeat.
QStringList counts(const Run& run) {
    QStringList lines;
    for (const Row& row : run.layers) {
        const Costs costs = row.costs.value_or(Costs());
        lines << QString("%1 %2 %3 %4 %5")
                     .arg(row.path.c_str())
                     .arg(row.calls.value_or(-1))
                     .arg(costs.macs)
                     .arg(costs.flops)
                     .arg(costs.activations);
    }
    return lines;
}

} // namespace

class TestCounts : public QObject {
    Q_OBJECT

private slots:
    void equalPyTorchsOnEveryDeviceAndRepeat_data() {
        QTest::addColumn<QString>("file");
        for (const QString name : {"convnet", "upscaler", "language", "recurrent", "encoder"}) {
            for (const char* kind : {".script.pt", ".pt2"})
                QTest::newRow(qPrintable(name + kind)) << name + kind;
        }
    }
    void equalPyTorchsOnEveryDeviceAndRepeat() {
        QFETCH(const QString, file);
        const QJsonObject expected = readJson(fixture(file.section('.', 0, 0) + ".expected.json"));
        const QByteArray before = readFile(fixture(file));
        const Outcome onCpu = profile(fixture(file));
        VERIFY_RAN(onCpu);
        QCOMPARE(differences(onCpu, expected), "");
        const QJsonObject calls = expected["layer_calls"].toObject();
        QVERIFY(calls.size() > 3);
        for (const QString& path : calls.keys()) {
            const Row& row = onCpu.layer(path.toStdString());
            QVERIFY2(row.calls == calls[path].toInteger(), qPrintable(path));
            QVERIFY2(row.outputs.at(0).shape == shapeIn(expected["layer_output"][path]), qPrintable(path));
        }

        for (const Trial& trial : {Trial{.repeat = 2}, Trial{.device = testDevice, .repeat = 2},
                                   Trial{.device = testDevice, .precision = DType::BFloat16}}) {
            const Outcome other = profile(fixture(file), trial);
            VERIFY_RAN(other);
            QCOMPARE(counts(*other.run), counts(*onCpu.run));
            QCOMPARE(other.costs().hostTransfers, 0);
        }
        QCOMPARE(readFile(fixture(file)), before);
    }

    void areRightWhereOthersAreWrong_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<int>("macs");
        const auto add = [](const char* name, int macs) { QTest::newRow(name) << name << macs; };
        add("long_linear", 369'098'752);
        add("thrice", 30'000);
        add("strided", 144);
        add("transposed", 48);
        add("transposed_point", 288);
        add("bare_product", 24);
        add("fused_attention", 6'291'456);
    }
    void areRightWhereOthersAreWrong() {
        QFETCH(const QString, name);
        for (const QString& device : bothDevices) {
            for (const char* kind : {".script.pt", ".pt2"}) {
                const Outcome outcome = profile(fixture(name + kind), {.device = device});
                VERIFY_RAN(outcome);
                QTEST(static_cast<int>(outcome.costs().macs), "macs");
                if (name == "thrice")
                    QVERIFY(outcome.layer("fc").calls == 3);
            }
        }
    }

    void memoryFollowsThePrecision() {
        for (const QString& device : bothDevices) {
            for (const DType precision : {DType::Float32, DType::Float16, DType::Float64}) {
                const int size = elementBytes(precision);
                const Outcome outcome = profile(fixture("two_linear.script.pt"),
                                                {.inputs = "1000x3", .device = device, .precision = precision});
                VERIFY_RAN(outcome);
                QCOMPARE(outcome.sizes().weightBytes, 50 * size);
                QCOMPARE(outcome.costs("1").outputBytes, 5000 * size);
                QCOMPARE(outcome.costs("1").readBytes, (5000 + 30) * size);
                QCOMPARE(outcome.layer("1").inputs.at(0).dtype, precision);
                if (precision != DType::Float16) { // whose kernel may take scratch space
                    QCOMPARE(outcome.costs("0").peakBytes, (50 + 3000 + 5000) * size);
                    QCOMPARE(outcome.costs().peakBytes, (50 + 3000 + 5000 + 5000) * size);
                }
            }
        }
    }

    void valuesAreFreedAfterTheirLastUse() {
        // Weights, the input, and the input and output of one layer, however many layers there are.
        const Outcome outcome = profile(fixture("shared_relu.pt2"), {.inputs = "1000x4"});
        VERIFY_RAN(outcome);
        QCOMPARE(outcome.costs().peakBytes, 4 * (120 + 3 * 4000));
    }

    void aLookUpReadsOnlyItsRows() {
        const Outcome outcome = profile(fixture("tied.pt2"));
        VERIFY_RAN(outcome);
        QCOMPARE(outcome.costs("0").readBytes, 3 * 8 + 3 * 4 * 4);
    }

    void readsBackToTheHostAreFlaggedOnTheirLayer() {
        for (const QString& device : bothDevices) {
            const Outcome outcome = profile(fixture("reads_back.pt"), {.inputs = "2x4", .device = device});
            VERIFY_RAN(outcome);
            QCOMPARE(outcome.costs("fc").hostTransfers, 0);
            QCOMPARE(outcome.costs("item").hostTransfers, 1);
            QCOMPARE(outcome.costs("item").hostTransferBytes, 4);
            QCOMPARE(outcome.costs("home").hostTransfers, 1);
            QCOMPARE(outcome.costs("home").hostTransferBytes, 32);
            VERIFY_CONTAINS(outcome.warnings(), "host in item, home");
        }
    }

    void timeGoesToTheLayerThatTakesIt() {
        for (const QString& device : bothDevices) {
            const Outcome outcome = profile(fixture("lopsided.pt2"), {.device = device, .repeat = 5});
            VERIFY_RAN(outcome);
            QCOMPARE(outcome.execution().repeat, 5);
            // One layer has all but a thousandth of the work.
            QVERIFY(outcome.layer("heavy").timePercent > 50);
            QVERIFY(outcome.layer("after").selfMilliseconds > 0);
            QCOMPARE(outcome.warnings().contains("not GPU measurements"), device == testDevice);
        }
    }
};

QTEST_GUILESS_MAIN(TestCounts)
#include "test_counts.moc"
