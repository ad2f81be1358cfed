// What only a GPU would show, on the test device or with stubs for CUDA and its driver.

#include "core/analysis/checks.h"
#include "core/analysis/notices.h"
#include "core/store/packed_recording.h"
#include "core/store/saved_run.h"
#include "core/workspace/preferences/card_table.h"
#include "tests/support/command_line.h"
#include "tests/support/files.h"
#include "tests/support/profiling.h"

#include <QJsonArray>
#include <QTemporaryDir>
#include <QTest>

using namespace layerscope;
using namespace layerscope::test;

class TestCudaPath : public QObject {
    Q_OBJECT

    static QStringList onDevice(const QStringList& arguments, const char* engine = "libtorch") {
        return arguments + QStringList{"--load-library", testDeviceLibrary(), "--device", testDevice, "--format",
                                       "json",           "--engine",          engine};
    }

    /// `driver` is as stub_driver.cpp takes it.
    static Result withStubs(const char* driver, const QStringList& arguments) {
        const ScopedVariable settings("STUB_DRIVER", driver);
        const ScopedVariable libraries("LD_LIBRARY_PATH", LIBRARY_DIR "/stub");
        return cli(arguments + QStringList{"--load-library", LIBRARY_DIR "/libstub_cuda.so", "--engine", "libtorch"});
    }

    QTemporaryDir m_folder;
    bool m_hasRealCuda = false;

private slots:
    void initTestCase() {
        qputenv("LAYERSCOPE_PYTHON", fixturePython().toUtf8());
        m_hasRealCuda = !cli({"devices", "--engine", "libtorch"}).out.contains("CPU-only build");
    }

    void anOldDriverIsNamedWithBothVersions() {
        if (m_hasRealCuda)
            QSKIP("The stubs need a LibTorch for the CPU");
        const Result result = withStubs("12020 8 0", {"profile", fixture("convnet.pt2"), "--device", "cuda"});
        VERIFY_CONTAINS(result.err, "built for CUDA 13.0, and the NVIDIA driver runs at most CUDA 12.2");
    }

    void aCardWithoutKernelsIsNotOffered() {
        if (m_hasRealCuda)
            QSKIP("The stubs need a LibTorch for the CPU");
        // Machine code for 8.0 runs on 8.9 and not on 9.0, and intermediate code for 12.0 on whatever comes later.
        for (const auto& [driver, usable] : {std::pair("13000 7 0", false),
                                             {"13000 7 5", true},
                                             {"13000 8 9", true},
                                             {"13000 9 0", false},
                                             {"13000 13 0", true}}) {
            const QJsonValue card =
                withStubs(driver, {"devices", "--format", "json"}).json()["devices"].toArray().last();
            QCOMPARE(card["name"], "Stub card");
            QVERIFY2(card["available"] == usable, driver);
        }
        VERIFY_CONTAINS(withStubs("13000 7 0", {"profile", fixture("convnet.pt2"), "--device", "cuda"}).err,
                        "compute capability 7.0");
    }

    void aRunOnTheCpuSeedsNoCard() {
        if (m_hasRealCuda)
            QSKIP("The stubs need a LibTorch for the CPU");
        VERIFY_SUCCEEDED(withStubs("13000 8 0", {"profile", fixture("convnet.pt2"), "--dry"}));
        VERIFY_SUCCEEDED(withStubs("13000 8 0", {"profile", fixture("convnet.pt2"), "--repeat", "0"}));
    }

    void aViewBecomesACopyWhereTheLayoutDiffers() {
        const Outcome outcome = profile(fixture("engine/views_attention.pt2"), {.dry = true});
        VERIFY_RAN(outcome);
        QVERIFY(outcome.run->origin == Origin::Dry);
        QCOMPARE(outcome.costs().macs, 2 * 4 * 8 * 8 * (16 + 16));
    }

    void bfloat16AttentionKeepsItsScoresOnAnOldCard() {
        const auto forecast = [](const QString& file, const char* card, const char* amp, const QStringList& more = {}) {
            return cli(QStringList{"forecast", file, "--gpu", card, "--amp", amp, "--format", "json"} + more);
        };
        constexpr double scoreBytes = 2.0 * 8192 * 8192 * 2;
        const QString saved = m_folder.filePath("l4.lsrun");
        const Result fused = forecast(fixture("attends.pt2"), "L4", "bf16", {"--save", saved});
        QVERIFY(fused.json()["peak_allocated_bytes"].toDouble(1e99) < scoreBytes && !fused.err.contains("no bfloat16"));
        QVERIFY(forecast(fixture("attends.pt2"), "T4", "fp16").json()["peak_allocated_bytes"].toDouble(1e99) <
                scoreBytes);
        for (const Result& unfused : {forecast(fixture("attends.pt2"), "T4", "bf16"),
                                      cli({"forecast", saved, "--gpu", "T4", "--format", "json"})}) {
            QVERIFY2(unfused.json()["peak_allocated_bytes"].toDouble() > scoreBytes, qPrintable(unfused.err));
            VERIFY_CONTAINS(unfused.err, "This card has no bfloat16");
        }
    }

    void capacitiesAreWhatCudaOffers() {
        for (const auto& [name, gibibytes] :
             {std::pair("A100 80GB", 79.2), {"A100 40GB", 39.5}, {"T4", 14.56}, {"H100", 79.19}})
            QVERIFY2(std::abs(static_cast<double>(findCard(name).bytes) / (1 << 30) - gibibytes) < 0.005, name);
    }

