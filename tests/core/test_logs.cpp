// Training logs: every format, in its real unit, and as people save them.
#include "core/imports/logs/log_parser.h"
#include "core/imports/logs/log_reader.h"
#include "tests/support/logs.h"

#include <QStringEncoder>
#include <QTemporaryDir>
#include <QTest>

#include <rapidcheck.h>

using namespace layerscope;
using namespace layerscope::test;

namespace {

const QByteArray torchDrug =
    "12:00:00   Epoch 0 begin\n12:00:01   mean squared error: 9\n12:01:12   Epoch 0 end\n"
    "12:01:12   duration: 1.20 mins\n12:01:12   speed: 3.10 batch / sec\n12:01:12   ETA: 2.00 hours\n"
    "12:01:12   max GPU memory: 812.4 MiB\n12:01:12   average größe [x]: 0.3\n"
    "12:01:12   Epoch 1 begin\n12:02:00   Epoch 1 end\n12:02:00   duration: 48.00 secs\n"
    "12:02:00   max GPU memory: 800.0 MiB\n12:02:00   Evaluate on valid\n12:02:01   average precision: 0.9\n";

QByteArray mmEngine(int epoch, int memory) {
    return QString(
               "12/25 10:00:00 - mmengine - INFO - Epoch(train)  [%1][ 50/900]  lr: 1.0e-02  memory: %2  loss: 0.7\n")
        .arg(epoch)
        .arg(memory)
        .toUtf8();
}

} // namespace

