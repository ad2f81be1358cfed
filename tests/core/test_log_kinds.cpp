// Logs beyond the usual frameworks': in anybody's words, with any dates, without a header, and TensorBoard's.
#include "core/imports/logs/values/quantity.h"
#include "core/workspace/opening/open_anything.h"
#include "tests/support/logs.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QTemporaryDir>

using namespace layerscope;
using namespace layerscope::test;

namespace {

constexpr qint64 gib = 1024 * mib;
constexpr qint64 megabyte = 1'000'000;

QString notesOf(const Log& log) {
    QStringList texts;
    for (const Notice& note : log.notes)
        texts << QString::fromStdString(note.text);
    return texts.join('\n');
}

/// The seconds from the first time to the last, or the refusal.
QString spanOf(const QByteArrayList& times, const LogOptions& options = {}, const QByteArray& column = "timestamp") {
    QByteArray table = column + ";mem_bytes\n";
    for (const QByteArray& time : times)
        table += time + ";1\n";
    const QString read = summary(table, options);
    return read.startsWith("unknown") ? read.section(' ', -1).section('=', 0, 0) : read;
}

} // namespace

class TestLogKinds : public QObject {
    Q_OBJECT

private slots:
    void readsLinesInAnybodysWords_data() {
        QTest::addColumn<QByteArray>("line"); // with N for the epoch or step, which is also the amount
        QTest::addColumn<QString>("kind");
        QTest::addColumn<qint64>("unit");
        const auto add = [](const char* line, const char* kind, qint64 unit) {
            QTest::newRow(line) << QByteArray(line) << kind << unit;
        };
        add("2026-12-26 07:11:43,907 INFO Epoch N/12 loss=2.2546 peak_gpu_mem=NMB", "peak/unknown/epoch", megabyte);
        add("Epoch [N/10], lr: 0.1, memory: N GB", "unknown/unknown/epoch", 1000 * megabyte);
        add("Epoch N, loss 0.3, GPU memory N MiB", "unknown/unknown/epoch", mib);
        add("step N | time/step 0.3 | VRAM N/24 GiB | 45% util", "unknown/unknown/step", gib);
        add("iter=N max_memory_allocated(MiB): N", "peak allocated/unknown/step", mib);
        add("Epoch N: 100%|\u2588\u2588| 50/50 [00:10<00:00, 5.00it/s, loss=0.3, mem=NG]", "unknown/unknown/epoch",
            1000 * megabyte);
        add("global_step: N, using N GiB of GPU memory", "unknown/unknown/step", gib);
        add("== Epoch N ==\nloss: 0.5\nReserved: N MiB", "current reserved//epoch", mib);
        add("Epoch: [N] max mem: N GiB", "peak/unknown/epoch", gib);
        add("peak memory N MiB", "peak/unknown/sample", mib);
    }
    void readsLinesInAnybodysWords() {
        QFETCH(const QByteArray, line);
        QFETCH(const QString, kind);
        QFETCH(const qint64, unit);
        QByteArray log = "Settings: epochs=10, pin_memory=True, max_iter=500\nCard memory: 80 GiB\n";
        for (const char* number : {"1", "2"})
            log += QString(line).replace(QRegularExpression("(?<![A-Z])N"), number).toUtf8() + '\n';
        const QString expected = series(qPrintable(kind), 1, unit, 2, 2 * unit);
        QCOMPARE(summary(log), expected);
        QCOMPARE(summary("\xEF\xBB\xBF" + QByteArray(log).replace("\n", "\r\n"), {}, 7), expected);
        VERIFY_CONTAINS(notesOf(parse(log)), "is taken to be");
    }

