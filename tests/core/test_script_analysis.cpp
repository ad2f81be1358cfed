// Steps, epochs, leaks and growth from iterations that are written by hand, and the reading of damaged recordings.
#include "core/analysis/script/leaks.h"
#include "core/analysis/script_assembler.h"
#include "core/base/error.h"
#include "core/workspace/opening/open_anything.h"
#include "tests/support/files.h"

#include <QTemporaryDir>
#include <QTest>

using namespace layerscope;
using namespace layerscope::test;
using collected::Iteration;

namespace {

constexpr std::int64_t mebibyte = 1 << 20;

Iteration trained(std::int64_t pass, std::int64_t batches = 1) {
    return {.pass = pass,
            .fetches = batches,
            .batches = batches,
            .samples = 4 * batches,
            .backwards = 1,
            .optimizer = 0,
            .seconds = {.forward = 1},
            .loss = 2};
}

Iteration fetched(std::int64_t pass, std::int64_t batches = 1) {
    return {.pass = pass, .fetches = 1, .batches = batches, .samples = 4 * batches, .seconds = {.data = 1}};
}

Tallies tally(const std::vector<Iteration>& iterations, std::size_t mostRows = 100) {
    StepTally steps(mostRows);
    for (const Iteration& iteration : iterations)
        steps.add(iteration);
    return steps.finished();
}

ScriptAssembler assemblerOfEndedScript() {
    return ScriptAssembler("a.lsrec", {[](const PackedRecording&) { return Recording(); },
                                       [](const std::string&, std::int64_t) { return false; }});
}

/// 200 steps on a GPU, each with the memory and the elements that `step` gives it.
Run runOnGpu(const std::function<void(std::int64_t, Iteration&)>& step) {
    ScriptAssembler assembler = assemblerOfEndedScript();
    assembler.accept(1, collected::About{.devices = {{"cuda:0", "A card", DeviceKind::Gpu, 8192 * mebibyte}}});
    assembler.accept(1, collected::LiveModel());
    for (std::int64_t number = 0; number < 200; ++number) {
        Iteration iteration = trained(1 + number / 20);
        step(number, iteration);
        assembler.accept(1, iteration);
    }
    return assembler.run();
}

bool hasNotice(const Run& run, NoticeCode code, const char* words) {
    return std::any_of(run.notices.begin(), run.notices.end(), [&](const Notice& notice) {
        return notice.code == code && QString::fromStdString(notice.text).contains(words);
    });
}

} // namespace

class TestScriptAnalysis : public QObject {
    Q_OBJECT

private slots:
    void batchesFetchedAheadBelongToTheirEpoch() {
        // As Accelerate's loader does: one batch ahead, so that the loader ends before the last step.
        const std::vector<Iteration> iterations{fetched(1), trained(1), fetched(1, 0), trained(1, 0),
                                                fetched(2), trained(2), fetched(2, 0), trained(2, 0)};
        const Tallies made = tally(iterations);
        QCOMPARE(made.epochs.size(), 2U);
        QCOMPARE(made.epochs[0].steps, 2);
        QCOMPARE(made.epochs[0].samples, 8);
        QVERIFY(made.validations.empty());
    }

    void validationInsideAnEpochIsApart() {
        const Tallies made = tally({trained(1), fetched(2), fetched(2), fetched(2, 0), trained(1)});
        QCOMPARE(made.epochs.size(), 1U);
        QCOMPARE(made.epochs[0].seconds.total(), 2.0);
        QCOMPARE(made.validations.size(), 1U);
        QCOMPARE(made.validations[0].batches, 2);
    }

    void secondLoaderInStepIsNoValidation() {
        const Tallies made = tally({trained(2), fetched(1), trained(2), fetched(1), trained(2)});
        QVERIFY(made.validations.empty());
        QCOMPARE(made.whole.seconds.data, 2.0);
        QCOMPARE(made.whole.samples, 12);
    }

    void deviceAnswersLateOrNever() {
        StepTally steps(100);
        for (const std::int64_t number : {1, 2}) {
            Iteration iteration = trained(1);
            iteration.number = number;
            iteration.awaitsDevice = true;
            iteration.loss.reset();
            steps.add(iteration);
        }
        steps.amend({1, {.forward = 5}, 3});
        const Tallies made = steps.finished();
        QCOMPARE(made.steps.size(), 2U);
        QCOMPARE(made.steps[0].seconds.forward, 5.0);
        QCOMPARE(made.steps[1].seconds.forward, 1.0);
        QCOMPARE(made.epochs[0].meanLoss(), 3.0); // the unknown loss does not count as 0
    }

