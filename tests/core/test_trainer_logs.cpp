// The logs of Megatron, DeepSpeed, fairseq and ms-swift, and what surrounds a series: source, settings, closing rows.
// Each line has the form that the format string in its project's source gives.
#include "core/analysis/memory/growth.h"
#include "tests/support/logs.h"

using namespace layerscope;
using namespace layerscope::test;

namespace {

constexpr qint64 gib = 1024 * mib;

/// With a double quote for each backtick, since moc misreads raw strings with quotes in them.
QByteArray lines(const QByteArrayList& all) {
    return all.join('\n').append('\n').replace('`', '"');
}

QString firstSeries(const QByteArray& log, const LogOptions& options = {}, qsizetype chunk = 1 << 20) {
    return summary(log, options, chunk).section(" | ", 0, 0);
}

QString notesOf(const QByteArray& log, qsizetype chunk = 1 << 20) {
    QStringList texts;
    for (const Notice& note : parse(log, {}, chunk).notes)
        texts << QString::fromStdString(note.text);
    return texts.join('\n');
}

QByteArray megatron(int rank, int step, int peak) {
    return QString("[Rank %1] (after %2 iterations) memory (MB) | allocated: 2100.5 | max allocated: %3.0 | "
                   "reserved: 5400.0 | max reserved: 5500.0")
        .arg(rank)
        .arg(step)
        .arg(peak)
        .toUtf8();
}

QByteArray seeMemory(const QByteArray& peak) {
    return "[INFO] [utils.py:782:see_memory_usage] MA 1.0 GB         Max_MA " + peak +
           " GB         CA 9.25 GB         Max_CA 9 GB \n"
           "[INFO] [utils.py:789:see_memory_usage] CPU Virtual Memory:  used = 20.0 GB, percent = 8.0%";
}

QByteArray timer(const QByteArray& position, const QByteArray& peak) {
    return "[INFO] [timer.py:260:stop] " + position +
           "SamplesPerSec=74.6, MemAllocated=1.5GB, MaxMemAllocated=" + peak + "GB";
}

QByteArray card(int rank, int size) {
    return QString("2030-01-02 03:00:00 | INFO | fairseq.utils | rank   %1: capabilities =  8.0  ; total memory = "
                   "%2.000 GB ; name = A card    ")
        .arg(rank)
        .arg(size)
        .toUtf8();
}

QByteArray fairseq(int epoch, int free) {
    return QString(
               "2030-01-02 03:01:00 | INFO | train | epoch 00%1 | loss 8.5 | num_updates %1%2 | gb_free %3 | wall 60")
        .arg(epoch)
        .arg("00")
        .arg(free)
        .toUtf8();
}

QByteArray swift(int step, const char* memory) {
    return QString("{`loss`: 2.0, `epoch`: 0.%1, `global_step/max_steps`: `%1/9`, `memory(GiB)`: %2}")
        .arg(step)
        .arg(memory)
        .toUtf8();
}

} // namespace

class TestTrainerLogs : public QObject {
    Q_OBJECT

    static void add(const char* name, const QByteArrayList& log, const QString& expected) {
        QTest::newRow(name) << lines(log) << expected;
    }

