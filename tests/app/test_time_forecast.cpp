// Forecasts of time: their arithmetic, published measurements, the cards, Calibrate, and models with no file.
#include "core/analysis/timing/fitting.h"
#include "core/analysis/timing/schedule.h"
#include "core/store/packed_recording.h"
#include "core/store/saved_run.h"
#include "core/workspace/preferences/card_table.h"
#include "tests/support/command_line.h"
#include "tests/support/fresh_preferences.h"
#include "tests/support/profiling.h"

#include <QJsonArray>

#include <cmath>

using namespace layerscope;
using namespace layerscope::test;

class TestTimeForecast : public QObject {
    Q_OBJECT

    /// 1 TFLOP/s, 4 with tensor cores, and 100 GB/s. With no constants, it is a plain roofline.
    static Card plainCard() { return {"Plain", std::int64_t{1} << 40, 8.0, Datasheet{1, 2, 4, 100}}; }

    static QJsonObject report(const QStringList& command) {
        const Result result = cli(command + QStringList{"--format", "json"});
        if (result.status != 0)
            qWarning("%s", qPrintable(result.err));
        return result.json();
    }

    Kernels kernelsOf(const QString& file, const QStringList& options) const {
        const QString saved = m_folder->filePath("traced.lsrun");
        cli(QStringList{"forecast", fixture(file), "--save", saved} + options);
        Kernels kernels;
        for (const Launch& launch :
             workloadOf(*unpackRecording(readSavedRun(saved.toStdString()).recording).operatorLog))
            kernels.insert(kernels.end(), launch.kernels.begin(), launch.kernels.end());
        return kernels;
    }

    static double sumOf(const Kernels& kernels, KernelKind kind, double Kernel::*part) {
        double sum = 0;
        for (const Kernel& kernel : kernels)
            sum += kernel.kind == kind ? kernel.*part : 0;
        return sum;
    }

    std::unique_ptr<FreshPreferences> m_folder;
    std::unique_ptr<ScopedVariable> m_settings;

private slots:
    void init() {
        m_settings.reset();
        m_folder = std::make_unique<FreshPreferences>();
        m_settings = std::make_unique<ScopedVariable>("XDG_CONFIG_HOME", m_folder->filePath("config"));
    }

    void theCardWaitsOnlyWhereTheHostIsSlower() {
        // 4 ms of arithmetic and 3 ms of bytes make 5 ms, and each kernel has a gap of 2 µs.
        const Kernel large{.kind = KernelKind::Product, .flops = 4e9, .bytes = 3e8};
        const Kernel tiny{.bytes = 100};
        const Schedule behind = scheduleOf({{0, {large}, 1}, {1, {tiny}, 1}}, plainCard(), Tf32::Never);
        QVERIFY(std::abs(behind.whole.milliseconds - (1 + 5.002 + 0.002)) < 1e-4);
        QVERIFY(behind.launches[0].bound() == Bound::Arithmetic && behind.launches[1].bound() == Bound::Memory);
        const Schedule waiting = scheduleOf({{0, {tiny}, 1}, {1, {tiny}, 1, 3}}, plainCard(), Tf32::Never);
        QVERIFY(std::abs(waiting.whole.milliseconds - 4.002) < 1e-4 && waiting.whole.bound() == Bound::Launch);

        QCOMPARE(idealOf(large, plainCard(), Tf32::Convolutions).milliseconds[0], 4.0);
        QCOMPARE(idealOf(large, plainCard(), Tf32::Always).milliseconds[0], 2.0);
        QCOMPARE(peakRateOf(plainCard(), KernelKind::Convolution, DType::Float32, Tf32::Convolutions), 2e12);
        QCOMPARE(peakRateOf(findCard("T4"), KernelKind::Product, DType::BFloat16, Tf32::Never), 8.1e12);
    }

    void kernelsIncludeCastsAndTheBackwardPass() {
        // Its first layer is 1024 by 1024, and its second 1024 by 2.
        const double rows = 256;
        const double weights = 1024 * 1026 + 1026;
        const Kernels plain = kernelsOf("drops.pt2", {"--inference", "--batch", "256"});
        QCOMPARE(sumOf(plain, KernelKind::Product, &Kernel::flops), 2 * rows * 1024 * 1026);
        QCOMPARE(sumOf(plain, KernelKind::Copy, &Kernel::bytes), 0.0);
        // Every weight and the input go to 16 bits, and so does the result of softmax, which stays in 32.
        const Kernels mixed = kernelsOf("drops.pt2", {"--inference", "--batch", "256", "--autocast", "fp16"});
        QCOMPARE(sumOf(mixed, KernelKind::Copy, &Kernel::bytes), 6 * (weights + 2 * rows * 1024));
        // The first layer's input needs no gradient.
        const Kernels trained = kernelsOf("drops.pt2", {"--batch", "256"});
        QCOMPARE(sumOf(trained, KernelKind::Product, &Kernel::flops), 2 * rows * 1024 * (2 * 1024 + 3 * 2));

        const QStringList attending{"--inference", "--dtype", "float16"};
        QVERIFY(sumOf(kernelsOf("attends.pt2", attending), KernelKind::Attention, &Kernel::flops) > 0);
        QCOMPARE(sumOf(kernelsOf("attends.pt2", attending + QStringList{"--attention", "eager"}), KernelKind::Attention,
                       &Kernel::flops),
                 0.0);
    }