    void errorsOfTheDriverGetTheirOwnAdvice() {
        for (const auto& [fault, advice] :
             {std::pair("CUDA error: out of memory", "ran out of memory on testdevice:0"),
              {"CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
               "ran out of memory on testdevice:0"},
              {"CUDA error: CUDA-capable device(s) is/are busy or unavailable", "is busy"}}) {
            const ScopedVariable failing("TEST_DEVICE_FAULT", fault);
            const QStringList command{"profile", fixture("convnet.pt2")};
            const auto [worker, python] = cliTwice(onDevice(command), onDevice(command, "python"));
            VERIFY_CONTAINS(worker.err, advice);
            VERIFY_CONTAINS(python.err, advice);
        }
    }

    void aCardThatOthersUseIsPointedOut() {
        const ScopedVariable taken("TEST_DEVICE_TAKEN_MIB", "3072");
        const QStringList command{"profile", fixture("convnet.pt2"), "--repeat", "1"};
        const auto [worker, python] = cliTwice(onDevice(command), onDevice(command, "python"));
        for (const Result& result : {worker, python})
            VERIFY_CONTAINS(result.err, "Other programs held 3.00 GiB of this device's 4.00 GiB");
    }

    void recurrentLayersAreFlattenedAndTrained() {
        for (const char* engine : {"libtorch", "python"}) {
            for (const QString file : {"lstm_in_eval.pt2", "lstm_in_eval.pt"}) {
                const QString saved = m_folder.filePath("trained.lsrun");
                const QString journal = m_folder.filePath(engine + file);
                const ScopedVariable logged("TEST_DEVICE_JOURNAL", journal);
                VERIFY_SUCCEEDED(cli(onDevice(
                    {"train", fixture("engine/" + file), "--epochs", "1", "--steps", "1", "--save", saved}, engine)));
                // As nn.LSTM(3, 5, 2, bidirectional=True, proj_size=4) calls it.
                QCOMPARE(readFile(journal).count("flatten 20 5 3 2 5 4 2 2\n"), 1);
                const auto trace = unpackRecording(readSavedRun(saved.toStdString()).recording).operatorLog;
                const auto lstm = std::find_if(trace->operations.begin(), trace->operations.end(),
                                               [](const Operation& it) { return it.name == "aten::lstm"; });
                QCOMPARE(lstm->argument("train")->numbers.at(0), 1.0);
            }
        }
    }

    void makingABatchIsNoPartOfAnEpoch() {
        // Twenty million random numbers, of which the model reads four.
        const QStringList command{"train",    fixture("engine/reads_a_corner.pt"),
                                  "--input",  "5000x4000",
                                  "--epochs", "2",
                                  "--steps",  "4",
                                  "--format", "json"};
        QElapsedTimer clock;
        clock.start();
        const Result result = cli(command);
        VERIFY_SUCCEEDED(result);
        QVERIFY(result.json()["epochs"][1]["seconds"].toDouble() < static_cast<double>(clock.elapsed()) / 1000 / 8);
    }

    void badIndicesAreFoundOnTheCpu() {
        const QStringList command{"profile", fixture("one_row_table.pt"), "--input", "2x3:int64", "--repeat", "0"};
        const auto [worker, python] = cliTwice(onDevice(command), onDevice(command, "python"));
        for (const Result& result : {worker, python}) {
            VERIFY_SUCCEEDED(result);
            QCOMPARE(result.json()["macs"], 2 * 3 * 4 * 2);
        }
    }

    void aSlowFirstPassIsNotAllTheWarmUp() {
        const ScopedVariable delay("TEST_DEVICE_DELAY", "aten::addmm=300");
        QCOMPARE(cli(onDevice({"profile", fixture("two_linear.pt2"), "--repeat", "1"})).json()["warmup"], 3);
    }

    void tf32IsMentionedWhereItIsUsed() {
        const auto mentions = [](const char* file, double capability, DType precision) {
            Run run = *profile(fixture(file), {.precision = precision, .repeat = 1}).run;
            run.execution->conditions.device.computeCapability = capability;
            const Notices notices = noticesFor(run);
            return std::any_of(notices.begin(), notices.end(),
                               [](const Notice& it) { return it.text.find("TF32") != std::string::npos; });
        };
        QVERIFY(mentions("convnet.pt2", 8.0, DType::Float32));
        QVERIFY(!mentions("convnet.pt2", 7.5, DType::Float32) && !mentions("convnet.pt2", 8.0, DType::Float64) &&
                !mentions("two_linear.pt2", 8.0, DType::Float32));
    }

    void theSelfCheckFailsWhatIsOff() {
        const Run run = *profile(fixture("two_linear.pt2"), {.repeat = 1}).run;
        const double latency = run.latency().value_or(Duration()).milliseconds;
        const std::int64_t peak = run.peakBytes().value_or(0);
        QVERIFY(checkTiming(run, {.latencyMilliseconds = {latency * 1.1}}).verdict == Verdict::Pass);
        QVERIFY(checkTiming(run, {.latencyMilliseconds = {latency * 2}}).verdict == Verdict::Fail);
        QVERIFY(checkPeak(run, {.peakBytes = peak}).verdict == Verdict::Pass);
        QVERIFY(checkPeak(run, {.peakBytes = peak * 2}).verdict == Verdict::Fail);
        const Check counts = checkCounts(run, *profile(fixture("two_linear.pt2"), {.inputs = "2x3"}).run);
        QVERIFY(counts.verdict == Verdict::Fail);
        VERIFY_CONTAINS(QString::fromStdString(counts.detail), "'1' has 30 parameters, 25 MACs");
    }
};

QTEST_GUILESS_MAIN(TestCudaPath)
#include "test_cuda_path.moc"