class TestLogs : public QObject {
    Q_OBJECT

private slots:
    void readsEveryFormatHoweverItIsSaved_data() {
        QTest::addColumn<QByteArray>("log");
        QTest::addColumn<QString>("expected");
        QTest::addColumn<bool>("takesPrefixes");
        const auto add = [](const char* name, const QByteArray& log, const QString& expected, bool prefixes = true) {
            QTest::newRow(name) << log << expected << prefixes;
        };
        add("TorchDrug", torchDrug, series("peak allocated/each epoch/epoch", 0, 812'400'000, 1, 800'000'000));
        add("Ultralytics",
            "train: Scanning 12/12 4G\n      Epoch    GPU_mem   box_loss\n\r\x1b[K      3/100      4.25G      1.2: 10% "
            "1/10"
            "\r\x1b[K      3/100       4.5G      1.1: 100% 10/10\n   Class   Images\n      4/100         2G      1.0\n",
            series("current reserved//epoch", 3, 4608 * mib, 4, 2048 * mib));
        add("MMEngine",
            mmEngine(3, 6814) + mmEngine(3, 6000) + "Epoch(val) [3][5/9]  memory: 9999  \n" + mmEngine(4, 7000),
            series("peak allocated/each line/epoch", 3, 6814 * mib, 4, 7000 * mib));
        add("MMEngine by step",
            "Iter(train) [  50/9000]  lr: 0.1  memory: 10  loss: 1\nIter(train) [ 100/9000]  lr: 0.1  memory: 11  "
            "loss: 1\n",
            series("peak allocated/each line/step", 50, 10 * mib, 100, 11 * mib));
        add("MMCV",
            "mmdet - INFO - Epoch [3][50/900]\tlr: 2e-03, memory: 6814, loss: 1\nEpoch [4][50/900]\tlr: 2e-03, memory: "
            "6815, loss: 1\n",
            series("peak allocated/never/epoch", 3, 6814 * mib, 4, 6815 * mib));
        add("detectron2",
            "max_iter: 90000\n[12/25 d2.utils.events]:  eta: 1:00:00  iter: 19  total_loss: 2  max_mem: 2670M\n iter: "
            "39  lr: 0.1  max_mem: 2700M\n",
            series("peak allocated/never/step", 19, 2670 * mib, 39, 2700 * mib));
        add("torchvision",
            "Epoch: [3]  [ 50/900]  eta: 0:01:00  max mem: 6814\nTest:  [0/9]  max mem: 6900\nEpoch: [4]  [  0/900]  "
            "max mem: 6900\n",
            series("peak allocated/never/epoch", 3, 6814 * mib, 4, 6900 * mib));
        add("JSON Lines",
            "{\"epoch\": 1, \"loss\": NaN, \"tags\": [\"a]\", {\"b\": 1}], \"gpu\": {\"max_memory_allocated_bytes\": "
            "1.5e3}}"
            "\n"
            "{\"note\": \"eval\"}"
            "\n"
            "{\"gpu\": {\"max_memory_allocated_bytes\": 900}, \"epoch\": 2}"
            "\n",
            series("peak allocated/unknown/epoch", 1, 1500, 2, 900));

        const QByteArray hook = "DeviceStatsMonitor.on_train_batch_end/";
        add("Lightning",
            hook + "active_bytes.all.peak," + hook + "reserved_bytes.all.peak," + hook +
                "allocated_bytes.all.peak,"
                "DeviceStatsMonitor.on_train_batch_start/"
                "allocated_bytes.all.peak,epoch,step\n,,,5,,49\n1,2048.0,1024.0,,,49\n,,,,0,49\n1,4096.0,1100.0,,,99\n",
            series("peak allocated/never/step", 49, 1024, 99, 1100) + " | " +
                series("peak reserved/never/step", 49, 2048, 99, 4096),
            false);
        add("nvidia-smi",
            "timestamp, index, memory.used [MiB], memory.total [MiB]\n2026/12/31 23:59:58.500, 0, 7462 MiB, 8192 MiB\n"
            "2026/12/31 23:59:58.500, 1, 1 MiB, 8192 MiB\n2027/01/01 00:00:03.500, 0, 7000 MiB, 8192 MiB\n2027/01/01 "
            "00:00:03.500, 1, 2 MiB, 8192 MiB\n",
            series("whole device//second", 0, 7462 * mib, 5, 7000 * mib) + " | " +
                series("whole device//second", 0, mib, 5, 2 * mib),
            false);
        add("nvidia-smi, bare", "memory.used [MiB]\n7462\n[N/A]\n7000\n",
            series("whole device//sample", 1, 7462 * mib, 2, 7000 * mib), false);
        const QByteArray run = "\"my run, 2 - system/gpu.0.memoryAllocatedBytes";
        add("W&B",
            "\"Relative Time (Process)\"," + run + "\"," + run + "__MIN\"," + run +
                "__MAX\"\n\"30.5\",\"100\",\"1\",\"999\"\n\"60\",\"200\",\"1\",\"999\"\n",
            series("whole device//second", 30.5, 100, 60, 200), false);
        add("any CSV",
            "A title\n\nEpoch,Loss,CPU mem (MiB),GPU mem (MiB),GPU mem util "
            "(%)\n1,0.5,9,2.5,50\n2,0.4,9,3,60\nTotal,,18,5.5,\n",
            series("unknown/unknown/epoch", 1, 5 * mib / 2, 2, 3 * mib), false);
        add("semicolons and decimal commas", "sep=;\nstep;loss;vram_gib\n1;0,25;1,500\n2;0,2;2\n",
            "error: In its column 'vram_gib', '1,500' on line 3 may have decimals or a thousands separator. Save the "
            "table with plain numbers.",
            false);
        add("decimal commas that tell", "step;vram_gib\n1;1,500\n2;2,25\n",
            series("unknown/unknown/step", 1, 1536 * mib, 2, 2304 * mib), false);
        add("grouped digits", "epoch\tmemory_bytes\n1\t1.234.567\n2\t1 234,0\n",
            series("unknown/unknown/epoch", 1, 1'234'567, 2, 1234), false);
        add("minutes", "elapsed_min,mem_bytes\n1,5\n2.5,6\n", series("unknown/unknown/second", 60, 5, 150, 6), false);
        add("units in the values", "epoch,memory\n1,2 GiB\n2,512MiB\n",
            series("unknown/unknown/epoch", 1, 2048 * mib, 2, 512 * mib), false);
    }
    void readsEveryFormatHoweverItIsSaved() {
        QFETCH(const QByteArray, log);
        QFETCH(const QString, expected);
        QFETCH(const bool, takesPrefixes);
        QCOMPARE(summary(log), expected);
        const QByteArray crlf = QByteArray(log).replace("\n", "\r\n");
        QCOMPARE(summary("\xEF\xBB\xBF" + crlf), expected);
        QCOMPARE(summary(log, {}, 7), expected);
        for (const auto encoding : {QStringEncoder::Utf16LE, QStringEncoder::Utf16BE}) {
            QCOMPARE(summary(QStringEncoder(encoding, QStringEncoder::Flag::WriteBom)(QString::fromUtf8(crlf)), {}, 33),
                     expected);
            VERIFY_CONTAINS(summary(QStringEncoder(encoding)(QString::fromUtf8(log))), "without a byte order mark");
        }
        QCOMPARE(summary(QByteArray(log).replace("\n", "\x1b[0m\n\x1b[1;32m")), expected);
        if (takesPrefixes) {
            const QByteArray prefix = "2026-12-25T10:00:00Z [rank0]: 0: ";
            QCOMPARE(summary(prefix + QByteArray(log).replace("\n", "\n" + prefix) + "\n"), expected);
        }
    }

