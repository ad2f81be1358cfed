// Traces of torch.profiler, through the command line: one of a GPU whose figures are arithmetic, real ones of the CPU,
// and real ones of GPUs from LAYERSCOPE_REFERENCE_DIR.
#include "core/analysis/timeline/span_tallies.h"
#include "core/base/error.h"
#include "core/report/findings.h"
#include "core/report/kinds/layer_table.h"
#include "core/report/tables/columns.h"
#include "core/workspace/opening/open_anything.h"
#include "tests/support/command_line.h"
#include "tests/support/files.h"

#include <QJsonArray>
#include <QRandomGenerator>
#include <QTemporaryDir>

using namespace layerscope;
using namespace layerscope::test;

namespace {

QString recording(const QString& name) {
    return fixture("recordings/" + name);
}

QJsonObject shown(const QString& path, const QStringList& options = {}) {
    const Result result = cli(QStringList{"show", path, "--format", "json"} + options);
    if (result.status != 0)
        qWarning("%s", qPrintable(result.err));
    return result.json();
}

QJsonObject rowWith(const QJsonValue& rows, const QString& key, const QString& value) {
    for (const auto& row : rows.toArray()) {
        if (row[key].toString() == value)
            return row.toObject();
    }
    return {};
}

qint64 microseconds(const QJsonValue& milliseconds) {
    return std::llround(1000 * milliseconds.toDouble(-1));
}

QString noticeText(const QJsonObject& report, const QString& code) {
    return rowWith(report["notices"], "code", code)["text"].toString();
}

} // namespace

class TestTraces : public QObject {
    Q_OBJECT

    const QString m_gpu = recording("small/gpu.json");
    QTemporaryDir m_folder;

    QString written(const QString& name, const QByteArray& bytes) const {
        writeFile(m_folder.filePath(name), bytes);
        return m_folder.filePath(name);
    }

    /// With a datasheet: a T4 does 8.1 TFLOPS in float32.
    QString onT4() const { return written("t4.json", readFile(m_gpu).replace("Made-up card", "Tesla T4")); }

private slots:
    void chargesKernelsToTheLayersThatLaunchedThem() {
        const QJsonObject report = shown(m_gpu);
        QCOMPARE(report["kernels"].toInt(), 5);
        QCOMPARE(report["attributed_kernels"].toInt(), 4);
        QCOMPARE(microseconds(report["kernel_ms"]), 100 + 40 + 200 + 120 + 20);
        QCOMPARE(microseconds(report["kernel_busy_ms"]), 480 - 20); // two streams overlap
        QCOMPARE(report["time_kind"].toString(), "kernel time");
        QCOMPARE(report["peak_bytes"].toInt(), 5 << 20);
        const QJsonObject linear = rowWith(report["layers"], "path", "Net_0.Linear_0");
        QCOMPARE(microseconds(linear["time_ms"]), 100);
        QCOMPARE(microseconds(linear["backward_time_ms"]), 200);
        QCOMPARE(linear["macs"].toInt(), 8 * 16 * 32);
        QCOMPARE(linear["backward_macs"].toInt(), 32 * 8 * 16);
        QCOMPARE(microseconds(rowWith(report["layers"], "path", "(no operator)")["kernel_ms"]), 20);
        QCOMPARE(microseconds(rowWith(report["operators"], "type", "addmm")["kernel_ms"]), 100);
    }

    void saysWhereAStepGoes() {
        const QJsonObject shares = shown(m_gpu)["shares"].toObject();
        QCOMPARE(microseconds(shares["computing_ms"]), 100 + 40 + 200 + 20);
        QCOMPARE(microseconds(shares["communication_ms"]), 120 - 20);
        QCOMPARE(microseconds(shares["copies_ms"]), 40);
        QCOMPARE(microseconds(shares["idle_ms"]), 1000 - 500);
        VERIFY_CONTAINS(cli({"show", m_gpu}).out, "waiting for data (100 µs)");
    }

