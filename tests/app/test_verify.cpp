// layerscope-cli verify, on the faults that tests/values/models.py plants. The errors are plain PyTorch's.
#include "tests/support/command_line.h"
#include "tests/support/files.h"
#include "tests/support/recorded_script.h"

#include <QDir>
#include <QTemporaryDir>
#include <QTest>

using namespace layerscope::test;

class TestVerify : public QObject {
    Q_OBJECT

    static QString source(const QString& name) { return QDir::cleanPath(testData("../values/" + name)); }
    static QString live(const QString& name) { return source("models.py") + ":" + name; }

    static Result verify(const QStringList& arguments) {
        return cli(QStringList{"verify", "--input", "file:x.pt", "--format", "json"} + arguments);
    }

    static int lineEndingIn(const QByteArray& mark) {
        const QByteArray text = readFile(source("models.py"));
        return static_cast<int>(text.first(text.indexOf("# " + mark + "\n")).count('\n')) + 1;
    }

    static QJsonValue layerOf(const QJsonObject& report, const QString& path) {
        for (const QJsonValue layer : report["layers"].toArray()) {
            if (layer["path"] == path)
                return layer;
        }
        return {};
    }

    static QString firstCulprit(const Result& result) {
        const QJsonValue first = result.json()["culprits"][0];
        return result.status != 3
                   ? result.err + result.out.left(400)
                   : first["path"].toString() + " " + first["operator"].toString() + " " + first["cause"].toString();
    }

    static bool isNear(const QJsonValue& ours, const QJsonValue& theirs) {
        return ours.isDouble() && std::abs(ours.toDouble() / theirs.toDouble() - 1) < 0.03;
    }

    QTemporaryDir m_folder;
    QJsonObject m_errors;

private slots:
    void initTestCase() {
        QDir::setCurrent(m_folder.path());
        qputenv("XDG_CACHE_HOME", m_folder.filePath("cache").toUtf8());
        qputenv("OMP_NUM_THREADS", "1");
        VERIFY_SUCCEEDED(runProgram({fixturePython(), "-B", source("make_files.py"), "."}));
        m_errors = readJson("errors.json");
    }

    void aHarmlessInfinityIsNoAlarm_data() {
        QTest::addColumn<QString>("model");
        QTest::newRow("live") << live("healthy");
        QTest::newRow("exported") << "healthy.pt2";
        QTest::newRow("traced") << "healthy.script.pt";
    }

    void aHarmlessInfinityIsNoAlarm() {
        QFETCH(QString, model);
        const Result result = verify({model, "--dtype", "float16"});
        VERIFY_SUCCEEDED(result);
        const QJsonObject report = result.json();
        QCOMPARE(report["verdict"], "same");
        QVERIFY(report["culprits"].toArray().isEmpty() && report["keep"].toArray().isEmpty());
        QVERIFY(isNear(report["output_error"], m_errors.value("healthy")["float16"]));
        QCOMPARE(report["agreement"], 1);
        for (const char* key : {"error", "own_error", "max_abs"})
            QVERIFY2(isNear(layerOf(report, "blocks.0.up")[key], std::as_const(m_errors)["blocks.0.up"][key]), key);
    }

    void anAbsorbedInfinityIsFound_data() {
        QTest::addColumn<QString>("model");
        QTest::newRow("live") << live("absorbed");
        QTest::newRow("exported") << "absorbed.pt2";
        QTest::newRow("traced") << "absorbed.script.pt";
    }

    void anAbsorbedInfinityIsFound() {
        QFETCH(QString, model);
        const Result result = verify({model, "--dtype", "float16"});
        QCOMPARE(firstCulprit(result), "blocks.2.norm square overflow");
        const QJsonObject report = result.json();
        QVERIFY(isNear(report["output_error"], m_errors.value("absorbed")["float16"]));
        QCOMPARE(report["culprits"].toArray().size(), 1);
        QCOMPARE(report["culprits"][0]["line"], lineEndingIn("squares"));
        QCOMPARE(report["keep"], QJsonArray{"blocks.2.norm"});
        QCOMPARE(layerOf(report, "blocks.2.norm")["nonfinite"], 0);
        // What comes after it is far off, but not by its own fault.
        const QJsonValue later = layerOf(report, "blocks.2.up");
        QVERIFY(later["error"].toDouble() > 0.1 && later["own_error"].toDouble() < 2e-3);
    }

