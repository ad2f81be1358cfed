// What is read from a file's index, without the worker.
#include "core/base/error.h"
#include "tests/support/profiling.h"

#include <QTemporaryDir>

using namespace layerscope;
using namespace layerscope::test;

namespace {

QString inputsOf(const QString& name) {
    return QString::fromStdString(inputsText(inspect(fixture(name)).run->model->signature.inputs));
}

} // namespace

class TestFormats : public QObject {
    Q_OBJECT

private slots:
    void countsAsPyTorchDoes_data() {
        QTest::addColumn<QString>("file");
        for (const QString name : {"convnet", "upscaler", "language", "recurrent", "encoder"}) {
            for (const char* kind : {".script.pt", ".pt2", ".state.pt"})
                QTest::newRow(qPrintable(name + kind)) << name + kind;
        }
    }
    void countsAsPyTorchDoes() {
        QFETCH(const QString, file);
        const QJsonObject expected = readJson(fixture(file.section('.', 0, 0) + ".expected.json"));
        const Outcome outcome = inspect(fixture(file));
        VERIFY_RAN(outcome);
        QCOMPARE(outcome.sizes().params, expected["params"].toInteger());
        QCOMPARE(outcome.sizes().buffers, expected["buffers"].toInteger());
        QVERIFY(!outcome.layer("").costs);
    }

    void countsWhatOthersMiscount_data() {
        QTest::addColumn<QString>("file");
        QTest::addColumn<int>("params");
        QTest::addColumn<int>("bytes");
        const auto add = [](const QString& name, int params, int bytes) {
            for (const char* kind : {".script.pt", ".pt2", ".state.pt"})
                QTest::newRow(qPrintable(name + kind)) << name + kind << params << bytes;
        };
        add("tied", 40, 160);
        add("shared_relu", 120, 480);
        add("own_vector", 14, 56);
        add("unused_list", 30'000, 120'000);
        add("two_linear", 50, 200);
        add("two_linear_half", 50, 100);
        add("thrice", 10'100, 40'400);
        QTest::newRow("two views of one storage, one named twice") << "views.pt" << 12 << 48;
        QTest::newRow("beside an optimizer") << "checkpoint.pt" << 4 << 16;
        QTest::newRow("frozen") << "frozen.pt" << 50 << 200;
        QTest::newRow("packed int8 weight and float bias") << "quantized.pt" << 36 << 32 + 16;
        QTest::newRow("meta, with two of three alike tied") << "meta_tied.pt2" << 2 * 16 + 3 * 4 << 176;
        QTest::newRow("meta") << "meta.pt2" << 20 << 80;
    }
    void countsWhatOthersMiscount() {
        QFETCH(const QString, file);
        const Outcome outcome = inspect(fixture(file));
        VERIFY_RAN(outcome);
        QTEST(static_cast<int>(outcome.sizes().params), "params");
        QTEST(static_cast<int>(outcome.sizes().weightBytes), "bytes");
    }

    void namesTypesAndChargesSharedWeightsToTheFirstName() {
        for (const char* file : {"language.script.pt", "language.pt2"}) {
            const Outcome outcome = inspect(fixture(file));
            QCOMPARE(outcome.layer("").type, "Language");
            QCOMPARE(outcome.layer("blocks.1.mlp.1").type, "GELU");
            QCOMPARE(outcome.sizes("tokens").params, 50 * 16);
            QCOMPARE(outcome.sizes("head").params, 0);
        }
    }

    void saysWhyAStateDictHasNoFlops() { VERIFY_CONTAINS(inspect(fixture("convnet.state.pt")).warnings(), "no graph"); }

    void findsInputs() {
        QCOMPARE(inputsOf("language.script.pt"), "input_ids=2x12:int64; attention_mask=2x12:int64");
        QCOMPARE(inputsOf("nested.pt2"), "batch.image=2x4:float32; batch.views.0=3x4:float32; "
                                         "batch.views.1=5x4:float32; times=int:3; scale=float:0.5");
        QCOMPARE(inputsOf("nested.pt"), "batch.image=1x4; images.0=1x4; pair.left=1x4; pair.right=1x4; times=int:1");
        QCOMPARE(inspect(fixture("nested.pt")).run->model->signature.source, InputSource::Guess);
    }

    void locksOnlyExportsThatCannotChangeSize() {
        const auto locked = [](const char* name) { return inspect(fixture(name)).run->model->signature.locked(); };
        QVERIFY(locked("recurrent.pt2"));
        QVERIFY(locked("language.pt2"));
        QVERIFY(!locked("convnet.pt2"));
        QVERIFY(!locked("dynamic.pt2"));
        QVERIFY(!locked("recurrent.script.pt"));
    }

    void goesByContentNotExtension() {
        const QTemporaryDir folder;
        writeFile(folder.filePath("größe model.txt"), readFile(fixture("two_linear.pt2")));
        QCOMPARE(inspect(folder.filePath("größe model.txt")).run->model->kind, FileKind::ExportedProgram);
    }

    void namesWhatItCannotOpen_data() {
        QTest::addColumn<QByteArray>("bytes");
        QTest::addColumn<QString>("cause");
        QTest::newRow("empty") << QByteArray() << "empty";
        QTest::newRow("text") << QByteArray("hello") << "not a PyTorch file";
        QTest::newRow("LFS") << QByteArray("version https://git-lfs.github.com/spec/v1\n") << "git lfs pull";
        QTest::newRow("HTML") << QByteArray("\n<!DOCTYPE html><title>Sign in</title>") << "HTML page";
        QTest::newRow("ONNX") << QByteArray("\x08\x07\x12\x07pytorch") << "ONNX";
        QTest::newRow("GGUF") << QByteArray("GGUF\x03") << "GGUF";
        QTest::newRow("package") << readFile(fixture("kinds/package.pt")) << "torch.package";
        QTest::newRow("tar") << readFile(fixture("kinds/tar.pt")) << "tar";
        QTest::newRow("other zip") << readFile(fixture("kinds/other.zip")) << "notes.txt";
        for (const char* name : {"kinds/legacy2.pt", "kinds/model.safetensors"}) {
            QTest::newRow(name) << readFile(fixture(name)).chopped(4) << "cut off";
            QTest::addRow("%s in its index", name) << readFile(fixture(name)).left(200) << "cut off";
        }
        for (const char* name : {"convnet.pt2", "convnet.script.pt", "convnet.state.pt"})
            QTest::newRow(name) << readFile(fixture(name)).left(5000) << "cut off";
        QTest::newRow("changed byte") << readFile(fixture("convnet.state.pt")).replace("stem.bias", "stem.bies")
                                      << "damaged";
    }
    void namesWhatItCannotOpen() {
        QFETCH(const QByteArray, bytes);
        QFETCH(const QString, cause);
        const QTemporaryDir folder;
        writeFile(folder.filePath("bad.pt"), bytes);
        const QString error = inspect(folder.filePath("bad.pt")).error;
        VERIFY_CONTAINS(error, "bad.pt");
        VERIFY_CONTAINS(error, cause);
        VERIFY_CONTAINS(inspect(QTemporaryDir().path()).error, "holds no model");
        VERIFY_CONTAINS(inspect(folder.filePath("absent.pt")).error, "No such file");
    }
};

QTEST_GUILESS_MAIN(TestFormats)
#include "test_formats.moc"
