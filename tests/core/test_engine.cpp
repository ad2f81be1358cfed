// The engine in this process, where its tensors and the test device's counter can be seen.
#include "core/engine/measure/operator_timer.h"
#include "core/engine/measure/recorder.h"
#include "core/engine/runtime/devices.h"
#include "core/engine/runtime/operator_library.h"
#include "core/engine/runtime/tensors.h"
#include "core/engine/training/trainer.h"
#include "tests/support/profiling.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/GradMode.h>

using namespace layerscope;
using namespace layerscope::test;

namespace {

std::int64_t hostCopies() {
    return c10::Dispatcher::singleton().findSchemaOrThrow("testdevice::host_copies", "").typed<std::int64_t()>().call();
}

std::vector<at::Tensor> savedTensors(const QString& path) {
    const Archive archive = Archive::open(path.toStdString());
    std::vector<at::Tensor> tensors;
    for (const auto& saved : savedValues(Pickle(archive.read("data.pkl")).root(), "")) {
        if (saved.tensor)
            tensors.push_back(readTensor(archive, saved.tensor->storage, *saved.tensor));
    }
    return tensors;
}

RunSettings settingsFor(const QString& device, const QString& inputs) {
    return {.inputs = parseInputs(inputs.toStdString()), .device = device.toStdString()};
}

struct Loaded : LoadedModel {
    Loaded(const QString& file, const RunSettings& settings)
        : LoadedModel(fixture(file).toStdString(), settings, [](const Message&) {}) {}

    c10::IValue output() const { return batchProgram().run(batchProgram().arguments(inputs), nullptr); }
    std::vector<at::Tensor> plain() const { return tensorsIn(output()); }
    std::vector<at::Tensor> recorded() const {
        OperatorLog recording;
        return tensorsIn(Recorder(batchProgram(), device()).record(inputs, recording));
    }
};

bool allClose(const std::vector<at::Tensor>& ours, const std::vector<at::Tensor>& theirs, double tolerance = 1e-5) {
    return std::equal(ours.begin(), ours.end(), theirs.begin(), theirs.end(), [&](const auto& a, const auto& b) {
        return a.sizes() == b.sizes() && copyToHost(a).allclose(b, 1e-4, tolerance);
    });
}

void trainSteps(Trainer& trainer, int steps) {
    for (int step = 0; step < steps; ++step) {
        LayerStack layers;
        trainer.loadBatch();
        trainer.step(layers);
    }
}

void addRowsForBothDevices(const QStringList& files, const QList<int>& microbatches) {
    QTest::addColumn<QString>("file");
    QTest::addColumn<QString>("device");
    QTest::addColumn<int>("microbatch");
    for (const QString& file : files) {
        for (const QString& device : bothDevices) {
            for (const int size : microbatches)
                QTest::addRow("%s on %s in chunks of %d", qPrintable(file), qPrintable(device), size)
                    << file << device << size;
        }
    }
}

} // namespace

class TestEngine : public QObject {
    Q_OBJECT

    const c10::NoGradGuard m_noGrad;

private Q_SLOTS:
    void initTestCase() { loadLibraries({testDeviceLibrary().toStdString()}); }

    void computesWhatPyTorchDoesWhetherRecordedOrNot_data() {
        QTest::addColumn<QString>("file");
        QTest::addColumn<QString>("device");
        for (const QString name : {"convnet", "upscaler", "language", "recurrent", "encoder"}) {
            for (const char* kind : {".script.pt", ".pt2"}) {
                for (const QString& device : bothDevices)
                    QTest::newRow(qPrintable(name + kind + " on " + device)) << name + kind << device;
            }
        }
    }
    void computesWhatPyTorchDoesWhetherRecordedOrNot() {
        QFETCH(const QString, file);
        QFETCH(const QString, device);
        const QString name = file.section('.', 0, 0);
        const Loaded loaded(file, settingsFor(device, "file:" + fixture(name + ".inputs.pt")));
        const auto expected = savedTensors(fixture(name + ".outputs.pt"));

        const std::int64_t copiesBefore = hostCopies();
        const auto plain = loaded.plain();
        const auto recorded = loaded.recorded();
        OperatorTimer(loaded.program(), loaded.device()).timePass(loaded.inputs);
        timePlainPass(loaded.program(), loaded.inputs, loaded.device());
        QCOMPARE(hostCopies(), copiesBefore);

        QCOMPARE(plain.size(), expected.size());
        for (std::size_t i = 0; i < expected.size(); ++i) {
            QCOMPARE(recorded.at(i).device(), loaded.device());
            QVERIFY(copyToHost(recorded[i]).equal(copyToHost(plain[i])));
            QVERIFY(copyToHost(plain[i]).allclose(expected[i], 1e-4, 1e-4));
        }
        QCOMPARE(hostCopies() - copiesBefore, device == testDevice ? 3 * std::ssize(expected) : 0);
    }

    void recordingAddsNoCopyToAModelsOwn() {
        const Loaded loaded("reads_back.pt", settingsFor(testDevice, "2x4"));
        const std::int64_t before = hostCopies();
        loaded.plain();
        QCOMPARE(hostCopies() - before, 2); // one .item() and one .cpu()
        loaded.recorded();
        QCOMPARE(hostCopies() - before, 4);
    }