    static void addFreeMemory() {
        const QString used = series("peak allocated/each step/epoch", 1, 20 * gib, 2, 30 * gib);
        add("fairseq", {card(0, 40), card(1, 80), card(10, 16), fairseq(1, 20), fairseq(2, 10)}, used);
        add("fairseq, the least free of an epoch",
            {card(0, 40), "INFO | train_inner | epoch 001:     50 / 100 loss=8.5, num_updates=50, gb_free=20, wall=30",
             fairseq(1, 25), fairseq(2, 10)},
            used);
        add("fairseq, resumed on another card", {card(0, 40), fairseq(1, 20), card(0, 80), fairseq(2, 50)}, used);
        add("fairseq's JSON",
            {card(0, 40), "INFO | train_inner | {`epoch`: 1, `update`: 0.5, `num_updates`: `50`, `gb_free`: `20`}",
             "INFO | train | {`epoch`: 1, `train_num_updates`: `100`, `train_gb_free`: `25`}",
             "INFO | train | {`epoch`: 2, `train_num_updates`: `200`, `train_gb_free`: `10`}"},
            used);
        add("fairseq's first epoch",
            {card(0, 40), "epoch 001:     50 / 900 loss=8.5, num_updates=50, gb_free=20, wall=30",
             "epoch 001:    100 / 900 loss=8.5, num_updates=100, gb_free=10, wall=60"},
            series("peak allocated/each step/step", 50, 20 * gib, 100, 30 * gib));
        add("metaseq",
            {"{`epoch`: 1, `cuda_gb_allocated`: `20`, `cuda_gb_free`: `60`}",
             "{`epoch`: 2, `cuda_gb_allocated`: `30`, `cuda_gb_free`: `50`}"},
            used);
        add("nvidia-smi's free memory",
            {"memory.free [MiB], memory.total [MiB]", "700 MiB, 1000 MiB", "600 MiB, 1000 MiB"},
            series("whole device//sample", 1, 300 * mib, 2, 400 * mib));
        const QString rest = series("unknown//step", 1, 4 * gib, 2, 5 * gib);
        add("a column of free memory",
            {"step,gpu_mem_free_gib,ram_total_mem_gib,gpu_mem_total_gib", "1,20,500,24", "2,19,500,24"}, rest);
        add("free memory in words",
            {"step 1 free memory: 20 GiB, total: 24 GiB", "step 2 free memory: 19 GiB, total: 24 GiB"}, rest);
        add("memory in use beside what is free", {"step,mem_free_gib,mem_gib", "1,20,3", "2,19,4"},
            series("unknown/unknown/step", 1, 3 * gib, 2, 4 * gib));
    }

private slots:
    void readsEachForm_data() {
        QTest::addColumn<QByteArray>("log");
        QTest::addColumn<QString>("expected");
        add("Megatron",
            {"  empty_unused_memory_level ....................... 0",
             " iteration       10/      60 | lm loss: 8.5E+00 |", megatron(0, 10, 5000), megatron(1, 10, 5120),
             " iteration       20/      60 | lm loss: 8.0E+00 |"},
            QString("peak allocated/never/step: 10=%1").arg(5120 * mib));
        add("Megatron, ranks on one line", {megatron(0, 1, 10) + megatron(1, 1, 30), megatron(0, 2, 40)},
            series("peak allocated/never/step", 1, 30 * mib, 2, 40 * mib));
        add("Megatron of 2019",
            {"after 100 iterations memory (MB) | allocated: 1.0 | max allocated: 2.5 | cached: 3.0 | max cached: 3.0"},
            QString("peak allocated/never/step: 100=%1").arg(5 * mib / 2));
        add("Megatron Bridge",
            {"[Rank 0] (after 1 iterations) memory (GB) | mem-allocated-gigabytes: 5.5 | mem-max-allocated-gigabytes: "
             "19.25 | mem-max-reserved-gigabytes: 21.0 | mem-allocated-count: 571"},
            "peak allocated/never/step: 1=19250000000");

        add("DeepSpeed",
            {"[Rank 0] step=10, skipped=0, lr=[0.001]", seeMemory("7.5"), "[Rank 0] step=20, skipped=0",
             seeMemory("8.0")},
            series("peak allocated/each line/step", 10, 15 * gib / 2, 20, 8 * gib));
        add("DeepSpeed's start-up", {"Stage 3 initialize beginning", seeMemory("2.0"), seeMemory("3.0")},
            series("peak allocated/each line/sample", 1, 2 * gib, 2, 3 * gib));
        add("ZeRO's start-up is one point",
            {seeMemory("1.0"), seeMemory("3.0"), "After initializing ZeRO optimizer", seeMemory("2.0"),
             seeMemory("4.0")},
            series("peak allocated/each line/sample", 1, 3 * gib, 2, 4 * gib));
        add("DeepSpeed, then a step", {seeMemory("2.0"), "after step 5", seeMemory("3.0")},
            series("peak allocated/each line/step", 0, 2 * gib, 5, 3 * gib));
        add("DeepSpeed by epoch",
            {"epoch 1 step 1", seeMemory("2.0"), "epoch 1 step 2", seeMemory("3.0"), "epoch 2 step 1",
             seeMemory("4.0")},
            series("peak allocated/each line/epoch", 1, 3 * gib, 2, 4 * gib));
        const QString timed = series("peak allocated/unknown/step", 10, 6 * gib, 20, 7 * gib);
        add("DeepSpeed's timer",
            {seeMemory("1.0"), seeMemory("2.0"), timer("epoch=0/micro_step=40/global_step=10, RunningAvg", "6.0"),
             timer("epoch=0/micro_step=80/global_step=20, RunningAvg", "7.0")},
            timed);
        add("DeepSpeed's timer of 2022", {timer("0/10, ", "6.0"), timer("0/20, ", "7.0")}, timed);
        add("DeepSpeed's pipeline",
            {"RANK=0 STAGE=0 STEP=10 MEMSTATS x current alloc=1.0GB (delta=0.0GB max=6.0GB) current cache=8.0GB "
             "(delta=0.0GB max=9.0GB)",
             "RANK=0 STAGE=0 STEP=20 MEMSTATS x current alloc=1.0GB (delta=0.0GB max=7.0GB) current cache=8.0GB "
             "(delta=0.0GB max=9.0GB)"},
            timed);
        add("DeepSpeed's memory_usage",
            {"step 10 | mem_allocated: 1.0 GB | max_mem_allocated: 6.0 GB | cache_allocated: 8.0 GB",
             "step 20 | mem_allocated: 1.0 GB | max_mem_allocated: 7.0 GB | cache_allocated: 8.0 GB"},
            timed);
        add("a series of its own after DeepSpeed's start-up",
            {seeMemory("1.0"), seeMemory("2.0"), seeMemory("3.0"), "step 10 max_allocated 6 GiB",
             "step 20 max_allocated 7 GiB"},
            timed);

        addFreeMemory();

        add("ms-swift",
            {swift(1, "11.25"), swift(2, "12.5"),
             "{`global_step`: 2, `log_history`: [{`memory(GiB)`: 11.25}], `memory`: 12.5}"},
            series("peak reserved/never/step", 1, 45 * gib / 4, 2, 25 * gib / 2));
        const QString plain = series("unknown/unknown/step", 1, 5 * mib, 2, 6 * mib);
        const QByteArray first = "{`step`: 1, `mem_mib`: 5}";
        const QByteArray second = "{`step`: 2, `mem_mib`: 6}";
        add("a closing row", {first, second, "{`step`: 2, `memory`: 7, `peak_memory_alloc`: 1}"}, plain);
        add("a closing row of each rank", {first, second, "{`step`: 2, `memory`: 7}", "{`step`: 2, `memory`: 8}"},
            plain);
        add("a closing row before a resumed run", {first, "{`global_step`: 1, `memory`: 7}", second}, plain);
        add("an opening row", {"{`global_step`: 0, `model_mem_mb`: 7}", first, second}, plain);
        add("a closing row of a CSV", {"step,mem_mib,global_step,memory", "1,5,,", "2,6,,", ",,2,7"}, plain);
    }
    void readsEachForm() {
        QFETCH(const QByteArray, log);
        QFETCH(const QString, expected);
        QCOMPARE(firstSeries(log), expected);
        QCOMPARE(firstSeries("\xEF\xBB\xBF" + QByteArray(log).replace("\n", "\r\n"), {}, 7), expected);
        QCOMPARE(firstSeries(log.chopped(1)), expected);
        QCOMPARE(firstSeries(QByteArray(log).replace(" ", "\u00a0")), expected);
    }

