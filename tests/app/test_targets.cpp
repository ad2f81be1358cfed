// What a model is trained on: the targets that it takes, dicts of data, and one loss in both engines.
#include "tests/support/command_line.h"

#include <QtCore>

#include <cmath>

using namespace layerscope::test;

class TestTargets : public QObject {
    Q_OBJECT

    static QStringList words(const QString& command) { return (command + " --format json").split(' '); }

    /// One step in the worker and one in Python.
    static std::pair<Result, Result> trainInBoth(const QString& options) {
        const QString command = "train " + options + " --epochs 1 --steps 1 --threads 1 --engine ";
        return cliTwice(words(command + "libtorch"), words(command + "python"));
    }

    static double lossOf(const Result& result) { return result.json()["epochs"][0]["mean_loss"].toDouble(); }

    /// For each token that Gpt scores.
    static constexpr qint64 gptMacs = 32 * 32 + 32 * 500;

    QTemporaryDir m_home;
    const ScopedVariable m_cache{"XDG_CACHE_HOME", m_home.filePath("cache")};
    const ScopedVariable m_config{"XDG_CONFIG_HOME", m_home.filePath("config")};
    const ScopedVariable m_path{"PATH", QFileInfo(fixturePython()).path() + ":" + qEnvironmentVariable("PATH")};

private slots:
    void initTestCase() { QVERIFY(QDir::setCurrent(fixture("../language"))); }

    void aForecastScoresEveryToken_data() {
        QTest::addColumn<QString>("model");
        QTest::newRow("code") << "takes_targets.py:Gpt";
        QTest::newRow("checkpoint") << "gpt.pth --model takes_targets.py:Gpt";
        QTest::newRow("pickled") << "gpt_whole.pth --trust";
        QTest::newRow("scripted") << "gpt.script.pt";
    }

    void aForecastScoresEveryToken() {
        QFETCH(QString, model);
        const QString command = "forecast " + model + " --batch 6 --tokens 100";
        const Result result = cli(words(command));
        VERIFY_SUCCEEDED(result);
        QCOMPARE(result.json()["macs"], 6 * 100 * gptMacs);
        QCOMPARE(result.json()["loss"], "the model's own loss");
    }

    void inferenceGetsNoTargets() {
        QCOMPARE(cli(words("forecast gpt.script.pt --inference --tokens 100")).json()["macs"],
                 100 * 32 * 32 + 32 * 500);
    }

    void aGraphWithoutItsTrainingBranchSaysSo() {
        VERIFY_CONTAINS(cli({"forecast", "gpt_generating.pt2"}).err, "scores only the last token");
    }

    void aTextEndsWithItsTableOfPositions() {
        for (const char* model : {"takes_targets.py:Gpt", "gpt.script.pt"})
            VERIFY_CONTAINS(cli({"forecast", model, "--tokens", "201"}).err, "only 200 positions");
        QCOMPARE(cli(words("forecast takes_targets.py:Gpt --gpu T4")).json()["largest_tokens"], 200);
    }

    void bothEnginesMakeUpTargets_data() {
        QTest::addColumn<qint64>("macs");
        QTest::newRow("gpt.script.pt --input 2x10") << 20 * gptMacs;
        QTest::newRow("takes_targets.py:Gpt --input 2x10") << 20 * gptMacs;
        QTest::newRow("takes_targets.py:Classifier --batch 4") << qint64{4 * 16 * 5};
        QTest::newRow("takes_targets.py:Regressor --batch 4") << qint64{4 * 16 * 5};
    }

    void bothEnginesMakeUpTargets() {
        QFETCH(qint64, macs);
        const auto [worker, python] = trainInBoth(QTest::currentDataTag());
        for (const Result& result : {worker, python}) {
            VERIFY_SUCCEEDED(result);
            QCOMPARE(result.json()["macs"], macs);
            QCOMPARE(result.json()["loss"], "the model's own loss");
        }
    }

    void aDictOfDataGivesPyTorchsLoss_data() {
        QTest::addColumn<QString>("data");
        QTest::newRow("gpt.script.pt") << "gpt";
        QTest::newRow("gpt.pth --model takes_targets.py:Gpt") << "gpt";
        QTest::newRow("pair.script.pt") << "pair";
        QTest::newRow("pair.pt2") << "pair";
        QTest::newRow("pair.pth --model takes_targets.py:Pair") << "pair";
        QTest::newRow("pair.pth --model takes_targets.py:PairInDict") << "pair";
        QTest::newRow("with_weights") << "text";
    }

    void aDictOfDataGivesPyTorchsLoss() {
        QFETCH(QString, data);
        const auto [worker, python] =
            trainInBoth(QString("%1 --input file:%2_data.pt").arg(QTest::currentDataTag(), data));
        for (const Result& result : {worker, python}) {
            VERIFY_SUCCEEDED(result);
            QVERIFY2(std::abs(lossOf(result) / readJson("losses.json")[data].toDouble() - 1) < 1e-4,
                     qPrintable(QString::number(lossOf(result))));
        }
    }

    void bothEnginesGiveALanguageModelOneLoss() {
        const auto [worker, python] = trainInBoth("with_weights --input 2x16 --amp bf16");
        VERIFY_SUCCEEDED(python);
        QCOMPARE(worker.json()["loss"], "cross-entropy");
        QCOMPARE(python.json()["loss"], "cross-entropy");
        QVERIFY(std::abs(lossOf(python) / lossOf(worker) - 1) < 1e-3);
    }
};

QTEST_GUILESS_MAIN(TestTargets)
#include "test_targets.moc"