    void theCureWorksInPlainPyTorch_data() {
        QTest::addColumn<QString>("model");
        QTest::addColumn<QString>("options");
        QTest::addColumn<QString>("way");
        QTest::addColumn<QString>("culprit");
        QTest::addColumn<QStringList>("keep");
        QTest::newRow("wide") << "too_large"
                              << "--dtype float16"
                              << "float16"
                              << "blocks.3.down linear overflow" << QStringList{"blocks.3.down"};
        QTest::newRow("forced") << "too_large_for_layer_norm"
                                << "--dtype float16"
                                << "float16"
                                << "blocks.3.down linear overflow" << QStringList{"blocks.3.down", "norm"};
        QTest::newRow("underflow") << "zero_row"
                                   << "--dtype float16"
                                   << "float16"
                                   << "2 clamp_min underflow" << QStringList{"2"};
        QTest::newRow("positions") << "Positions"
                                   << "--dtype bfloat16"
                                   << "bfloat16"
                                   << "rotary to rounding" << QStringList{"rotary"};
        QTest::newRow("autocast") << "too_large"
                                  << "--autocast fp16"
                                  << "autocast"
                                  << "blocks.3.down addmm overflow" << QStringList{"blocks.3.down"};
        QTest::newRow("int8") << "outliers"
                              << "--quantize int8"
                              << "int8"
                              << "blocks.4.down linear rounding" << QStringList{"blocks.4.down"};
    }

    void theCureWorksInPlainPyTorch() {
        QFETCH(QString, model);
        QFETCH(QString, options);
        QFETCH(QString, way);
        QFETCH(QString, culprit);
        QFETCH(QStringList, keep);
        const Result result = verify(QStringList(live(model)) + options.split(' '));
        QCOMPARE(firstCulprit(result), culprit);
        QCOMPARE(result.json()["keep"], QJsonArray::fromStringList(keep));
        writeFile("report.json", result.out.toUtf8());
        const Result applied = runProgram({fixturePython(), "-B", source("apply_cure.py"), "report.json", model, way});
        VERIFY_SUCCEEDED(applied);
        QVERIFY(isNear(result.json()["error_with_keep"], applied.out.toDouble()));
        QVERIFY(applied.out.toDouble() < result.json()["tolerance"].toDouble());
    }

    void anotherFileIsBlamedForItsWeightsOrItsCode() {
        const Result weights = verify({"Stack.pt2", "other_weights.script.pt"});
        QCOMPARE(firstCulprit(weights), "blocks.4.up linear other weights");
        QVERIFY(isNear(weights.json()["output_error"], m_errors.value("other_weights")["from_stack"]));
        QVERIFY(weights.json()["keep"].toArray().isEmpty());

        const Result code = verify({"Stack.script.pt", live("other_code")});
        QCOMPARE(firstCulprit(code), "blocks.1 relu other code");
        QCOMPARE(code.json()["culprits"].toArray().size(), 1);
        QCOMPARE(code.json()["culprits"][0]["line"], lineEndingIn("activates"));
        QCOMPARE(verify({live("Stack"), "Stack.pt2"}).json()["output_error"], 0);
    }

    void aFaultThatHooksWouldHideIsFound() {
        QCOMPARE(firstCulprit(verify({live("Biased")})), "encoder _transformer_encoder_layer_fwd other code");
    }

    void aNaNOfFloat32ItselfIsTracedToItsBirth() {
        const Result result = verify({live("born_in_float32"), "--dtype", "float16"});
        QCOMPARE(firstCulprit(result), "blocks.3.1 sqrt nan");
        QCOMPARE(result.json()["culprits"][0]["line"], lineEndingIn("roots"));
        QVERIFY(result.json()["output_error"].isNull());
    }

    void randomnessIsNoDifference() {
        for (const QString& model : {live("Noisy"), QString("Noisy.pt2")})
            QCOMPARE(verify({model, "--dtype", "float16"}).json()["verdict"], "same");
    }