    void showsWhatItTookAndCanBeCorrected() {
        const QByteArray log = "epoch 1 gpu_mem=6,814MB load=3\nepoch 2 gpu_mem=7,000MB load=4\n";
        VERIFY_CONTAINS(notesOf(parse(log)), "'gpu_mem', by epoch, as in 'gpu_mem=6,814MB' on line 1");
        QVERIFY(parse(log).history.columns == std::vector<std::string>({"gpu_mem", "load"}));
        QCOMPARE(summary(log, {.unit = "MiB"}), series("unknown/unknown/epoch", 1, 6814 * mib, 2, 7000 * mib));
        QCOMPARE(summary(log, {"load", "GiB"}), series("unknown/unknown/epoch", 1, 3 * gib, 2, 4 * gib));
        VERIFY_CONTAINS(summary("epoch 1 mem: 5\nepoch 2 mem: 6\n"), "asks: bytes");
        QCOMPARE(summary("epoch 1 loss 0.5 load 3\n"), "asks: loss,load");
        for (qsizetype cut = 1; cut < 16; ++cut) // within the last amount
            QVERIFY(!summary("epoch 1 mem=500MB\nepoch 2 mem=600MB\nepoch 3 mem=700MB\n"_qba.chopped(cut))
                         .contains(QRegularExpression("asks|=70?0?$|=70000000$|=7000000$")));
    }

    void aMarkerIsFoundWhereverItIs() {
        for (const std::string marker : {"m", "mem", "| mem-max-allocated-gigabytes: "}) {
            for (std::size_t before = 0; before < 50; ++before) {
                for (std::size_t after = 0; after < 50; ++after) {
                    const std::string text = std::string(before, '.') + marker + std::string(after, 'm');
                    QVERIFY(textAfter(text, marker) == std::string(after, 'm'));
                    QVERIFY(!textAfter(std::string_view(text).substr(0, before + marker.size() - 1), marker));
                }
            }
        }
    }

    void knowsTheUnitOfEachYolo() {
        const auto highest = [](const QByteArray& start, const QByteArray& row, const LogOptions& options = {}) {
            const Log log = parse(start + "\n" + row + "\n", options);
            return QString::number(log.history.highestBytes().value_or(0)) + (log.notes.empty() ? "" : ", guessed");
        };
        const QByteArray header = "Epoch GPU_mem box_loss cls_loss dfl_loss";
        QCOMPARE(highest("Epoch gpu_mem box obj cls", "1/3 2G 1"), "2000000000");
        QCOMPARE(highest("Epoch GPU_mem box_loss obj_loss", "1/3 2G 1"), "2000000000");
        QCOMPARE(highest(header, "0/3 2G 1"), "2000000000");
        // By the wheels of these versions.
        QCOMPARE(highest("Ultralytics YOLOv8.0.200 torch-2.1.0\n" + header, "1/3 2G 1"), "2000000000");
        QCOMPARE(highest("Ultralytics 8.3.75 torch-2.6.0\n" + header, "1/3 2G 1"), "2000000000");
        QCOMPARE(highest("Ultralytics 8.3.76 torch-2.6.0\n" + header, "1/3 2G 1"), "2147483648");
        QCOMPARE(highest(header, "1/3 2G 1"), "2147483648, guessed");
        QCOMPARE(highest("Epoch gpu_mem box", "1/3 2G 1", {.unit = "GiB"}), "2147483648");
        QCOMPARE(summary("Epoch: [1] max mem: 5\n", {.unit = "MB"}), "peak allocated/never/epoch: 1=5000000");
    }