    void aReportHasItsOtherFiguresAndTakesTheUsersChoices() {
        const QByteArray log = lines({"step=1", seeMemory("2.0"), "step=2", seeMemory("3.0")});
        QCOMPARE(summary(log).section(" | ", 1),
                 series("current allocated//step", 1, gib, 2, gib) + " | " +
                     series("current reserved//step", 1, 37 * gib / 4, 2, 37 * gib / 4));
        QCOMPARE(summary(log, {.column = "max_ma"}), series("peak allocated/each line/step", 1, 2 * gib, 2, 3 * gib));
        QCOMPARE(summary(log, {"MA", "GB"}), series("current allocated//step", 1, 1'000'000'000, 2, 1'000'000'000));
        VERIFY_CONTAINS(notesOf(lines({megatron(0, 10, 5)})), "only at step 10");
        VERIFY_CONTAINS(notesOf(lines({seeMemory("2.0")})), "the training itself may take more");
    }

    void aCutReportNeverGivesAWrongValue() {
        for (const QByteArray& last : {megatron(0, 2, 5120), timer("0/2, ", "5.0")}) {
            for (qsizetype length = 1; length < last.size(); ++length) {
                const auto history =
                    parse(lines({last.startsWith("[Rank") ? megatron(0, 1, 5120) : timer("0/1, ", "5.0")}) +
                          last.left(length))
                        .history;
                for (const MemoryPoint& point : history.series.at(0).points)
                    QVERIFY2(point.bytes == 5 * gib, last.left(length).constData());
            }
        }
    }