    void tiedWeightsStayTiedOnTheDevice() {
        for (const char* file : {"tied.script.pt", "tied.pt2"}) {
            const Loaded loaded(file, settingsFor(testDevice, ""));
            const auto weights = loaded.program().weights();
            QCOMPARE(weights.size(), 2U);
            QVERIFY(weights[0].is_alias_of(weights[1]) && !weights[0].is_cpu());
        }
    }

    void microbatchOutputsAreJoinedAndAveragedOnTheirDevice_data() {
        addRowsForBothDevices({"many_outputs.pt"}, {1, 2, 3, 5});
    }
    void microbatchOutputsAreJoinedAndAveragedOnTheirDevice() {
        QFETCH(const QString, file);
        QFETCH(const QString, device);
        QFETCH(const int, microbatch);
        RunSettings settings = settingsFor(device, "file:" + fixture("many_outputs.inputs.pt")); // 6 samples
        settings.microbatch = microbatch;
        const std::int64_t before = hostCopies();
        const Loaded loaded(file, settings);
        const c10::IValue output = loaded.output();
        QCOMPARE(hostCopies(), before);
        for (const auto& tensor : tensorsIn(output))
            QCOMPARE(tensor.device(), loaded.device());
        QVERIFY(allClose(tensorsIn(output), savedTensors(fixture("many_outputs.outputs.pt"))));
        const auto& parts = output.toTupleRef().elements();
        QVERIFY(parts[0].toGenericDict().contains("scores") && parts[2].isNone());
        QCOMPARE(parts[3].toDouble(), 0.5);
    }

    void microbatchedGradientsEqualPyTorchsWholeBatch_data() {
        addRowsForBothDevices({"learner.script.pt", "learner.pt2", "sequence.script.pt"}, {7, 3, 1});
    }
    void microbatchedGradientsEqualPyTorchsWholeBatch() {
        QFETCH(const QString, file);
        QFETCH(const QString, device);
        QFETCH(const int, microbatch);
        const QString name = file.section('.', 0, 0);
        RunSettings settings = settingsFor(device, "file:" + fixture(name + ".data.pt")); // 7 samples and their targets
        settings.microbatch = microbatch;
        settings.task = TrainTask();
        Loaded loaded(file, settings);
        Trainer trainer(loaded, {});
        const std::int64_t before = hostCopies();
        trainSteps(trainer, 1);
        QCOMPARE(hostCopies(), before);
        const double loss = trainer.takeMeanLoss();
        QCOMPARE(hostCopies() - before, device == testDevice ? 1 : 0);

        QVERIFY(std::abs(loss - readJson(fixture("training.json"))[name + "_loss"].toDouble()) < 1e-5);
        std::vector<at::Tensor> gradients;
        for (const auto& parameter : trainer.parameters())
            gradients.push_back(parameter.grad());
        QVERIFY(allClose(gradients, savedTensors(fixture(name + ".gradients.pt"))));
    }

    void syntheticLabelsDoNotDependOnTheChunks() {
        std::vector<at::Tensor> whole;
        for (const int microbatch : {7, 4}) {
            RunSettings settings{.task = TrainTask(), .microbatch = microbatch};
            Loaded loaded("learner.pt2", settings);
            Trainer trainer(loaded, {});
            trainSteps(trainer, 1);
            std::vector<at::Tensor> gradients;
            for (const auto& parameter : trainer.parameters())
                gradients.push_back(parameter.grad());
            QVERIFY(whole.empty() || allClose(gradients, whole));
            whole = gradients;
        }
    }

    void optimizersStepAsPyTorchsDo() {
        for (const QString& device : bothDevices) {
            for (const Optimizer optimizer : {Optimizer::Sgd, Optimizer::Momentum, Optimizer::Adam, Optimizer::AdamW}) {
                const std::string name(nameOf(optimizer));
                RunSettings settings = settingsFor(device, "file:" + fixture("learner.data.pt"));
                const TrainSettings training{.optimizer = optimizer};
                settings.task = TrainTask{training};
                Loaded loaded("learner.pt2", settings);
                Trainer trainer(loaded, training);
                trainSteps(trainer, 30);
                const auto expected = savedTensors(fixture("learner." + QString::fromStdString(name) + ".pt"));
                QVERIFY2(allClose(trainer.parameters(), expected, 2e-6), name.c_str());
            }
        }
    }

    void theTestDeviceIsNeverListedAsAGpu() {
        const auto devices = listDevices().devices;
        QCOMPARE(devices.size(), 3U);
        QCOMPARE(devices[1].id, "testdevice:0");
        QCOMPARE(devices[1].kind, DeviceKind::PlugIn);
        QCOMPARE(devices[1].memoryBytes, std::int64_t{4} << 30);
        QVERIFY(devices[2].kind == DeviceKind::Gpu && !devices[2].available());
    }
};

QTEST_GUILESS_MAIN(TestEngine)
#include "test_engine.moc"