    void readsDatesAsTheyAreWritten() {
        QCOMPARE(spanOf({"2026-03-10T10:00:00+01:00", "2026-03-10T10:00:00-00:30"}), "5400");
        QCOMPARE(spanOf({"Tue Mar 10 23:00:00 UTC 2026", "11 March 2026 1:00 AM"}), "7200");
        QCOMPARE(spanOf({"10-Mar-26", "Mar 11th, 2026"}), "86400");
        QCOMPARE(spanOf({"28.02.2026 12:00", "01.03.2026 12:00"}), "86400");
        QCOMPARE(spanOf({"12/03/2026", "13/03/2026"}), "86400");
        QCOMPARE(spanOf({"3/12/26 11:00 PM", "3/13/26 12:30 AM"}), "5400");
        QCOMPARE(spanOf({"1/2/2026 10:00", "1/2/2026 10:01"}), "60");
        QCOMPARE(spanOf({"23:59:00", "00:01:00"}), "120");
        QCOMPARE(spanOf({"46091,4166666667", "46092,4166666667"}), "86400");
        QCOMPARE(spanOf({"46091", "46092"}, {}, "date"), "86400");
        QCOMPARE(spanOf({"46091", "46092"}, {}, "time"), "46092");
        QCOMPARE(spanOf({"2026-03-10;23:00", "2026-03-12;01:00"}, {}, "Date;Time"), "93600");
        VERIFY_CONTAINS(spanOf({"noon", "later"}), "column 'timestamp', 'noon' on line 2 is no date");

        const QByteArrayList open{"01/02/2026", "02/02/2026"};
        QCOMPARE(spanOf(open), "asks: day-first,month-first");
        QCOMPARE(spanOf(open, {.dates = DateOrder::DayFirst}), "86400");
        QCOMPARE(spanOf(open, {.dates = DateOrder::MonthFirst}), QString::number(31 * 86400.0));
    }

    void readsATableWithNoHeader() {
        const Log cards = parse("0, A100, 100 MiB, 900 MiB\n1, T4, 5 MiB, 400 MiB\n0, A100, 200 MiB, 900 MiB\n");
        QVERIFY(cards.history.highestBytes() == 200 * mib && cards.history.capacityBytes() == 900 * mib);
        QVERIFY(cards.history.series.at(1).capacityBytes == 400 * mib);
        QCOMPARE(summary("1 MiB, 9 MiB\n2 MiB, 8 MiB\n3 MiB, 7 MiB\n"), "asks: column 1 [MiB],column 2 [MiB]");
        QCOMPARE(summary("97, 7000\n98, 7010\n"), "asks: column 1,column 2");
        QCOMPARE(summary("97, 7000\n98, 7010\n", {"column 2", "MiB"}),
                 series("unknown/unknown/sample", 1, 7000 * mib, 2, 7010 * mib));
    }

    void readsATrainersStateOnOneLineOrMany() {
        const QJsonArray history{QJsonObject{{"epoch", 0.5}, {"step", 5}, {"memory(GiB)", 2}},
                                 QJsonObject{{"epoch", 1.0}, {"step", 10}, {"eval_loss", 0.3}},
                                 QJsonObject{{"epoch", 1.5}, {"step", 15}, {"memory(GiB)", 3}}};
        const QJsonDocument state(QJsonObject{{"global_step", 15}, {"log_history", history}});
        for (const auto format : {QJsonDocument::Indented, QJsonDocument::Compact})
            QCOMPARE(summary(state.toJson(format)), series("unknown/unknown/step", 5, 2 * gib, 15, 3 * gib));
    }

    void readsTensorBoardsEvents() {
        const QByteArray events = readFile(testData("logs/memory.tfevents")); // 1000 + 10 MiB a step, 20 steps an epoch
        const QString expected =
            QString("peak allocated/unknown/epoch: 0=%1 1=%2 2=%3").arg(1100 * mib).arg(1300 * mib).arg(1500 * mib);
        QCOMPARE(summary(events), expected);
        QCOMPARE(summary(events, {}, 101), expected);
        VERIFY_CONTAINS(summary(events, {"usage", "KiB"}), "2=7168");
        QCOMPARE(summary(readFile(testData("logs/no_memory.tfevents"))), "asks: loss,usage");
        VERIFY_CONTAINS(summary(events.left(88) + events.mid(90)), "fails its checksum");

        const QTemporaryDir folder;
        writeFile(folder.filePath("events.out.tfevents.1"), events);
        QVERIFY(openAnything(folder.path().toStdString()).run->peakBytes() == 1500 * mib);
    }