    void aDevicesWrongKernelIsNamed() {
        const QStringList onDevice{"tanh_net.pt2", "--load-library", testDeviceLibrary(), "--device", "testdevice:0"};
        QCOMPARE(verify(onDevice).json()["output_error"], 0);
        const ScopedVariable fault("TEST_DEVICE_WRONG", "aten::tanh");
        const Result result = verify(onDevice);
        QCOMPARE(firstCulprit(result), "3 tanh other code");
        QVERIFY(isNear(layerOf(result.json(), "3")["own_error"], 0.05));
        VERIFY_CONTAINS(result.err, "not GPU measurements");
    }

    void aLayerThatCompilesWronglyIsNamed() {
        QCOMPARE(firstCulprit(verify({live("miscompiled"), "--compile"})), "1  other code");
    }

    void theToleranceDecides() {
        const Result strict = verify({"healthy.pt2", "--dtype", "float16", "--tolerance", "1e-7"});
        QCOMPARE(strict.status, 3);
        QCOMPARE(strict.json()["tolerance"], 1e-7);
        VERIFY_SUCCEEDED(verify({"absorbed.pt2", "--dtype", "float16", "--tolerance", "0.5"}));
    }

    void aTextIsTokenizedAndRandomInputIsWeak() {
        const auto reportFor = [](const QStringList& more) {
            return cli(QStringList{"verify", "t5", "--format", "json"} + more).json();
        };
        const QJsonObject typed = reportFor({"--input", "text:the bridge; opens in may", "--dtype", "float16"});
        QCOMPARE(typed["inputs"], (QJsonArray{"input_ids=1x6:int64", "decoder_input_ids=1x6:int64"}));
        QCOMPARE(typed["evidence"], "given");
        writeFile("words.txt", "\xef\xbb\xbfthe bridge;\r\nopens in may\r\n");
        QCOMPARE(reportFor({"--input", "words.txt", "--dtype", "float16"})["output_error"], typed["output_error"]);

        const Result random = cli({"verify", "healthy.script.pt", "--input", "3x8", "--dtype", "bfloat16"});
        VERIFY_CONTAINS(random.out, "The input was random, so this is weak evidence.");
        VERIFY_CONTAINS(cli({"verify", "healthy.pt2", "--input", "text:the bridge"}).err,
                        "tokenizer.json beside the model");
    }

    void itIsSavedAndExportedLikeAnyRun() {
        const Result result = verify({"absorbed.pt2", "--dtype", "float16", "--save", "check.lsrun"});
        const QJsonObject shown = cli({"show", "check.lsrun", "--format", "json"}).json();
        for (const char* key : {"verdict", "culprits", "keep", "code", "layers", "findings"})
            QCOMPARE(shown[key], result.json()[key]);
        QVERIFY(recordFor(records(cli({"show", "check.lsrun", "--format", "csv"}).out), "blocks.2.norm")["own_error"]
                    .toDouble() > 0.1);
        VERIFY_CONTAINS(cli({"show", "check.lsrun", "--format", "html"}).out, "Error by layer");
        VERIFY_CONTAINS(cli({"show", "check.lsrun", "--format", "markdown"}).out, "\n    def convert(model):\n");
        VERIFY_CONTAINS(cli({"graph", "check.lsrun", "--format", "svg"}).out, "Error: orange is most.");
    }

    void whatCannotApplyIsRefused() {
        for (const char* options :
             {"--quantize nf4", "--quantize int8 --dtype float16", "--tolerance -1", "--repeat 3"})
            QCOMPARE(verify(QStringList("healthy.pt2") + QString(options).split(' ')).status, 2);
        const QByteArray before = readFile("other_code.pt2");
        QVERIFY(verify({"Stack.pt2", "other_code.pt2", "--output", "other_code.pt2"}).status != 0);
        QCOMPARE(readFile("other_code.pt2"), before);
        VERIFY_CONTAINS(verify({"Stack.pt2", "tanh_net.pt2"}).out,
                        "a tensor of 12x4 where the reference returns one of 12x5");
    }
};

QTEST_GUILESS_MAIN(TestVerify)
#include "test_verify.moc"