    void freeMemoryGivesAnAmountOnlyWithTheCardsSize() {
        QByteArray log;
        for (int epoch = 1; epoch <= 6; ++epoch)
            log += fairseq(epoch, 22 - 2 * epoch) + '\n';
        MemoryHistory known = parse(lines({card(0, 40)}) + log).history;
        assessGrowth(known);
        QVERIFY(known.highestBytes() == 30 * gib && known.capacityBytes() == 40 * gib && known.device == "A card");
        QVERIFY(known.growth.value_or(Growth()).bytesPerX == 2.0 * gib);
        QVERIFY(parse(lines({card(0, 40)}) + log, {"gb_free", "GiB"}).history.highestBytes() == 30 * gib);

        MemoryHistory unknown = parse(log).history;
        assessGrowth(unknown);
        QVERIFY(!unknown.highestBytes() && !unknown.capacityBytes() && unknown.epochs.size() == 6);
        QVERIFY(!unknown.epochs.back().peakAllocatedBytes && unknown.series.at(1).points.back().bytes == 10 * gib);
        QVERIFY(unknown.growth.value_or(Growth()).bytesPerX == 2.0 * gib);
        VERIFY_CONTAINS(notesOf(log), "amount in use is unknown. At most 20.0 GiB was free, and at least 10.0 GiB");
        VERIFY_CONTAINS(summary(lines({"step,mem_free_mib,mem_total_mib", "1,900,`24,000`"})), "'24,000' on line 2");
        QVERIFY(!notesOf(lines({fairseq(1, 9), fairseq(2, 9)})).contains("CPU"));
    }

    void sourceAboveALogIsSkipped_data() {
        QTest::addColumn<QByteArray>("log");
        QTest::addColumn<QString>("expected");
        QTest::newRow("a last line") << lines({"step:1/6 train_time:90ms", "step:6/6 train_time:540ms",
                                               "peak memory allocated: 20480 MiB reserved: 24576 MiB"})
                                     << QString("peak allocated/unknown/step: 6=%1").arg(20480 * mib);
        const QString plain = series("unknown/unknown/step", 1, 5 * mib, 2, 6 * mib);
        QTest::newRow("words") << lines({"step 1 mem=5MiB", "step 2 mem=6MiB"}) << plain;
        QTest::newRow("indented") << lines({"  step=1 mem=5MiB", "  step=2 mem=6MiB"}) << plain;
        QTest::newRow("CSV") << lines({"step,mem_mib", "1,5", "2,6"}) << plain;
        QTest::newRow("JSON") << lines({"{`step`: 1, `mem_mib`: 5}", "{`step`: 2, `mem_mib`: 6}"}) << plain;
    }
    void sourceAboveALogIsSkipped() {
        QFETCH(const QByteArray, log);
        QFETCH(const QString, expected);
        const QByteArray python = lines(
            {"r```Trains a model.", "At step 9 it needs memory of 70 GiB.", "```", "import torch",
             "# step 7: peak memory allocated: 99999 MiB", "epoch = 3", "max_memory_mb = 4096", "step, mem = 0, 0",
             "row = {'step': 0, 'mem_mib': 9}", "def report(step, memory):", "    gpu_mem = 80  # GPU memory 80 GiB",
             "    log({`step`: 1, `mem_gib`: 1024})",
             "say(f`peak memory allocated: {torch.cuda.max_memory_allocated() // 1024 // 1024} MiB `",
             "    f`reserved: {torch.cuda.max_memory_reserved() // 1024 // 1024} MiB`, console=True)"});
        const QByteArray shell = lines({"#!/bin/bash", "#SBATCH --mem=64G", "export GPU_MEM=80", "EPOCH=3"});
        for (const QByteArray& source : {python, python.repeated(30), shell, python + "==========\n"})
            QCOMPARE(firstSeries(source + log), expected);
    }