    void writesKernelsAsCsvInWhichTextStaysText() {
        const auto rows = records(cli({"show", m_gpu, "--by", "kernel", "--format", "csv"}).out);
        QCOMPARE(recordFor(rows, "'=relu<b>")["kernel_ms"], "0.040000");
        QCOMPARE(recordFor(rows, "replayed")["time_kind"], "kernel time");
    }

    void readsTheSameHoweverItIsSaved() {
        const QByteArray plain = readFile(m_gpu);
        const QJsonDocument document = QJsonDocument::fromJson(plain);
        const QJsonValue expected = shown(m_gpu)["layers"];
        QVERIFY(expected.isArray());
        for (const QByteArray& text :
             {"\xEF\xBB\xBF" + plain, QByteArray(plain).replace("\n", "\r\n"), document.toJson(QJsonDocument::Compact),
              QJsonDocument(document["traceEvents"].toArray()).toJson()})
            QCOMPARE(shown(written("saved.json", text))["layers"], expected);
    }

    void opensAFolderOfRanks() {
        const QJsonObject report = shown(recording("ranks"), {"--part", "1"});
        QCOMPARE(report["rank"].toInt(), 1);
        QCOMPARE(microseconds(report["kernel_ms"]), 480 + 50);
        QCOMPARE(microseconds(report["ranks"][0]["kernel_ms"]), 480);
        VERIFY_CONTAINS(cli({"show", recording("ranks"), "--part", "7"}).err, "no trace of rank '7'");
    }

    void opensACutOffTraceAsFarAsItGoes() {
        const QByteArray whole = readFile(m_gpu);
        const QJsonObject report = shown(written("cut.json", whole.left(whole.indexOf("ncclKernel"))));
        QCOMPARE(report["kernels"].toInt(), 3);
        QVERIFY(!noticeText(report, "cut off").isEmpty());
        const QByteArray packed = readFile(recording("ranks/worker0.pt.trace.json.gz"));
        QVERIFY(!noticeText(shown(written("cut.json.gz", packed.left(packed.size() - 60))), "cut off").isEmpty());
    }

    void namesOtherJson() {
        VERIFY_CONTAINS(cli({"show", written("a.json", "{\"cells\": [{\"cell_type\": \"code\"}]}")}).err,
                        "Jupyter notebook");
        VERIFY_CONTAINS(cli({"show", written("b.json", "{\n \"name\": \"thing\"\n}")}).err, "no traceEvents");
    }

    void survivesDamageAnywhere() {
        QRandomGenerator random(1);
        int opened = 0;
        for (const char* name : {"small/gpu.json", "small/fragmented.pickle"}) {
            for (int round = 0; round < 400; ++round) {
                QByteArray bytes = readFile(recording(name));
                bytes[random.bounded(bytes.size())] = "09-e\"{}[],\x80K"[random.bounded(12)];
                try {
                    opened += openAnything(written("damaged", bytes).toStdString()).run ? 1 : 0;
                } catch (const Error& error) {
                    VERIFY_CONTAINS(error.what(), "damaged");
                }
            }
        }
        QVERIFY(opened > 100);
    }

    void stopsWhenAsked() {
        QVERIFY_THROWS_EXCEPTION(Cancelled, openAnything(recording("cpu_training.json").toStdString(),
                                                         {.report = [](double) { throw Cancelled(); }}));
    }

    void savesWholeAndWithoutUnknownKeys() {
        const QString saved = m_folder.filePath("trace.lsrun");
        const QString first = m_folder.filePath("first.json");
        const QString second = m_folder.filePath("second.json");
        const QJsonObject report = shown(m_gpu, {"--save", saved, "--timeline", first});
        QCOMPARE(shown(saved, {"--timeline", second}), report);
        QCOMPARE(readFile(second), readFile(first));
        QVERIFY(!(readFile(saved) + readFile(first)).contains("a-secret-value"));
        QVERIFY(readJson(first)["traceEvents"].isArray());
        QCOMPARE(microseconds(rowWith(shown(first)["layers"], "path", "Net_0.Linear_0")["time_ms"]), 100);
    }

