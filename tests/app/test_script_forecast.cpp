// `forecast -- COMMAND`, and the forecast of a recording: their figures, and that the script comes to no harm.
#include "core/platform/command.h"
#include "tests/support/files.h"
#include "tests/support/fresh_preferences.h"
#include "tests/support/recorded_script.h"

#include <QDir>
#include <QTest>

#include <cmath>

using namespace layerscope;
using namespace layerscope::test;

namespace {

constexpr double mebibyte = 1 << 20;
/// Of models.py's Mlp, for one sample.
constexpr qint64 mlpMacs = 256 * 2048 + 2048 * 1000;

QStringList python(const QString& words) {
    QStringList command = words.split(' ');
    command[0] = script("forecast/" + command[0]);
    return QStringList{"--", scriptPython()} + command;
}

QJsonObject findingIn(const QJsonObject& report, const QString& code) {
    for (const auto finding : report["findings"].toArray()) {
        if (finding.toObject()["code"] == code)
            return finding.toObject();
    }
    return {};
}

double errorOf(const QJsonValue& ours, double truth) {
    return std::abs(ours.toDouble() / truth - 1);
}

int lineWith(const QString& file, const QByteArray& mark) {
    const QByteArray text = readFile(script("forecast/" + file));
    return static_cast<int>(text.left(text.indexOf(mark)).count('\n')) + 1;
}

} // namespace

class TestScriptForecast : public QObject {
    Q_OBJECT

    FreshPreferences m_preferences;
    /// A forecast ends every process that it has started, which would include the warm Python's server.
    const ColdPython m_cold;

    QJsonObject reportOf(const QStringList& arguments) {
        const QString file = m_preferences.filePath("report.json");
        QFile::remove(file);
        const Result result = cli(QStringList{arguments[0], "--output", file} + arguments.mid(1));
        if (result.status != 0)
            qWarning("%s", qPrintable(result.err));
        return QFile::exists(file) ? readJson(file) : QJsonObject();
    }

    QJsonObject forecast(const QStringList& arguments, const QString& card = "T4") {
        return reportOf(QStringList{"forecast", "--gpu", card} + arguments);
    }

private slots:
    void initTestCase() { qputenv("PYTHONDONTWRITEBYTECODE", "1"); }

    void agreesWithTheForecastOfTheModelItself_data() {
        QTest::addColumn<QString>("input");
        QTest::newRow("Mlp 1024") << "1024x256";
        QTest::newRow("Convolutions 64 autocast") << "64x3x32x32";
        QTest::newRow("Encoder 16 autocast") << "16x200x128";
    }

    void agreesWithTheForecastOfTheModelItself() {
        QFETCH(const QString, input);
        const QString words = QTest::currentDataTag();
        const QJsonObject ours = forecast(python("plain.py " + words), "L4");
        const QJsonObject ofModel = forecast({script("forecast/models.py:") + words.section(' ', 0, 0), "--input",
                                              input, "--amp", words.contains("autocast") ? "bf16" : "off"},
                                             "L4");
        QVERIFY(ours["macs"].toInteger() > 0);
        for (const char* key : {"params", "macs", "backward_macs", "batch", "amp"})
            QCOMPARE(ours[key], ofModel[key]);
        QVERIFY(errorOf(ours["peak_allocated_bytes"], ofModel["peak_allocated_bytes"].toDouble()) < 0.02);
        QVERIFY(errorOf(ours["peak_reserved_bytes"], ofModel["peak_reserved_bytes"].toDouble()) < 0.07);
        QVERIFY(errorOf(ours["largest_batch"], ofModel["largest_batch"].toDouble()) < 0.1);
        QCOMPARE(ours["epochs"].toArray().size(), 30);
        QCOMPARE(ours["steps_per_epoch"], 50);
        QVERIFY(ours["runs_out_at_step"].isNull());
    }

