// Training through the real worker, on the CPU and on the test device: memory, backward costs, and endings.
#include "tests/support/profiling.h"

using namespace layerscope;
using namespace layerscope::test;

namespace {

Outcome train(const QString& file, Trial trial, const TrainSettings& training = {.epochs = 1, .steps = 2}) {
    trial.training = training;
    return profile(fixture(file), trial);
}

std::int64_t peakOf(const Outcome& outcome, std::size_t epoch = 0) {
    return outcome.history().epochs.at(epoch).peakAllocatedBytes.value_or(-1);
}

} // namespace

class TestTraining : public QObject {
    Q_OBJECT

private slots:
    void initTestCase_data() {
        QTest::addColumn<QString>("device");
        for (const QString& device : bothDevices)
            QTest::newRow(qPrintable(device)) << device;
    }

    void eachEpochHasItsOwnPeakWithNoGpu() {
        QFETCH_GLOBAL(const QString, device);
        const Outcome outcome = train("spikes_in_training.pt", {.device = device}, {.epochs = 3, .steps = 4});
        VERIFY_RAN(outcome);
        const auto epochs = outcome.history().epochs;
        QCOMPARE(epochs.size(), 3U);
        QVERIFY(peakOf(outcome, 0) > 4 << 20); // of the first epoch's second step
        QVERIFY(peakOf(outcome, 1) < 4 << 10);
        QCOMPARE(epochs[2].number, 3);
        QCOMPARE(epochs[2].peakReservedBytes.has_value(), device != "cpu");
        QVERIFY(epochs[2].heldBytes == 4 * (4 * 20 + 4 + 1)); // weights, gradients, Adam's two; batch; loss
        QCOMPARE(epochs[2].batchesPerSecond.value_or(0), 4 / epochs[2].seconds.value_or(0));
    }

    void aGroupedConvolutionCosts1944MacsWithBothGradients() {
        QFETCH_GLOBAL(const QString, device);
        for (const char* file : {"grouped.script.pt", "grouped.pt2"}) {
            const Outcome outcome = train(file, {.device = device});
            VERIFY_RAN(outcome);
            QCOMPARE(outcome.costs("conv").macs + outcome.backward("conv").macs, 1944);
            QVERIFY(outcome.backward("conv").time.value_or(Duration()).milliseconds > 0);
        }
    }

    void backwardMacsEqualPyTorchs() {
        QFETCH_GLOBAL(const QString, device);
        const Outcome outcome = train("learner.script.pt", {.device = device, .microbatch = 3});
        VERIFY_RAN(outcome);
        QCOMPARE(outcome.costs().macs + outcome.backward().macs,
                 readJson(fixture("training.json"))["learner_macs"].toInteger());
        QCOMPARE(outcome.backward("0").macs, outcome.costs("0").macs); // its input needs no gradient
        QCOMPARE(outcome.backward("3").macs, 2 * 7 * 48 * 5);
    }

    void everyArchitectureTrainsWithNothingUncounted() {
        QFETCH_GLOBAL(const QString, device);
        for (const QString name : {"convnet", "upscaler", "language", "recurrent", "encoder"}) {
            const QByteArray before = readFile(fixture(name + ".pt2"));
            for (const auto& [kind, precision] :
                 {std::pair{".script.pt", MixedPrecision::BFloat16}, {".pt2", MixedPrecision::Off}}) {
                const Outcome outcome =
                    train(name + kind, {.device = device}, {.epochs = 1, .steps = 1, .mixedPrecision = precision});
                VERIFY_RAN(outcome);
                QVERIFY2(outcome.costs().uncounted.empty(), qPrintable(outcome.warnings()));
                QVERIFY(outcome.backward().macs > outcome.costs().macs);
                QVERIFY(outcome.history().epochs.at(0).meanLoss > 0);
            }
            QCOMPARE(readFile(fixture(name + ".pt2")), before);
        }
    }