    void saysWhichOptionsAreMissing() {
        const QJsonObject report = shown(recording("cpu_bare.json"));
        for (const char* option :
             {"with_stack=True", "record_shapes=True", "profile_memory=True", "ProfilerActivity.CUDA"})
            VERIFY_CONTAINS(noticeText(report, "not recorded"), option);
        QVERIFY(report["macs"].isNull());
        QCOMPARE(report["steps"].toInt(), 2);
    }

    void matchesARealTraceToItsModel_data() {
        QTest::addColumn<QString>("trace");
        QTest::newRow("inference") << "cpu_inference.json";
        QTest::newRow("training") << "cpu_training.json";
    }
    void matchesARealTraceToItsModel() {
        QFETCH(QString, trace);
        const QJsonObject report = shown(recording(trace), {"--match", recording("model.pt2")});
        const QJsonObject expected = readJson(recording("model.expected.json"))["layer_macs"].toObject();
        QVERIFY(expected.size() > 20);
        for (const QString& path : expected.keys())
            QCOMPARE(path + QString::number(rowWith(report["layers"], "path", path)["macs"].toInteger(-1)),
                     path + QString::number(expected[path].toInteger()));
        QCOMPARE(rowWith(report["layers"], "path", "0")["backward_time_ms"].toDouble() > 0, trace.contains("training"));
    }

    void ofPeakSurvivesAMatch() {
        const QString model = recording("linear.pt2");
        const QJsonObject before = rowWith(shown(onT4())["layers"], "path", "Net_0.Linear_0");
        const QJsonObject report = shown(onT4(), {"--match", model});
        const double flopsPerSecond = (2 * 8 * 16 * 32 + 8 * 32) / 100e-6;
        const double expected = 100 * flopsPerSecond / report["peak_flops_per_second"].toDouble();
        QVERIFY(std::abs(before["peak_percent"].toDouble() - expected) < 1e-6);
        QVERIFY(std::abs(rowWith(report["layers"], "path", "0")["peak_percent"].toDouble() - expected) < 1e-6);
    }

    void ofPeakIsThatOfTheKernelsInARange() {
        const auto whole = openAnything(onT4().toStdString()).run;
        const auto rateIn = [&](Nanoseconds start, Nanoseconds end, const char* path) {
            const Run run = excerptOf(*whole, *whole->timeline, {1000 * start, 1000 * end});
            return run.layers[run.layerAt(path)].peakPercent.value_or(0) / 100 *
                   run.roof.value_or(Roof()).flopsPerSecond;
        };
        // The linear layer starts at 120 µs, and its kernel runs from 200 to 300. That of the ReLU ends at 340.
        constexpr double linear = 2 * 8 * 16 * 32 + 8 * 32;
        QCOMPARE(rateIn(0, 450, ""), (linear + 8 * 32) / 140e-6);
        QCOMPARE(rateIn(0, 300, ""), linear / 100e-6);
        QCOMPARE(rateIn(0, 210, "Net_0.Linear_0"), linear / 100e-6);
        QCOMPARE(rateIn(250, 320, ""), (linear / 2 + 8.0 * 32 / 2) / 70e-6);
        QCOMPARE(rateIn(500, 1000, "Net_0.Linear_0"), 0.0);
    }

    void aShareOfBothPassesSaysSo() {
        const auto run = openAnything(m_gpu.toStdString()).run;
        const Findings findings = findingsOf(*run);
        const auto layer = std::ranges::find(findings, "Net_0.Linear_0", &Finding::layer);
        QVERIFY(layer != findings.end());
        QVERIFY(layer->title.ends_with("takes 62.5% of the time.")); // 100 µs forward and 200 backward, of 480
        QCOMPARE(columnTitle(*run, column("time_percent")), "Share, both passes");
    }