    void manyStepsKeepTheirSumsAndPeaks() {
        std::vector<Iteration> iterations(1001, trained(0, 0));
        iterations[700].memory = {{99}};
        const Tallies made = tally(iterations, 16);
        QVERIFY(made.steps.size() <= 16 && made.epochs.empty());
        std::int64_t next = 1;
        for (const Period& row : made.steps) {
            QCOMPARE(row.number, next);
            next += row.steps;
            QCOMPARE(row.fullest().peakAllocated == 99, row.number <= 701 && 701 < next);
            QCOMPARE(row.meanLoss(), 2.0);
        }
        QCOMPARE(next, 1002);
    }

    void waitForAnotherRanksSampleIsNoLag() {
        // Rank 1 takes 4 s longer to load, which rank 0 waits out in its forward pass, as under FSDP. In the last six
        // steps the collector slows rank 1 by 20 s more.
        ScriptAssembler assembler = assemblerOfEndedScript();
        for (const int rank : {0, 1}) {
            assembler.accept(rank, collected::About{.rank = rank, .devices = {{"cpu", "A processor"}}});
            assembler.accept(rank, collected::LiveModel());
            for (int step = 1; step <= 12; ++step) {
                const double collecting = step > 6 ? 20 : 0;
                Iteration iteration = trained(1);
                iteration.seconds = {.data = 4.0 * rank, .forward = 1 + 4.0 * (1 - rank) + collecting};
                iteration.sampled = rank == 1 && step > 6;
                assembler.accept(rank, iteration);
            }
        }
        const Run run = assembler.run();
        QCOMPARE(run.script->slowestRank, 1U);
        QCOMPARE(run.script->ranks[0].steady.steps, 5);
        QCOMPARE(run.script->ranks[0].steady.seconds.total(), 5 * 5.0);
        QVERIFY(!run.script->steps[5].sampled);
        QVERIFY(run.script->steps[6].sampled);
    }

    void leakNeedsTwoOccasionsAndNoEnd() {
        const CodeLine line{"train.py", 3};
        const auto probe = [&](std::int64_t steps, std::int64_t kept) {
            return collected::Probe{steps, false, {{line, false, kept, kept * mebibyte}}};
        };
        QCOMPARE(leaksIn({probe(2, 2)}, {}, 1).at(0).bytesPerStep, 1.0 * mebibyte);
        QCOMPARE(leaksIn({probe(10, 2), probe(2, 0)}, {}, 1).at(0).bytesPerStep, 0.2 * mebibyte); // every fifth step
        QVERIFY(leaksIn({probe(2, 1)}, {}, 1).empty());                                           // made once
        QVERIFY(leaksIn({probe(2, 2), probe(10, 0)}, {}, 1).empty());                             // a cache that filled
        QVERIFY(leaksIn({probe(2, 2)}, {{line}}, 1).empty());
    }

    void rateOfALeakComesFromTheDistanceOfItsOccasions() {
        const auto probe = [](std::int64_t first, std::int64_t steps, std::vector<std::int64_t> at) {
            const std::int64_t count = std::ssize(at);
            return collected::Probe{
                steps,
                false,
                {{{"train.py", 3}, false, count, count * mebibyte, 0, "cpu", at.front(), at.back()}},
                first};
        };
        QCOMPARE(leaksIn({probe(49, 27, {50, 75})}, {}, 1).at(0).bytesPerStep, mebibyte / 25.0);
        QCOMPARE(leaksIn({probe(49, 27, {50, 75}), probe(97, 4, {100})}, {}, 1).at(0).bytesPerStep, mebibyte / 25.0);
        QCOMPARE(leaksIn({probe(13, 10, {21, 22})}, {}, 1).at(0).bytesPerStep, 1.0 * mebibyte); // it has just begun
        QVERIFY(leaksIn({probe(13, 10, {13, 14, 15})}, {}, 1).empty());                         // a cache that filled
        const Leak seenApart = leaksIn({probe(25, 10, {25}), probe(97, 10, {100})}, {}, 1).at(0);
        QVERIFY(seenApart.atLeast);
        QCOMPARE(seenApart.bytesPerStep, mebibyte / 75.0);
    }