    void quotesThatNeverEndHideNothing() {
        const QByteArray start = lines({"import torch", "    text = ```cut off"});
        QCOMPARE(summary(start + lines({"step 1 mem=1MiB", "step 2 mem=2MiB"})),
                 series("unknown/unknown/step", 1, mib, 2, 2 * mib));
        QByteArray log = start;
        for (int step = 1; step <= 20'000; ++step)
            log += "step " + QByteArray::number(step) + " mem=1MiB\n";
        QCOMPARE(parse(log).history.length(), 20'000U);
    }

    void linesThatOnlyResembleSourceAreRead() {
        for (const QString line : {"# step %1 mem=%1MiB", "Metrics(step=%1, mem=%1MiB)", "step = %1, mem = %1 MiB",
                                   "step %1 ....... mem %1 MiB", "step %1 torch.cuda.memory(): %1 MiB"})
            QCOMPARE(summary(lines({line.arg(1).toUtf8(), line.arg(2).toUtf8()})),
                     series("unknown/unknown/step", 1, mib, 2, 2 * mib));
    }

    void findsALossThatBecameNan() {
        const auto said = [](const QByteArrayList& log) {
            const QString notes = notesOf(lines(log));
            return notes == notesOf(lines(log), 5) ? notes.section("The loss became ", 1) : "it depends on the pieces";
        };
        QCOMPARE(said({"step 1 loss=2 mem=1MiB", "step 2 loss=nan mem=1MiB", "step 3 loss=nan mem=1MiB"}),
                 "NaN at step 2, on line 2.");
        QCOMPARE(said({"Epoch 1 Train Loss: inf mem 1MiB"}), "infinite in epoch 1, on line 1.");
        QCOMPARE(said({megatron(0, 1, 5), " iteration  7/ 9 | lm loss: NAN | loss scale: 1.0 |"}),
                 "NaN at step 7, on line 2.");
        QCOMPARE(said({"[{`step`: 1, `loss`: 2, `mem_mib`: 1}, {`step`: 2, `loss`: NaN, `mem_mib`: 1}]"}),
                 "NaN at step 2, on line 1.");
        QCOMPARE(said({"step,train/loss,mem_mib", "1,2,1", "2,nan,1", "3,nan,1"}), "NaN at step 2, on line 3.");

        QCOMPARE(said({"step 1 loss=inf mem=1MiB", "step 2 loss=2 mem=1MiB"}), "");
        QCOMPARE(said({"step 1 loss 2 val_loss nan, best loss: inf, loss info, mem 1MiB"}), "");
        QCOMPARE(said({megatron(0, 1, 5), " iteration 7/ 9 | lm loss: 2.0 | number of nan iterations: 0 |"}), "");
        QCOMPARE(said({"step,loss,val_loss,mem_mib", "1,2,nan,1", "2,2,nan,1", "2,nan,3,1"}), "");
        QCOMPARE(said({"epoch,mean_loss,mem_mib", "1,nan,1", "2,nan,1"}), ""); // its epochs say so
    }
};

QTEST_GUILESS_MAIN(TestTrainerLogs)
#include "test_trainer_logs.moc"