    void onlyATraceOfLikeWorkHasASpeedup() {
        const QString cpu = m_folder.filePath("inference.lsrun");
        VERIFY_SUCCEEDED(cli({"profile", recording("model.pt2"), "--repeat", "1", "--save", cpu}));
        const auto against = [&](const QString& trace) {
            return cli({"compare", cpu, trace, "--format", "json"}).json();
        };
        QVERIFY(against(recording("cpu_inference.json"))["speedup"].toDouble() > 0);
        const QJsonObject trained = against(recording("cpu_training.json"));
        QVERIFY(trained["speedup"].isNull());
        QCOMPARE(trained["speedup_warning"], "training against inference");
        QCOMPARE(rowWith(trained["layers"], "path", "0")["speedup_warning"].toString().left(17), "forward pass only");
        const QString stepless =
            written("stepless.json", readFile(recording("cpu_bare.json")).replace("ProfilerStep", "Other"));
        QCOMPARE(against(stepless)["speedup_warning"], "a whole trace against one pass");
    }

    void refusesADoubtfulMatchWithTheReason() {
        const QJsonObject report = shown(m_gpu, {"--match", recording("model.pt2")});
        QVERIFY(report["matched_to"].isNull());
        VERIFY_CONTAINS(noticeText(report, "not matched"), "Linear_0");
    }

    void labelsKernelTimeBesideWallTime() {
        const QString cpu = m_folder.filePath("cpu.lsrun");
        const QString timeline = m_folder.filePath("own.json");
        const Result run = cli({"profile", recording("model.pt2"), "--repeat", "1", "--save", cpu, "--timeline",
                                timeline, "--format", "json"});
        VERIFY_SUCCEEDED(run);
        const QString text = cli({"compare", cpu, m_gpu}).out;
        VERIFY_CONTAINS(text, "(kernel time)");
        VERIFY_CONTAINS(text, "(wall time)");
        const QJsonObject matched = cli({"compare", cpu, recording("cpu_inference.json"), "--format", "json"}).json();
        QVERIFY(rowWith(matched["layers"], "path", "0")["speedup"].toDouble() > 0);
        // With one timed pass, the timeline has the very times of the table.
        const double drawn = rowWith(readJson(timeline)["traceEvents"], "name", "nn.Module: 0")["dur"].toDouble();
        QVERIFY(std::abs(drawn - 1000 * rowWith(run.json()["layers"], "path", "0")["time_ms"].toDouble()) < 0.01);
    }

    void meetsTheTotalsOfRealGpus() {
        const QString folder = qEnvironmentVariable("LAYERSCOPE_REFERENCE_DIR") + "/traces/";
        if (qEnvironmentVariableIsEmpty("LAYERSCOPE_REFERENCE_DIR"))
            QSKIP("LAYERSCOPE_REFERENCE_DIR is not set");
        const QJsonObject all = readJson(folder + "expected.json");
        QVERIFY(!all.isEmpty());
        for (const QString& name : all.keys()) {
            const QJsonObject report = shown(folder + name);
            QCOMPARE(report["kernels"], all[name]["kernels"]);
            QCOMPARE(report["steps"], all[name]["steps"]);
            QCOMPARE(report["attributed_kernels"], all[name]["kernels_in_an_operator"]);
            QCOMPARE(report["peak_bytes"], all[name]["max_total_allocated"]);
            QVERIFY(std::abs(1000 * report["kernel_ms"].toDouble() - all[name]["kernel_us"].toDouble()) < 0.001);
            QVERIFY(std::abs(1000 * report["kernel_busy_ms"].toDouble() - all[name]["kernel_busy_us"].toDouble()) <
                    0.06);
        }
    }
};

QTEST_GUILESS_MAIN(TestTraces)
#include "test_traces.moc"
