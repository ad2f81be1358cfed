// The engine in this process, where its tensors and the test device's counter can be seen.
#include "core/engine/devices.h"
#include "core/engine/operator_library.h"
#include "core/engine/operator_timer.h"
#include "core/engine/recorder.h"
#include "core/engine/tensors.h"
#include "core/formats/read_model.h"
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
            tensors.push_back(readTensor(archive, "data/" + saved.tensor->storage, *saved.tensor));
    }
    return tensors;
}

struct Loaded {
    Loaded(const QString& file, const QString& device, const QString& given)
        : model(readModel(fixture(file).toStdString())),
          placement(model, c10::Device(selectDevice(device.toStdString()).id), std::nullopt),
          program(loadProgram(model, placement)),
          inputs(makeInputs(model, parseInputs(given.toStdString()), placement, IntegerFill::Ones)) {}

    std::vector<at::Tensor> plain() const { return tensorsIn(program->run(program->arguments(inputs), nullptr)); }
    std::vector<at::Tensor> recorded() const {
        Trace trace;
        return tensorsIn(Recorder(*program, placement.device()).record(inputs, trace));
    }

    Model model;
    Placement placement;
    std::unique_ptr<Program> program;
    std::vector<Input> inputs;
};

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
        const Loaded loaded(file, device, "file:" + fixture(name + ".inputs.pt"));
        const auto expected = savedTensors(fixture(name + ".outputs.pt"));

        const std::int64_t copiesBefore = hostCopies();
        const auto plain = loaded.plain();
        const auto recorded = loaded.recorded();
        OperatorTimer(*loaded.program, loaded.placement.device()).timePass(loaded.inputs);
        timePlainPass(*loaded.program, loaded.inputs, loaded.placement.device());
        QCOMPARE(hostCopies(), copiesBefore);

        QCOMPARE(plain.size(), expected.size());
        for (std::size_t i = 0; i < expected.size(); ++i) {
            QCOMPARE(recorded.at(i).device(), loaded.placement.device());
            QVERIFY(copyToHost(recorded[i]).equal(copyToHost(plain[i])));
            QVERIFY(copyToHost(plain[i]).allclose(expected[i], 1e-4, 1e-4));
        }
        QCOMPARE(hostCopies() - copiesBefore, device == testDevice ? 3 * std::ssize(expected) : 0);
    }

    void recordingAddsNoCopyToAModelsOwn() {
        const Loaded loaded("reads_back.pt", testDevice, "2x4");
        const std::int64_t before = hostCopies();
        loaded.plain();
        QCOMPARE(hostCopies() - before, 2); // one .item() and one .cpu()
        loaded.recorded();
        QCOMPARE(hostCopies() - before, 4);
    }

    void tiedWeightsStayTiedOnTheDevice() {
        for (const char* file : {"tied.script.pt", "tied.pt2"}) {
            const Loaded loaded(file, testDevice, "");
            const auto weights = loaded.program->weights();
            QCOMPARE(weights.size(), 2U);
            QVERIFY(weights[0].is_alias_of(weights[1]) && !weights[0].is_cpu());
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