    void aStepIsSplitIntoItsParts() {
        QFETCH_GLOBAL(const QString, device);
        const std::int64_t weights = 4 * (220 + 630);
        const std::int64_t hidden = 4 * 100 * 20;
        for (const auto& [optimizer, states] :
             {std::pair{Optimizer::Sgd, 0}, {Optimizer::Momentum, 1}, {Optimizer::AdamW, 2}}) {
            const Outcome outcome =
                train("chain.pt2", {.device = device}, {.epochs = 2, .steps = 2, .optimizer = optimizer});
            VERIFY_RAN(outcome);
            const auto& step = outcome.run->step;
            QVERIFY(std::is_sorted(step.begin(), step.end(), [](auto& a, auto& b) { return a.phase < b.phase; }));
            QCOMPARE(step.front().gradients, 0);
            QCOMPARE(step.back().phase, Phase::Optimizer);
            QCOMPARE(step.back().weights, weights);
            QCOMPARE(step.back().gradients, weights);
            QCOMPARE(step.back().optimizerState, states * weights);
            QCOMPARE(step.back().savedActivations, 4 * (1000 + 1)); // the input and the sum of the losses
            QCOMPARE(layerscope::peakOf(step)->total(), peakOf(outcome, 1));
            // ReLU keeps its result, dropout its mask, and a linear layer its input.
            QVERIFY(outcome.backward("0").savedBytes == 0);
            QVERIFY(outcome.backward("1").savedBytes == hidden);
            QVERIFY(outcome.backward("2").savedBytes ==
                    (device == "cpu" ? hidden : hidden / 4)); // of floats, or of bytes
            QVERIFY(outcome.backward("3").savedBytes == hidden);
        }
    }

    void anEvalGraphIsSwitchedAndSaysSo() {
        QFETCH_GLOBAL(const QString, device);
        for (const QString file : {"chain.script.pt", "chain.pt2", "chain.scripted.pt"}) {
            const Outcome outcome = train(file, {.inputs = "100x10", .device = device});
            VERIFY_RAN(outcome);
            QCOMPARE(outcome.costs("2").flops, 2 * 2000); // dropout is at work
            QCOMPARE(outcome.warnings().contains("may be understated"), file != "chain.scripted.pt");
        }
        const Outcome convnet = train("convnet.script.pt", {.device = device});
        QCOMPARE(convnet.costs("blocks.0.norm").flops, 7 * 2 * 8 * 8 * 8); // batch norm takes its own statistics
    }

    void frozenLayersGetNoGradients() {
        QFETCH_GLOBAL(const QString, device);
        const Outcome byUser = train("chain.pt2", {.device = device}, {.epochs = 1, .steps = 1, .frozen = {"0"}});
        for (const Outcome& outcome : {byUser, train("chain_frozen.pt2", {.device = device})}) {
            VERIFY_RAN(outcome);
            QCOMPARE(outcome.run->training()->trainableParams, 630);
            QCOMPARE(outcome.backward("0").macs, 0);
            QCOMPARE(outcome.backward("3").macs, 100 * 20 * 30);
            QCOMPARE(outcome.run->step.back().gradients, 4 * 630);
        }
        VERIFY_CONTAINS(train("chain.pt2", {.device = device}, {.frozen = {"7"}}).error, "Cannot freeze '7'");
        VERIFY_CONTAINS(train("chain.pt2", {.device = device}, {.frozen = {"0", "3"}}).error, "no parameters to train");
    }

    void mixedPrecisionAndMicrobatchesSaveMemory() {
        QFETCH_GLOBAL(const QString, device);
        const Outcome whole = train("convnet.script.pt", {.device = device, .batch = 64});
        const Outcome split = train("convnet.script.pt", {.device = device, .batch = 64, .microbatch = 8});
        const Outcome mixed = train("convnet.script.pt", {.device = device, .batch = 64},
                                    {.epochs = 1, .steps = 2, .mixedPrecision = MixedPrecision::BFloat16});
        VERIFY_RAN(split);
        VERIFY_RAN(mixed);
        QVERIFY(peakOf(split) < peakOf(whole) / 2);
        QCOMPARE(split.costs().macs, whole.costs().macs);
        QCOMPARE(mixed.layer("stem").outputs.at(0).dtype, DType::BFloat16);
        QCOMPARE(mixed.sizes().weightBytes, whole.sizes().weightBytes);
    }