    void everyMicrobatchIsCounted() {
        const QStringList command{"forecast", fixture("measured_resnet50.pt2"), "--gpu", "T4", "--optimizer", "sgd"};
        const QJsonObject one = report(command + QStringList{"--batch", "32"});
        const QJsonObject eight = report(command + QStringList{"--batch", "256", "--microbatch", "32"});
        QCOMPARE(eight["macs"].toInteger(), 8 * one["macs"].toInteger());
        QVERIFY(std::abs(eight["latency_ms"].toDouble() / one["latency_ms"].toDouble() / 8 - 1) < 0.03);
    }

    void aFitFindsWhatMadeItsData() {
        std::vector<Observation> made;
        Observations all;
        made.reserve(200);
        for (int size = 1; size <= 200; ++size) {
            const Kernel kernel{.kind = KernelKind::Softmax, .bytes = 1e8 * size, .blocks = 1e9};
            all.push_back(&made.emplace_back(Kernels{kernel}, plainCard(), Tf32::Never, 1.5 * size));
        }
        const CardTuning fitted = fitOneCard(all, {});
        QVERIFY(std::abs(made[99].forecast(measuredConstantsOf(fitted)) / 150 - 1) < 0.01);
        QCOMPARE(fitted.measured, std::set<std::string>{"softmax in 32 bits"});
    }

    void publishedTimesLieInTheRange() {
        // From timm's tables, for PyTorch 2.9.1 under float16 autocast. The benchmark has the errors on unseen
        // families.
        const QJsonObject ours = report(
            {"forecast", "timm:resnet50", "--inference", "--autocast", "fp16", "--batch", "1024", "--gpu", "all"});
        for (const auto& [name, measured] : {std::pair("RTX 4090", 237.959), {"RTX 5090", 161.077}}) {
            const QJsonArray cards = ours["cards"].toArray();
            const auto isIt = [wanted = name](const QJsonValue& it) { return it["card"] == wanted; };
            const QJsonObject card = std::find_if(cards.begin(), cards.end(), isIt)->toObject();
            QVERIFY2(card["latency_low_ms"].toDouble() < measured && measured < card["latency_high_ms"].toDouble(),
                     name);
        }
        QCOMPARE(ours["params"], 25'557'032);
    }

    void layersAddUpAndSayWhatBoundsThem() {
        const QStringList command{"forecast", fixture("measured_resnet50.pt2"), "--inference", "--gpu"};
        const QJsonObject large =
            report(command + QStringList{"RTX 3090", "--batch", "128", "--sweep", "1,128,100000"});
        double sum = 0;
        for (const auto& layer : large["layers"].toArray())
            sum += layer.toObject()["self_time_ms"].toDouble();
        QVERIFY(std::abs(sum / large["latency_ms"].toDouble() - 1) < 1e-4 && large["calibrated"] == true);
        QCOMPARE(large["layers"][1]["bound"], "arithmetic"); // 147 MACs for each output
        QCOMPARE(large["layers"][2]["bound"], "memory");     // a batch norm
        QCOMPARE(large["sweep"].toArray().size(), 2);        // the last size does not fit
        QCOMPARE(large["sweep"][1]["latency_ms"], large["latency_ms"]);

        const Result single = cli(command + QStringList{"RTX 4080", "--batch", "1"});
        VERIFY_CONTAINS(single.out, "mostly waits for Python to launch kernels");
        VERIFY_CONTAINS(single.out, "by the datasheet alone");
        QVERIFY(report({"forecast", fixture("drops.pt2"), "--memory", "8GiB"})["latency_ms"].isNull());
        QCOMPARE(cli({"train", fixture("drops.pt2"), "--amp", "bf16", "--autocast", "bf16"}).status, 2);
    }