    void torchDrugsFiguresComeAlong() {
        const auto epochs = parse(torchDrug).history.epochs;
        QCOMPARE(epochs.size(), 2U);
        QVERIFY(epochs[0].seconds == 72 && epochs[0].batchesPerSecond == 3.1 && epochs[1].seconds == 48);
        QVERIFY(epochs[0].peakAllocatedBytes == 812'400'000 && !epochs[0].peakReservedBytes);
        QVERIFY(epochs[0].averages == decltype(Epoch::averages)({{"größe [x]", 0.3}}));
        QVERIFY(epochs[1].averages.empty());

        const Log onCpu = parse("Epoch 0 end\nduration: 2.00 hours\n");
        QVERIFY(onCpu.history.epochs.at(0).seconds == 7200 && !onCpu.history.epochs[0].peakAllocatedBytes);
        VERIFY_CONTAINS(QString::fromStdString(onCpu.notes.at(0).text), "no GPU memory");
    }

    void eachGpuHasItsOwnCapacity() {
        const auto all =
            parse("index, memory.used [MiB], memory.total [MiB]\n0, 1, 40960\n1, 2, 15360\n").history.series;
        QVERIFY(all.at(0).capacityBytes == 40960 * mib && all.at(1).capacityBytes == 15360 * mib);
    }

    void onlyTruePeaksFillAnEpochsPeaks() {
        const Epoch epoch = parse("Epoch GPU_mem loss\n 1/2 4G 1\n").history.epochs.at(0);
        QVERIFY(epoch.number == 1 && !epoch.peakAllocatedBytes && !epoch.peakReservedBytes);
    }

    void aResumedRunKeepsTheLargestAtEachEpoch() {
        QCOMPARE(summary(mmEngine(1, 5) + mmEngine(2, 9) + "resumed\n" + mmEngine(1, 7) + mmEngine(2, 6)),
                 series("peak allocated/each line/epoch", 1, 7 * mib, 2, 9 * mib));
        QCOMPARE(summary("epoch,mem_bytes\n1,10\nloss,mem_bytes,epoch\n0.5,20,2\n"),
                 series("unknown/unknown/epoch", 1, 10, 2, 20));
    }

    void aCutLastLineNeverGivesAWrongValue() {
        for (const QByteArray& log :
             {mmEngine(1, 6814) + mmEngine(2, 6814), QByteArray("Epoch: [1] max mem: 6814\nEpoch: [2] max mem: 6814\n"),
              QByteArray("epoch,mem_mib\n1,6814\n2,6814\n"), QByteArray("mem_mib,epoch\n6814,11\n6814,12\n"),
              QByteArray("{\"step\": 1, \"mem_mib\": 6814}\n{\"step\": 2, \"mem_mib\": 6814}\n")}) {
            const auto whole = parse(log).history.series.at(0).points;
            for (qsizetype length = log.lastIndexOf('\n', -2) + 1; length < log.size(); ++length) {
                const auto points = parse(log.left(length)).history.series.at(0).points;
                for (std::size_t i = 0; i < points.size(); ++i)
                    QVERIFY2(points[i].x == whole.at(i).x && points[i].bytes == 6814 * mib,
                             log.left(length).constData());
            }
            QCOMPARE(parse(log.chopped(1)).history.series.at(0).points.size(), 2U); // it lacks only its line feed
        }
    }