    void cacheAndGrowingBatchesAreNoLeak() {
        const Run cache = runOnGpu([](std::int64_t step, Iteration& iteration) {
            iteration.memory = {{900 * mebibyte, (1000 + 10 * step) * mebibyte, 100 * mebibyte}};
        });
        QVERIFY(!cache.history->growth && hasNotice(cache, NoticeCode::NoLeak, "allocator's cache"));
        const Run batches = runOnGpu([](std::int64_t step, Iteration& iteration) {
            iteration.elements = 100 + step;
            iteration.memory = {{(900 + 9 * step) * mebibyte, 4000 * mebibyte, (100 + step) * mebibyte}};
        });
        QVERIFY(!batches.history->growth && hasNotice(batches, NoticeCode::NoLeak, "rises with the batches"));
        const Run losses = runOnGpu([](std::int64_t step, Iteration& iteration) {
            iteration.memory = {{2 * mebibyte, 4 * mebibyte, mebibyte + 512 * step}};
        });
        QVERIFY(!losses.history->growth && !hasNotice(losses, NoticeCode::Growth, ""));
        const Run unknown = runOnGpu([](std::int64_t step, Iteration& iteration) {
            iteration.memory = {{(900 + step) * mebibyte, 4000 * mebibyte, (100 + step) * mebibyte}};
        });
        QVERIFY(hasNotice(unknown, NoticeCode::Growth, "1.00 MiB a step"));
        QCOMPARE(unknown.history->growth.value_or(Growth()).fullAt, 8192.0 - 900 + 2);
    }

    void holesInTheHeapAreNoLeak_data() {
        QTest::addColumn<int>("usedPerStep");
        QTest::addColumn<int>("freePerStep");
        QTest::addColumn<int>("freeAtFirst");
        QTest::addColumn<bool>("isLeak");
        QTest::newRow("holes") << 0 << 1 << 10 << false;
        QTest::newRow("holes that become resident again") << 0 << 0 << 200 << false;
        QTest::newRow("arrays") << 1 << 0 << 200 << true;
        QTest::newRow("small Python objects") << 0 << 0 << 10 << true;
    }

    void holesInTheHeapAreNoLeak() {
        QFETCH(int, usedPerStep);
        QFETCH(int, freePerStep);
        QFETCH(int, freeAtFirst);
        QFETCH(bool, isLeak);
        ScriptAssembler assembler = assemblerOfEndedScript();
        assembler.accept(1, collected::About{.devices = {{"cpu", "A CPU", DeviceKind::Cpu, 8192 * mebibyte}}});
        assembler.accept(1, collected::LiveModel());
        for (std::int64_t step = 1; step <= 200; ++step) {
            Iteration iteration = trained(1);
            const std::int64_t resident = (400 + step) * mebibyte;
            iteration.memory = {{resident, std::nullopt, resident}};
            assembler.accept(1, iteration);
            assembler.accept(1, collected::HostMemory{.step = step,
                                                      .processBytes = resident,
                                                      .heapBytes = (100 + usedPerStep * step) * mebibyte,
                                                      .freeHeapBytes = (freeAtFirst + freePerStep * step) * mebibyte});
        }
        const Run run = assembler.run();
        QCOMPARE(hasNotice(run, NoticeCode::Growth, "1.00 MiB a step"), isLeak);
        QCOMPARE(hasNotice(run, NoticeCode::NoLeak, "the C library keeps"), !isLeak);
    }

    void fileIsReadOrRefusedWithItsCause_data() {
        QTest::addColumn<QByteArray>("text");
        QTest::addColumn<QString>("said");
        const QByteArray start = "{\"layerscope-recording\":1,\"launch\":{}}\n{\"about\":{\"devices\":[{}]},"
                                 "\"process\":1}\n{\"model\":{},\"process\":1}\n";
        const QByteArray iteration = R"({"lap":[1,1,0,0,0,0,0,0,1,0,0,5,5,5,0,"nan",9,-1,9]})";
        QTest::newRow("no last line feed") << start + iteration << "1 steps";
        QTest::newRow("a mark, and Windows' line ends")
            << "\xef\xbb\xbf" + QByteArray(start + iteration + '\n').replace("\n", "\r\n") << "1 steps";
        QTest::newRow("a later kind of line") << start + "{\"new\":1}\n" + iteration << "1 steps";
        QTest::newRow("a damaged line") << start + "{\"lap\":[1,-7]}\n" + iteration
                                        << "1 line of the recording cannot be read";
        QTest::newRow("too new") << QByteArray("{\"layerscope-recording\":2,\"x\":1}\n") << "newer Layerscope";
        QTest::newRow("empty") << QByteArray() << "It is empty";
        QTest::newRow("its start is gone") << iteration << "does not start as a recording";
    }

    void fileIsReadOrRefusedWithItsCause() {
        QFETCH(QByteArray, text);
        QFETCH(QString, said);
        const QTemporaryDir folder;
        writeFile(folder.filePath("a.lsrec"), text);
        std::string result;
        try {
            const auto run = openAnything(folder.filePath("a.lsrec").toStdString()).run;
            result = std::to_string(run->script.value_or(Script()).steps.size()) + " steps";
            for (const Notice& notice : run->notices)
                result += notice.text;
        } catch (const Error& error) {
            result = error.what();
        }
        VERIFY_CONTAINS(QString::fromStdString(result), said);
    }
};

QTEST_GUILESS_MAIN(TestScriptAnalysis)
#include "test_script_analysis.moc"