    void theLastEpochHasItsTimeWithoutANewlineUnlessItIsCut() {
        for (const QByteArray log :
             {"Train: [0/4][20/30]\teta 0:00:10\tmem 5320MB\nEPOCH 0 training takes 0:01:30",
              "Epoch: [0]  [20/30]  eta: 0:00:10  max mem: 5320\nEpoch: [0] Total time: 0:01:30"}) {
            QVERIFY(parse(log).history.epochs.at(0).seconds == 90);
            for (const int missing : {1, 2, 3, 4}) {
                const auto epochs = parse(log.chopped(missing)).history.epochs;
                QVERIFY(epochs.empty() || !epochs[0].seconds);
            }
        }
    }

    void theReportedLogsAreRight_data() {
        QTest::addColumn<std::size_t>("points");
        QTest::addColumn<XUnit>("axis");
        QTest::addColumn<double>("highest");
        const auto add = [](const char* file, std::size_t points, XUnit axis, double highest) {
            QTest::newRow(file) << points << axis << highest;
        };
        add("yolov5_1e9.log", 4, XUnit::Epoch, 10.3e9);
        add("yolov8_0_1e9.log", 4, XUnit::Epoch, 15.4e9);
        add("swin.log", 4, XUnit::Epoch, 5320.0 * mib);
        add("torchtitan.log", 12, XUnit::Step, 33.0 * gib);
        add("torchtune.txt", 12, XUnit::Step, 15.5 * gib);
        add("free_form.log", 12, XUnit::Epoch, 806e6);
        add("trainer_state_with_memory.json", 4, XUnit::Step, 11.4 * gib);
        add("smi_noheader.csv", 12, XUnit::Second, 7110.0 * mib);
        add("mmengine_scalars.json", 4, XUnit::Epoch, 3012.0 * mib);
        add("mmcv_iter_based.log.json", 12, XUnit::Step, 4012.0 * mib);
        add("lightning_device_stats.csv", 4, XUnit::Epoch, 1200.0 * mib);
        add("date_serial.csv", 8, XUnit::Second, 4700.0 * mib);
        add("date_day_first.csv", 8, XUnit::Second, 4700.0 * mib);
    }
    void theReportedLogsAreRight() {
        if (qEnvironmentVariableIsEmpty("LAYERSCOPE_REFERENCE_DIR"))
            QSKIP("LAYERSCOPE_REFERENCE_DIR is not set");
        QFETCH(const double, highest);
        const QString name = QTest::currentDataTag();
        const MemoryHistory history =
            parse(readFile(qEnvironmentVariable("LAYERSCOPE_REFERENCE_DIR") + "/faults/logs/" + name)).history;
        QTEST(history.length(), "points");
        QTEST(history.series.at(0).xUnit, "axis");
        QVERIFY(history.highestBytes() == std::llround(highest));
        QVERIFY(!name.startsWith("date") || history.series[0].points.back().x == 7 * 86400);
    }

    void aRefusalNamesTheRealCause() {
        const QTemporaryDir folder;
        const auto refusal = [&](const QString& name, const QByteArray& text) {
            writeFile(folder.filePath(name), text);
            try {
                openAnything(folder.filePath(name).toStdString());
                return QString("it opened");
            } catch (const Error& error) {
                return QString(error.what());
            }
        };
        for (const QString& said :
             {refusal("config.json", "{\n  \"mem_len\": 512\n}\n"), refusal("args.yaml", "epochs: 3\n")})
            QVERIFY2(said.contains("weights") && !said.contains("nvidia-smi"), qPrintable(said));
        VERIFY_CONTAINS(refusal("train.log", "CUDA out of memory\n"), "speaks of memory, first on line 1");
        VERIFY_CONTAINS(refusal("train.log", "Dear diary\n"), "timestamp,index,memory.used");
    }
};

QTEST_GUILESS_MAIN(TestLogKinds)
#include "test_log_kinds.moc"