    void theLossSuitsTheOutputAndTheDataIsNamed() {
        QFETCH_GLOBAL(const QString, device);
        const Outcome own = train("own_loss.pt", {.inputs = "5x4", .device = device, .microbatch = 2});
        VERIFY_RAN(own);
        QVERIFY(std::abs(own.history().epochs.at(0).meanLoss.value_or(0) - 42) < 1e-4);
        QCOMPARE(own.run->training()->data, "seeded synthetic batches");
        const Outcome last = train("loss_comes_last.pt", {.inputs = "5x4", .device = device, .microbatch = 2});
        VERIFY_RAN(last);
        QVERIFY(std::abs(last.history().epochs.at(0).meanLoss.value_or(0) - 3 * 3) < 1e-4);
        QCOMPARE(last.run->training()->loss, "the model's own loss");
        QCOMPARE(train("nested.pt2", {.device = device}).run->training()->loss, "cross-entropy");
        QCOMPARE(train("upscaler.pt2", {.device = device}).run->training()->loss, "mean squared error");

        const QString data = "file:" + fixture("learner.data.pt");
        const Outcome fromFile =
            train("learner.pt2", {.inputs = data, .device = device, .batch = 3}, {.epochs = 2, .steps = 200});
        VERIFY_RAN(fromFile);
        QCOMPARE(fromFile.run->training()->data, "tensors from learner.data.pt, with targets");
        QVERIFY(fromFile.history().epochs.at(1).meanLoss < fromFile.history().epochs.at(0).meanLoss);
        VERIFY_CONTAINS(train("learner.pt2", {.inputs = data, .device = device, .batch = 8}).error,
                        "7 samples, too few");
    }

    void aModelThatKeepsStateTrains() {
        QFETCH_GLOBAL(const QString, device);
        const Outcome outcome = train("remembers.pt", {.inputs = "5x4", .device = device}, {.epochs = 2, .steps = 3});
        VERIFY_RAN(outcome);
        QCOMPARE(outcome.history().epochs.size(), 2);
        QCOMPARE(outcome.backward("fc").macs, 5 * 4 * 4); // the weights' gradient, and none for the state
    }

    void aSeededRunRepeats() {
        QFETCH_GLOBAL(const QString, device);
        const auto lastLoss = [&] {
            return train("chain.pt2", {.device = device}, {.epochs = 2, .steps = 5})
                .history()
                .epochs.at(1)
                .meanLoss.value_or(NAN);
        };
        QVERIFY(lastLoss() == lastLoss());
    }

    void aFixedExportTakesNoMicrobatches() {
        QFETCH_GLOBAL(const QString, device);
        VERIFY_CONTAINS(train("recurrent.pt2", {.device = device, .microbatch = 1}).error, "Cannot split the batch");
        VERIFY_CONTAINS(profile(fixture("recurrent.pt2"), {.device = device, .batch = 6}).error, "dynamic_shapes");
        const Outcome profiled = profile(fixture("learner.pt2"), {.device = device, .repeat = 1, .microbatch = 3});
        VERIFY_RAN(profiled);
        QVERIFY(profiled.layer("3").calls == 3);
        QCOMPARE(profiled.costs("3").macs, 7 * 48 * 5);
        QCOMPARE(profiled.layer("").outputs.at(0).shape, (Shape{7, 5}));
    }

    void aLeakIsFoundWithItsRate() {
        QFETCH_GLOBAL(const QString, device);
        const Outcome outcome = train("leaks_in_training.pt", {.device = device}, {.epochs = 8, .steps = 5});
        VERIFY_RAN(outcome);
        QCOMPARE(outcome.history().growth.value_or(Growth()).bytesPerX, 5 * 4096);
        VERIFY_CONTAINS(outcome.warnings(), "20.0 KiB an epoch");
        QCOMPARE(train("chain.pt2", {.device = device}, {.epochs = 8, .steps = 1}).history().trend, Trend::Level);
    }

    void aCrashOrRunningOutOfMemoryKeepsTheFinishedEpochs() {
        QFETCH_GLOBAL(const QString, device);
        for (const auto& [file, how] :
             {std::pair{"crashes_in_training.pt", "failed"}, {"outgrows_in_training.pt", "ran out of memory"}}) {
            const Outcome outcome =
                train(file, {.device = device, .customOperators = true}, {.epochs = 5, .steps = 100});
            QCOMPARE(outcome.history().epochs.size(), 2U);
            VERIFY_CONTAINS(outcome.warnings(), QString("Training %1 in epoch 3 of 5").arg(how));
            VERIFY_CONTAINS(outcome.error, "in layer bad");
        }
    }
};

QTEST_GUILESS_MAIN(TestTraining)
#include "test_training.moc"