    /// docs/benchmarks.md names the sources.
    void agreesWithPublishedMeasurements() {
        QVERIFY(errorOf(forecast(python("published.py resnet50"), "RTX 4090")["peak_allocated_bytes"],
                        10'703 * mebibyte) < 0.03);
        QVERIFY(errorOf(forecast(python("gpt2.py 0"), "A100 80GB")["peak_reserved_bytes"], 26.26 * 1024 * mebibyte) <
                0.07);
    }

    void aScriptGetsAGpusAnswers() {
        const QJsonObject report = forecast(python("every_call.py"), "A100 80GB");
        QCOMPARE(report["accumulation"], 5);
        QCOMPARE(report["steps_per_epoch"], 1000);
        QCOMPARE(report["macs"].toInteger(), qint64{5} * 12 * 32 * (64 * 64 + 64 * 500));
        QCOMPARE(report["params"], 500 * 64 + 64 * 64 + 64);
        QVERIFY(report["amp"] == "fp16" && report["tf32"] == true && report["compiled"] == true);
        QVERIFY(findingIn(report, "made-up values").isEmpty()); // it only prints its loss
    }

    void aLeakRunsOutOfMemoryAtItsLine() {
        const QString saved = m_preferences.filePath("leak.lsrun");
        const QJsonObject report = forecast(QStringList{"--save", saved} + python("plain.py Mlp 4096 leak"));
        constexpr double leak = 4096 * 1000 * 4;
        QCOMPARE(report["leak_bytes_per_step"].toDouble(), leak);
        const double room = report["capacity_bytes"].toDouble() - 512 * mebibyte;
        const int step = report["runs_out_at_step"].toInt();
        QVERIFY(step * leak < room && step * leak > room - 400 * mebibyte); // the rest is the step's own
        const QJsonObject finding = findingIn(report, "leak");
        QCOMPARE(finding["line"], lineWith("plain.py", "# leaks"));
        VERIFY_CONTAINS(finding["text"].toString(),
                        QString("runs out of memory in epoch %1, because of plain.py:").arg((step + 49) / 50));
        QVERIFY(report["fits"] == false);
        const QList<double> peaks = figuresOf(report["epochs"], "peak_allocated_bytes");
        QCOMPARE(peaks.at(2) - peaks.at(1), 50 * leak);

        // All 1,500 steps leak 22.9 GiB.
        for (const auto card : forecast({saved}, "all")["cards"].toArray()) {
            if (const double gibibytes = card.toObject()["capacity_bytes"].toDouble() / 1024 / mebibyte;
                std::abs(gibibytes - 23.5) > 1)
                QCOMPARE(card.toObject()["fits"], gibibytes > 23.5);
        }
    }

    void whatAnEpochGathersIsInThePeakAndNoLeak() {
        const QJsonObject gathers = forecast(python("plain.py Mlp 4096 gather"));
        const QJsonObject onHost = forecast(python("plain.py Mlp 4096") << "keep on host");
        QVERIFY(gathers["runs_out_at_step"].isNull() && onHost["runs_out_at_step"].isNull());
        const double more = gathers["peak_allocated_bytes"].toDouble() - onHost["peak_allocated_bytes"].toDouble();
        QVERIFY(std::abs(more / (49.0 * 4096 * 1000 * 4) - 1) < 0.03);
    }

    void aListThatIsEmptiedDoesNotHideALeak() {
        const QJsonObject report = forecast(python("plain.py Mlp 4096 leak inputs"));
        QCOMPARE(report["leak_bytes_per_step"], 4096 * 1000 * 4);
        QCOMPARE(findingIn(report, "leak")["line"], lineWith("plain.py", "# leaks"));
        VERIFY_CONTAINS(findingIn(report, "no leak")["text"].toString(), "keeps 1.56 GiB"); // 50 x 32 MiB
    }

    void aLongGenerationIsCarriedOnToItsLastToken() {
        const QJsonObject report = forecast(python("inference.py long"));
        QVERIFY(report["fits"] == false);
        QVERIFY(errorOf(report["peak_allocated_bytes"], 100'000.0 * 64 * 1000 * 4) < 0.01);
        QVERIFY(findingIn(report, "starved").isEmpty());
    }

    void aCardThatWouldOnlyStarveIsNotRecommended() {
        const QJsonObject report = forecast(python("plain.py Mlp 1024 slow"), "all");
        QVERIFY(report["loader_ms"].toDouble() >= 50);
        QJsonObject quickest;
        for (const auto each : report["cards"].toArray()) {
            const QJsonObject card = each.toObject();
            QVERIFY(card["job_hours"].toDouble(1e9) * 3600 >= 30 * 50 * 0.05);
            quickest = card["latency_ms"].toDouble(1e9) < quickest["latency_ms"].toDouble(1e9) ? card : quickest;
        }
        QVERIFY(report["recommended"]["fastest"].isString() && report["recommended"]["fastest"] != quickest["card"]);
    }

    void madeUpShapesAreSaidWithTheirLine() {
        const QJsonObject report = forecast(python("routed.py"));
        VERIFY_CONTAINS(findingIn(report, "made-up values")["text"].toString(),
                        QString("routed.py:%1").arg(lineWith("routed.py", "# made up")));
        QCOMPARE(report["macs"], 400 * 32 * (4 + 32)); // each token goes to one expert
    }

    void underTorchrunTheFiguresAreOneRanks() {
        const QJsonObject report =
            forecast({"--", scriptPython(), "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1",
                      "--nproc-per-node", "2", script("forecast/ranks.py")});
        QCOMPARE(report["gpus"], 2);
        QCOMPARE(report["steps_per_epoch"], 640 / 2 / 16);
        QCOMPARE(report["macs"].toInteger(), 16 * mlpMacs);
        // The weights, their gradients, DDP's buckets, Adam's two averages and its temporary.
        QVERIFY(report["peak_allocated_bytes"].toDouble() > 6 * report["weight_bytes"].toDouble());
    }

    void nothingIsSavedAndNothingLivesOn() {
        const QDir folder(m_preferences.filePath("effects"));
        QVERIFY(folder.mkpath("checkpoint-1"));
        const QStringList real{"best.pt",   "buffered.pth", "checkpoint-1/model.safetensors", "model.safetensors",
                               "opened.pt", "renamed.ckpt", "checkpoint-1/config.json",       "results.csv"};
        for (const QString& name : real)
            writeFile(folder.filePath(name), "real");
        const Result result = cli({"forecast", "--", "sh", "-c", R"(cd "$0" && "$1" "$2"; touch after)", folder.path(),
                                   scriptPython(), script("forecast/side_effects.py")});
        VERIFY_SUCCEEDED(result);
        QVERIFY(result.out.isEmpty() && result.err.startsWith("Layerscope: Its first few steps run"));
        for (const QString& name : real)
            QCOMPARE(readFile(folder.filePath(name)), "real");
        QCOMPARE(folder.entryList(QDir::Files).join(' '),
                 "best.pt buffered.pth child model.safetensors opened.pt renamed.ckpt results.csv step tracker");
        QVERIFY(!folder.exists("checkpoint-2"));
        QCOMPARE(readFile(folder.filePath("tracker")), "disabled");
        QVERIFY(readFile(folder.filePath("step")).toInt() < 10);
        QVERIFY(!hasProcessArgument(readFile(folder.filePath("child")).toInt(), "600"));
    }

    void aPythonThatShutsTheSimulationOutIsEnded() {
        const QString file = m_preferences.filePath("real.py");
        writeFile(file, "import sys, time, torch\ntime.sleep(1)\nopen(sys.argv[0] + '.ran', 'w')\n");
        const Result result = cli({"forecast", "--", "sh", "-c", R"(PYTHONPATH=. "$0" "$1")", scriptPython(), file});
        QCOMPARE(result.status, 1);
        VERIFY_CONTAINS(result.err, "ended before it could train for real");
        QVERIFY(!QFile::exists(file + ".ran"));
    }

    void aScriptThatReachesNoStepIsToldHowFarItCame() {
        const QString file = m_preferences.filePath("early.py");
        writeFile(file, "import sys, time, torch\nweights = torch.zeros(1 << "
                        "20).cuda()\ntime.sleep(int(sys.argv[1]))\nopen('absent data')\n");
        const Result failed = cli({"forecast", "--", scriptPython(), file, "0"});
        QCOMPARE(failed.status, 1);
        VERIFY_CONTAINS(failed.err,
                        "It stopped at early.py:4. By then it had put 4.00 MiB on the GPU, and had called no model.");
        VERIFY_CONTAINS(cli({"forecast", "--timeout", "3", "--", scriptPython(), file, "100"}).err,
                        "was ended at early.py:3");
        QCOMPARE(cli({"forecast", "--batch", "4", "--", scriptPython(), file, "0"}).status, 2);
    }

    void aRecordingOnTheCpuIsForecastFromItsSampledStep() {
        const QString recording = m_preferences.filePath("cpu.lsrec");
        const QString measured = m_preferences.filePath("cpu.lsrun");
        const QString simulated = m_preferences.filePath("gpu.lsrun");
        const ScopedVariable noGpu("CUDA_VISIBLE_DEVICES", "");
        QCOMPARE(reportOf(QStringList{"record", "--recording", recording, "--save", measured} +
                          python("plain.py Encoder 16 short"))["task"],
                 "training");
        const QJsonObject truth = forecast(QStringList{"--save", simulated} + python("plain.py Encoder 16 short"));
        const QJsonObject onHost = forecast(python("plain.py Encoder 16 short host"));
        QVERIFY(!findingIn(onHost, "not on gpu").isEmpty());
        for (const QJsonObject& report : {forecast({recording}), forecast({measured}), onHost}) {
            QVERIFY(report["origin"] == "forecast" && report["macs"] == truth["macs"] &&
                    report["steps_per_epoch"] == 6);
            QVERIFY(errorOf(report["peak_allocated_bytes"], truth["peak_allocated_bytes"].toDouble()) < 0.07);
            QVERIFY(errorOf(report["latency_ms"], truth["latency_ms"].toDouble()) < 0.25);
        }
        QVERIFY(cli({"compare", measured, simulated, "--format", "json"}).json()["speedup"].toDouble() > 1);
    }

    void inferenceIsRecorded() {
        const QJsonObject clean = reportOf(QStringList{"record"} + python("inference.py"));
        QVERIFY(clean["task"] == "inference" && clean["total_steps"] == 40 && clean["leaks"].toArray().isEmpty());
        QCOMPARE(clean["macs"].toInteger(), 64 * mlpMacs);
        QVERIFY(clean["latency_p50_ms"].toDouble() >= 10 &&
                clean["latency_p99_ms"].toDouble() >= clean["latency_p50_ms"].toDouble());
        QVERIFY(findingIn(clean, "no_grad missing").isEmpty());

        const QJsonObject careless = reportOf(QStringList{"record"} + python("inference.py graphs leak"));
        QCOMPARE(findingIn(careless, "no_grad missing")["severity"], "problem");
        QCOMPARE(careless["leaks"][0]["line"], lineWith("inference.py", "# leaks"));

        const QJsonObject generated = reportOf(QStringList{"record"} + python("inference.py generate"));
        QVERIFY(generated["first_pass_ms"].toDouble() >= 100 &&
                generated["later_pass_ms"].toDouble() < generated["first_pass_ms"].toDouble());
    }

    void inferenceIsForecast() {
        const QJsonObject report = forecast(python("inference.py generate"));
        QVERIFY(report["task"] == "inference" &&
                report["later_pass_ms"].toDouble(1e9) < report["first_pass_ms"].toDouble());
        QCOMPARE(report["macs"].toInteger(), 128 * mlpMacs);
        QCOMPARE(forecast(python("inference.py leak"))["leak_bytes_per_step"], 64 * 1000 * 4);
    }

    void aCheckpointIsBuiltWithAConfigurationObject() {
        const QString checkpoint = m_preferences.filePath("ckpt.pt");
        VERIFY_SUCCEEDED(runProgram(python("configured.py").mid(1) << checkpoint));
        const QString saved = "n_layer=3, n_embd=8, bias=False, vocab_size=65";
        VERIFY_CONTAINS(cli({"profile", checkpoint, "--dry"}).err, saved);
        const QJsonObject report = reportOf({"profile", checkpoint, "--dry", "--input", "1x5:int64", "--model",
                                             script("forecast/configured.py") + ":Talker(Settings(" + saved + "))"});
        QCOMPARE(report["macs"], 3 * 5 * 8 * 8);
    }
};

QTEST_GUILESS_MAIN(TestScriptForecast)
#include "test_script_forecast.moc"