    void aWholeFileNeedsNoLastLineFeed() {
        QCOMPARE(summary("epoch,mem_kib\n1,1900.25\n2,2000"),
                 series("unknown/unknown/epoch", 1, 1'945'856, 2, 2'048'000));
        QCOMPARE(summary("epoch,mem_kib\n1,4.25\n2,4."), "unknown/unknown/epoch: 1=4352");
        QCOMPARE(summary("[{'step': 1, 'mem_bytes': 5}, {'step': 2, 'mem_bytes': 6,}]"),
                 series("unknown/unknown/step", 1, 5, 2, 6));
    }

    void asksWhatItCannotKnow() {
        const QByteArray log = "epoch,mem_a,mem_b\n1,1,2\n2,3,4\n";
        QCOMPARE(summary(log), "asks: mem_a,mem_b");
        VERIFY_CONTAINS(summary(log, {.column = "mem_b"}), "asks: bytes,KiB,MiB");
        QCOMPARE(summary(log, {"MEM_B", "MB"}), series("unknown/unknown/epoch", 1, 2'000'000, 2, 4'000'000));
        VERIFY_CONTAINS(summary("epoch,memory\n1,4.2G\n"), "asks: bytes");
        QCOMPARE(summary("epoch,usage\n1,2\n"), "asks: epoch,usage");
        VERIFY_CONTAINS(summary(log, {.column = "nope"}), "Its columns are: epoch, mem_a, mem_b");
        VERIFY_CONTAINS(summary("step,mem_mib\n1,\"6,814\"\n"), "'6,814' on line 2");
        VERIFY_CONTAINS(QString::fromStdString(parse("step,mem_mb\n1,5\n").notes.at(0).text), "powers of 1000");
    }

    void saysWhenThereIsNoMemoryAndHowToGetIt() {
        VERIFY_CONTAINS(
            summary("{\n  \"epoch\": 3.0,\n  \"log_history\": [\n    {\n      \"step\": 5\n    }\n  ]\n}\n"),
            "trainer_state.json, which holds no memory series. To get one");
        VERIFY_CONTAINS(summary("epoch,time,train/box_loss,metrics/mAP50(B)\n1,5,1.2,0.3\n"),
                        "results.csv, which holds no memory series");
        VERIFY_CONTAINS(summary("Step,run - system/gpu.0.memoryAllocated\n1,45.2\n"), "percentage");
        VERIFY_CONTAINS(summary("round,mem_mib\n1,45\n"), "Name one 'epoch'");
        VERIFY_CONTAINS(summary("Dear diary\n"), "record the script");
    }