    void allCardsAgreeWithEachAloneAndNeedNoModel() {
        const QString saved = m_folder->filePath("all.lsrun");
        const QStringList command{"forecast", fixture("measured_small.pt2"), "--batch", "64", "--gpu"};
        const QJsonObject all =
            report(command + QStringList{"all", "--price", "t4=0.36", "--epoch-samples", "50000", "--save", saved});
        QCOMPARE(all["cards"].toArray().size(), std::ssize(commonCards()));
        const ScopedVariable noWorker("LAYERSCOPE_WORKER", "/nonexistent");
        const QJsonObject alone = report({"forecast", saved, "--gpu", "Tesla T4"});
        for (const auto& each : all["cards"].toArray()) {
            const QJsonObject card = each.toObject();
            QCOMPARE(card["epoch_cost"].isNull(), card["card"] != "T4");
            if (card["card"] != "T4")
                continue;
            for (const char* key : {"fits", "largest_batch", "latency_ms", "latency_high_ms", "calibrated"})
                QCOMPARE(card[key], alone[key]);
            QCOMPARE(card["epoch_cost"].toDouble(), 50'000.0 / 64 * alone["latency_ms"].toDouble() / 3'600'000 * 0.36);
        }
        VERIFY_CONTAINS(cli({"show", saved, "--format", "csv"}).out.section('\n', 1, 1), ",64,forecast");
    }

    void anEditedTableOfTheFirstVersionKeepsOnlyItsEdits() {
        const auto line = [](qint64 mebibytes, const char* rest) { return QString::number(mebibytes << 20) + rest; };
        QSettings().setValue("forecast/cards", QStringList{line(3072, ";6.1;Mine; old"), line(15360, ";7.5;T4"),
                                                           line(20000, ";8.9;RTX 4090")});
        for (int time = 0; time < 2; ++time) {
            QCOMPARE(cardTable().size(), commonCards().size() + 1);
            QCOMPARE(findCard("Mine; old").bytes, std::int64_t{3072} << 20);
            QCOMPARE(findCard("T4").bytes >> 20, 14909); // 14.56 GiB
            QCOMPARE(findCard("RTX 4090").bytes >> 20, 20000);
            QVERIFY(findCard("RTX 4090").isCalibrated() && findCard("RTX PRO 6000 Max-Q").hasSpeed());
            setCardTable(cardTable());
        }
    }

    void aTraceOfAKnownCardHasItsShareOfThePeak() {
        const QString trace = qEnvironmentVariable("LAYERSCOPE_REFERENCE_DIR") + "/traces/h100_vit_modules.json.gz";
        if (!QFile::exists(trace))
            QSKIP("LAYERSCOPE_REFERENCE_DIR is not set");
        const QJsonObject whole = report({"show", trace})["layers"][0].toObject();
        const double expected = 100 * whole["flops"].toDouble() / (whole["time_ms"].toDouble() / 1000) / 989.4e12;
        QVERIFY(std::abs(whole["peak_percent"].toDouble() / expected - 1) < 1e-4);
    }

    void calibratingSavesACardThatIsNoGpu() {
        VERIFY_SUCCEEDED(cli({"calibrate", "--name", "Desk"}));
        const QJsonObject ours =
            report({"forecast", fixture("drops.pt2"), "--inference", "--batch", "2048", "--gpu", "Desk"});
        QCOMPARE(ours["card"], "Desk (not a GPU)");
        QVERIFY(ours["calibrated"] == true && ours["origin"] == "forecast" && ours["latency_ms"].toDouble() > 0);
    }

    void autocastRunsInBothEngines() {
        const QStringList command{"profile", fixture("two_linear.pt2"), "--autocast", "bf16", "--format", "json",
                                  "--engine"};
        const auto [worker, python] =
            cliTwice(command + QStringList{"libtorch"}, command + QStringList{"python", "--python", fixturePython()});
        for (const Result& result : {worker, python}) {
            QCOMPARE(result.json()["layers"][0]["output_shapes"][0]["dtype"], "bfloat16");
            QCOMPARE(result.json()["weight_bytes"], 4 * 50);
        }
    }

    void aConfigOpensAlone() {
        // Per token and layer, 12 x 64 x 64 MACs in its products and 2 x 64 for each token that it attends to.
        // It names no class, so it gets the head, with GPT-2's 50,257 words.
        writeFile(m_folder->filePath("config.json"),
                  "\xEF\xBB\xBF"
                  R"({"model_type": "gpt2", "n_embd": 64, "n_head": 2, "n_layer": 1, "n_positions": 512,
                      "auto_map": {"AutoModel": "evil.Model"}})");
        const QStringList command{"profile", m_folder->filePath("config.json"), "--dry", "--format", "json",
                                  "--tokens"};
        const auto [ours, tooLong] =
            cliTwice(command + QStringList{"300", "--attention", "eager"}, command + QStringList{"600"});
        VERIFY_SUCCEEDED(ours);
        QCOMPARE(ours.json()["macs"], 300 * (12 * 64 * 64 + 2 * 64 * 300 + 64 * 50'257));
        VERIFY_CONTAINS(tooLong.err, "512 positions");
    }

    void aClassOpensByNameButNotFromASavedRun() {
        const QString mark = m_folder->filePath("ran");
        const QString saved = m_folder->filePath("net.lsrun");
        writeFile(m_folder->filePath("net.py"), "import torch\nopen('" + mark.toUtf8() +
                                                    "', 'w')\ndef net(width): return torch.nn.Linear(width, 3)\n");
        const auto [ours, unknown] = cliTwice(
            {"forecast", m_folder->filePath("net.py:net(7)"), "--gpu", "T4", "--save", saved, "--format", "json"},
            {"inspect", "torchvision:resnet5O"});
        QCOMPARE(ours.json()["macs"], 21);
        VERIFY_CONTAINS(unknown.err, "Near ones: resnet50");
        QVERIFY(QFile::remove(mark) && QDir(m_folder->filePath("cache")).removeRecursively());
        VERIFY_SUCCEEDED(cli({"forecast", saved, "--gpu", "H100"}));
        QVERIFY(!QFile::exists(mark));
    }
};

QTEST_GUILESS_MAIN(TestTimeForecast)
#include "test_time_forecast.moc"
