// Well-known architectures in a small form, or at full size from LAYERSCOPE_MODELS_DIR; and real files, which are not
// ours to keep here, so that their tests skip without LAYERSCOPE_REFERENCE_DIR.
#include "tests/support/command_line.h"
#include "tests/support/profiling.h"

#include <QDir>
#include <QJsonArray>

using namespace layerscope;
using namespace layerscope::test;

#define REQUIRE_FOLDER(variable)                                                                                       \
    if (qEnvironmentVariableIsEmpty(variable))                                                                         \
    QSKIP(variable " is not set")

namespace {

QString realFile(const QString& name) {
    return qEnvironmentVariable("LAYERSCOPE_REFERENCE_DIR") + "/files/" + name;
}

QString model(const QString& name) {
    return qEnvironmentVariable("LAYERSCOPE_MODELS_DIR", fixture("well_known")) + "/" + name;
}

} // namespace

class TestReference : public QObject {
    Q_OBJECT

private slots:
    void sileroRuns() {
        REQUIRE_FOLDER("LAYERSCOPE_REFERENCE_DIR");
        const QJsonObject expected = readJson(realFile("expected.json"))["silero_vad.jit"].toObject();
        for (const Trial& trial : {Trial{.inputs = "1x512; int:16000", .repeat = 2}, Trial{},
                                   Trial{.device = testDevice}, Trial{.precision = DType::BFloat16}}) {
            const Outcome outcome = profile(realFile("silero_vad.jit"), trial);
            VERIFY_RAN(outcome);
            QCOMPARE(outcome.sizes().params, expected["params"].toInteger());
            QCOMPARE(outcome.sizes().buffers, expected["buffers"].toInteger());
            QCOMPARE(outcome.costs("_model.decoder.rnn").macs, 4 * 128 * (128 + 128)); // LSTMCell(128, 128)
            QCOMPARE(outcome.costs("_model_8k").macs, -1);                             // it did not run, so it has none
            QVERIFY(outcome.costs().uncounted.empty());
        }
        VERIFY_CONTAINS(profile(realFile("silero_vad.jit"), {.inputs = "1x1000"}).error, "512 for 16000");
    }

    void otherRealFilesOpenOrSayWhyNot() {
        REQUIRE_FOLDER("LAYERSCOPE_REFERENCE_DIR");
        const QJsonObject all = readJson(realFile("expected.json"));
        for (const QString& name : all.keys()) {
            const QJsonObject expected = all[name].toObject();
            const Outcome outcome = inspect(realFile(name));
            if (name == "tch_foo_2019.pt")
                continue;
            VERIFY_RAN(outcome);
            const Sizes sizes = outcome.sizes();
            if (expected.contains("params"))
                QCOMPARE(sizes.params, expected["params"].toInteger());
            else if (expected.contains("params_and_buffers"))
                QCOMPARE(sizes.params + sizes.buffers, expected["params_and_buffers"].toInteger());
            else // PyTorch has no right count for these two, and they are looked at below
                QVERIFY2(name == "silero_micro.jit" || name == "action_classifier.ptl",
                         qPrintable(name + " has no expected count"));
        }
        QVERIFY(inspect(realFile("silero_micro.jit")).sizes().params > 5216);
        QCOMPARE(inspect(realFile("vdsr_whole_module_2017.pth")).layer("residual_layer.17.conv").type, "Conv2d");
        QVERIFY(inspect(realFile("action_classifier.ptl")).sizes().params > 0);
        VERIFY_CONTAINS(profile(realFile("action_classifier.ptl")).error, "optimized for mobile");
        VERIFY_CONTAINS(inspect(realFile("tch_foo_2019.pt")).error, "too old");
    }

    void countsEqualPyTorchs() {

        const QStringList names = QDir(model("")).entryList({"*.expected.json"});
        QVERIFY(!names.isEmpty());
        if (qEnvironmentVariableIsEmpty("LAYERSCOPE_MODELS_DIR"))
            QCOMPARE(names.size(), 13); // the README's number
        for (const QString& name : names) {
            const QJsonObject expected = readJson(model(name));
            QVERIFY(expected["files"].toArray().contains(name.section('.', 0, 0) + ".pt2"));
            for (const auto entry : expected["files"].toArray()) {
                const QString file = entry.toString();
                QCOMPARE(inspect(model(file)).sizes().params, expected["params"].toInteger());
                if (!file.endsWith(".script.pt") && !file.endsWith(".pt2"))
                    continue;
                for (const Trial& trial : {Trial{}, Trial{.device = testDevice}, Trial{.dry = true}}) {
                    const Outcome outcome = profile(model(file), trial);
                    VERIFY_RAN(outcome);
                    QCOMPARE(outcome.run->origin == Origin::Dry, trial.dry);
                    QCOMPARE(file + differences(outcome, expected), file);
                }
            }
        }
    }

    void everyModelTrainsWithAllOfItsBackwardPassCounted() {

        for (const QString& file : QDir(model("")).entryList({"*.script.pt", "*.pt2"})) {

            const Outcome outcome = profile(model(file), {.training = TrainSettings{.epochs = 1, .steps = 1}});
            VERIFY_RAN(outcome);
            QVERIFY2(outcome.costs().uncounted.empty(), qPrintable(outcome.warnings()));
            QVERIFY2(outcome.backward().macs > outcome.costs().macs &&
                         outcome.backward().macs <= 2 * outcome.costs().macs,
                     qPrintable(file));
        }
    }

    void aCountDependsOnNeitherTaskNorDevice() {
        const auto counts = [](const Result& result) {
            QStringList all{result.status == 0 ? "" : result.err};
            for (const auto each : result.json()["layers"].toArray()) {
                const QJsonObject layer = each.toObject();
                all << QString("%1: %2 %3")
                           .arg(layer["path"].toString())
                           .arg(layer["macs"].toInteger())
                           .arg(layer["backward_macs"].toInteger());
            }
            return all;
        };
        for (const QString& file : QDir(model("")).entryList({"*.pt2"})) {
            const QStringList training{"train", model(file), "--epochs", "1", "--steps", "1", "--format", "json"};
            const Result onDevice =
                cli(training + QStringList{"--device", testDevice, "--load-library", testDeviceLibrary()});
            const auto [onCpu, forecast] = cliTwice(training, {"forecast", model(file), "--format", "json"});
            VERIFY_SUCCEEDED(onCpu);
            QCOMPARE(onCpu.json()["macs"], readJson(model(file.section('.', 0, 0) + ".expected.json"))["macs"]);
            for (const Result& other : {onDevice, forecast})
                QCOMPARE(QStringList(file) + counts(other), QStringList(file) + counts(onCpu));
        }
    }

    void gpt2RunsInBFloat16() {

        for (const QString& device : bothDevices) {
            const Outcome outcome = profile(model("gpt2.pt2"), {.device = device, .precision = DType::BFloat16});
            VERIFY_RAN(outcome);
            QCOMPARE(differences(outcome, readJson(model("gpt2.expected.json"))), "");
            QCOMPARE(outcome.layer("").outputs.at(0).dtype, DType::BFloat16);
        }
    }

    void fixedExportsRefuseAnotherBatch() {

        VERIFY_CONTAINS(profile(model("lstm.pt2"), {.inputs = "8x35x64"}).error, "dynamic_shapes");
        VERIFY_CONTAINS(profile(model("bert_base.pt2"), {.inputs = "2x16"}).error, "dynamic_shapes");
    }
};

QTEST_GUILESS_MAIN(TestReference)
#include "test_reference.moc"