    void aLongLogIsThinnedAndKeepsItsPeaks() {
        QByteArray log = "step,mem_bytes\n";
        for (int step = 0; step < 400'000; ++step)
            log += QByteArray::number(step) + ',' + QByteArray::number(step == 123'457 ? 9'000'000 : step) + '\n';
        const Log read = parse(log);
        const auto& points = read.history.series.at(0).points;
        QVERIFY(points.size() <= 2 * SeriesBuilder::mostPoints && points.size() >= SeriesBuilder::mostPoints / 2);
        QVERIFY(read.history.highestBytes() == 9'000'000);
        QVERIFY(std::all_of(points.begin(), points.end(),
                            [](auto& point) { return point.x == point.bytes || point.x == 123'457; }));
        VERIFY_CONTAINS(QString::fromStdString(read.notes.at(0).text), "highest of a few neighbours");
    }

    void readsQuotedFieldsAsRfc4180Says() {
        const QString expected = series("unknown/unknown/epoch", 1, 10 * mib, 2, 20 * mib);
        const QByteArray noted =
            "note,epoch,mem_mib\n\"two lines,\n7,7777\n\"\"quoted\"\"\",1,10\n\"\n# no comment\",2,20\n";
        QCOMPARE(summary(noted), expected);
        QCOMPARE(summary(noted, {}, 3), expected);
        QCOMPARE(summary("epoch,\"GPU memory\n(MiB)\"\n1,10\n2,20\n"), expected);
        const QByteArray named = "epoch,\"the \"\"big\"\" one\"\n1,10\n2,20\n";
        QCOMPARE(parse(named, {"the \"big\" one", "MiB"}).history.series.at(0).name, "the \"big\" one");
        VERIFY_CONTAINS(summary("note,epoch,mem_mib\na,1,10\n\"open,2,20\nb,3,30\n"), "opens on line 3");
        // The end of the file may be in the middle of a field that is still being written.
        QCOMPARE(summary("epoch,mem_mib,note\n1,10,a\n2,20,b\n3,30,\"cut"), expected);
    }

    void followsAFileThatGrowsOrIsReplaced() {
        const QTemporaryDir folder;
        const QString path = folder.filePath("train.log");
        const QByteArray log = mmEngine(1, 1000) + mmEngine(2, 2000);
        LogReader reader(path.toStdString(), {});
        const auto after = [&](const QByteArray& bytes) {
            writeFile(path, bytes);
            return reader.update() != LogReader::Change::None ? reader.log().history.highestBytes().value_or(0) / mib
                                                              : -1;
        };
        QCOMPARE(after(log.left(log.lastIndexOf("2000") + 2)), 1000);
        QCOMPARE(after(log), 2000);
        QCOMPARE(after(log), -1);
        QCOMPARE(after(mmEngine(1, 100) + mmEngine(2, 200) + mmEngine(3, 300)), 300);
    }

    void readsWhatCopiesOfTheMeterWrite() {
        const Log gpu = parse(readFile(testData("logs/meter_mock_gpu.csv")));
        QCOMPARE(summary(readFile(testData("logs/meter_mock_gpu.csv"))),
                 series("peak allocated/each epoch/epoch", 0, 900, 1, 800) + " | " +
                     series("peak reserved/each epoch/epoch", 0, 2000, 1, 2000) + " | " +
                     series("current allocated//epoch", 0, 300, 1, 300));
        QVERIFY(gpu.history.capacityBytes() == 8000 && gpu.history.device == "A mock card");

        const MemoryHistory cpu = parse(readFile(testData("logs/meter_cpu.csv"))).history;
        QCOMPARE(cpu.device, "cpu");
        QCOMPARE(cpu.epochs.size(), 3U);
        QVERIFY(cpu.epochs[0].meanLoss == 0.5 && cpu.epochs[0].seconds > 0 && !cpu.epochs[0].peakAllocatedBytes);
        const MemorySeries& first = cpu.series.at(0);
        QVERIFY(first.measures == Measures::PeakProcess && first.points.at(2).bytes == 1024806912);
    }

    void anyChangedLogIsReadOrRefused() {
        const QByteArrayList sound{
            torchDrug, mmEngine(1, 5), "timestamp, memory.used [MiB]\n2026/01/02 10:00:00, 1 MiB\n",
            // NOLINTNEXTLINE(modernize-raw-string-literal): moc misreads raw strings with quotes in them
            "step;mem_gib\n1;1.234,5\n", "{\"epoch\": 1, \"a\": {\"mem_mb\": [1], \"vram_gb\": 2}}"};
        QVERIFY(rc::check([&] {
            QByteArray log = sound[*rc::gen::resize(100, rc::gen::inRange<int>(0, 5))];
            for (int changes = *rc::gen::inRange(1, 6); changes > 0; --changes)
                log.insert(*rc::gen::resize(100, rc::gen::inRange<qsizetype>(0, log.size())),
                           *rc::gen::elementOf(std::string("\n\r\x1b\"{}[,.;:-e9 ")));
            return !summary(log).contains("=-");
        }));
    }
};

QTEST_GUILESS_MAIN(TestLogs)
#include "test_logs.moc"
