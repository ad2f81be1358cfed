// The kinds of input, output and graph that must run, on the CPU and on the test device.
#include "tests/support/profiling.h"

using namespace layerscope;
using namespace layerscope::test;

class TestRunning : public QObject {
    Q_OBJECT

private slots:
    void runs_data() {
        QTest::addColumn<QString>("file");
        QTest::addColumn<QString>("inputs");
        QTest::addColumn<int>("macs");
        QTest::addColumn<int>("outputs");
        const int row = 4 * 3; // of Linear(4, 3)
        QTest::newRow("guessed dict, list and named tuple") << "nested.pt"
                                                            << "" << 4 * row << 3;
        QTest::newRow("dotted names and plain values")
            << "nested.pt"
            << "batch.image=2x4; images.0=5x4; images.1=7x4; pair.0=2x4; pair.1=4; times=int:3; scale=int:2; "
               "twice=bool:true; mask=2x3"
            << (5 + 7 + 2 + 2 + 6 * 2) * row << 4;
        QTest::newRow("a dict from a file") << "nested.pt"
                                            << "batch=file:" + fixture("saved_batch.pt") << (1 + 7 + 1 + 7) * row << 3;
        QTest::newRow("nested export") << "nested.pt2"
                                       << "" << (2 + 3 + 5) * row << 3;
        QTest::newRow("one leaf changed") << "nested.pt2"
                                          << "batch.views.1=50x4" << (2 + 3 + 50) * row << 3;
        QTest::newRow("nested trace, by position") << "nested_traced.pt"
                                                   << "6x4; 6x4" << 12 * row << 1;
        QTest::newRow("dynamic, with sub-graphs") << "dynamic.pt2"
                                                  << "10x4; 20x4" << 10 * (16 + 32) + 20 * 8 << 2;
        QTest::newRow("dynamic at batch 1") << "dynamic.pt2"
                                            << "1x4; 2x4" << 16 + 32 + 2 * 8 << 2;
        QTest::newRow("while loop") << "loop.pt2"
                                    << "" << 5 * 2 * 16 << 1;
        QTest::newRow("a table with one row") << "one_row_table.pt"
                                              << "" << 128 * 8 << 1;
        QTest::newRow("frozen") << "frozen.pt"
                                << "" << 15 + 25 << 1;
        QTest::newRow("a model that prints") << "talks.pt"
                                             << "" << 16 << 1;
        QTest::newRow("a later guess") << "needs_32.pt"
                                       << "" << 2 * 28 * 28 * (75 + 10) << 1;

        const int convnet = readJson(fixture("convnet.expected.json"))["macs"].toInt();
        const int head = 8 * 10;
        QTest::newRow("decomposed") << "decomposed.pt2"
                                    << "" << convnet << 1;
        QTest::newRow("a static export at another batch") << "convnet.pt2"
                                                          << "6x3x32x32" << 3 * convnet << 1;
        QTest::newRow("a strided tensor from a file")
            << "convnet.script.pt"
            << "file:" + fixture("saved_image.pt") << 4 * (convnet / 2 - head) + head << 1;
    }
    void runs() {
        QFETCH(const QString, file);
        QFETCH(const QString, inputs);
        for (const QString& device : bothDevices) {
            const Outcome outcome = profile(fixture(file), {.inputs = inputs, .device = device, .repeat = 1});
            VERIFY_RAN(outcome);
            QTEST(static_cast<int>(outcome.costs().macs), "macs");
            QTEST(static_cast<int>(outcome.layer("").outputs.size()), "outputs");
            QVERIFY(outcome.costs().uncounted.empty());
        }
    }

    void subgraphsKeepTheirLayers() {
        const Outcome outcome = profile(fixture("dynamic.pt2"));
        VERIFY_RAN(outcome);
        QCOMPARE(outcome.costs("frozen").macs, 3 * 16);
        QVERIFY(outcome.layer("frozen").calls == 1);
        QCOMPARE(outcome.layer("low").outputs.at(0).dtype, DType::BFloat16); // under autocast
    }

    void aGuessIsCalledAGuess() {
        VERIFY_CONTAINS(profile(fixture("needs_32.pt")).warnings(), "1x3x32x32 is a guess");
        QCOMPARE(profile(fixture("needs_32.pt"), {.inputs = "2x3x32x32"}).warnings(), "");
    }

    void packedWeightsAreCounted() {
        const Outcome outcome = profile(fixture("quantized.pt"));
        VERIFY_RAN(outcome);
        QCOMPARE(outcome.costs("0").macs, 3 * 8 * 4);
    }

    void aCustomOperatorRunsAndIsListedAsUncounted() {
        for (const char* file : {"custom.pt", "custom.pt2"}) {
            const Outcome outcome = profile(fixture(file), {.inputs = "4x4", .customOperators = true});
            VERIFY_RAN(outcome);
            QCOMPARE(outcome.costs("custom").uncounted, std::set<std::string>{"testops::square"});
            QVERIFY(outcome.costs("fc").uncounted.empty());
        }
    }
};

QTEST_GUILESS_MAIN(TestRunning)
#include "test_running.moc"
