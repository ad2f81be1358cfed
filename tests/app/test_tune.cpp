// layerscope-cli tune on models whose gains are planted, and the code that it writes in plain PyTorch.
#include "core/analysis/tuning/tuner.h"
#include "core/report/limits.h"
#include "core/store/saved_run.h"
#include "tests/support/files.h"
#include "tests/support/recorded_script.h"

#include <QDir>
#include <QTemporaryDir>
#include <QTest>

#include <map>

using namespace layerscope;
using namespace layerscope::test;

class TestTune : public QObject {
    Q_OBJECT

    static QString source(const QString& name) { return QDir::cleanPath(testData("../tuning/" + name)); }

    static Result tune(const QString& model, const QStringList& more) {
        const ScopedVariable noCompiler("CXX", "none");
        return cli(QStringList{"tune", model, "--threads", "1", "--format", "json"} + more);
    }

    /// The last one with just these changes.
    static QJsonValue trialOf(const QJsonObject& report, const QStringList& changes) {
        QJsonValue found;
        for (const QJsonValue trial : report["trials"].toArray())
            found = trial["changes"].toVariant().toStringList() == changes ? trial : found;
        return found;
    }

    static QJsonObject applied(const QString& folder) {
        const Result result = runProgram({fixturePython(), "-B", source("apply_code.py"), folder});
        return result.status == 0 ? result.json() : QJsonObject{{"failure", result.err}};
    }

    QTemporaryDir m_folder;

private slots:
    void initTestCase() {
        QDir::setCurrent(m_folder.path());
        qputenv("LAYERSCOPE_PYTHON", fixturePython().toUtf8());
        VERIFY_SUCCEEDED(runProgram({fixturePython(), "-B", source("make_files.py"), "."}));
    }

    void aGainMustBeBeyondTheNoise() {
        const std::vector<double> level(10, 100);
        QVERIFY(isFasterInTurns(level, {90, 91, 89, 92, 90, 88, 91, 120, 90, 90}));
        QVERIFY(!isFasterInTurns(level, {70, 130, 80, 120, 75, 110, 85, 90, 125, 80})); // it wins 6 turns of 10
        QVERIFY(!isFasterInTurns(level, std::vector<double>(10, 99)));                  // not worth a change
        QVERIFY(!isFasterInTurns({100, 100}, {90, 95}));
        // The machine gets slower for both.
        QVERIFY(isFasterInTurns({100, 120, 140, 160, 180, 200, 220, 240}, {90, 108, 126, 144, 162, 180, 198, 216}));
    }

    void theWinnersAreCombinedAndACrashCostsOneRow() {
        QVERIFY(QDir().mkdir("planted"));
        const QStringList options{"--input", "2x3x8x8",    "--tolerance", "0.08", "--code", "planted/Planted-best.py",
                                  "--save",  "tuned.lsrun"};
        const Result result = tune(source("models.py") + ":Planted", options);
        VERIFY_SUCCEEDED(result);
        const QJsonObject report = result.json();
        VERIFY_CONTAINS(trialOf(report, {"channels_last"})["reason"].toString(), "crashed");
        VERIFY_CONTAINS(trialOf(report, {"compile"})["reason"].toString(), "C++ compiler");
        const QJsonValue plainInt8 = report["trials"][0];
        QVERIFY2(plainInt8["accepted"] == false && plainInt8["output_error"].toDouble() > 0.5, qPrintable(result.out));

        const QJsonValue best = report["best"];
        QCOMPARE(best["changes"].toVariant().toStringList(), QStringList({"fold_batch_norm", "int8"}));
        QCOMPARE(best["keep"].toVariant().toStringList(), QStringList{"layers.2"});
        // The sleeps go from 30 ms to 6 ms, and the rest of a pass takes some more.
        QVERIFY(best["speedup"].toDouble() > 2 && best["speedup"].toDouble() < 5.5 && best["accepted"] == true);
        QCOMPARE(report["findings"][0]["code"], "faster");
        QVERIFY(!report["layer_gains"].toArray().isEmpty() && report["batches"].toArray().size() > 1);
        const QJsonObject plain = applied("planted");
        QVERIFY2(plain["Planted-best"]["error"].toDouble(1) < 0.08, QJsonDocument(plain).toJson());
        QCOMPARE(cli({"show", "tuned.lsrun", "--format", "json"}).json()["best"], best);
        VERIFY_CONTAINS(cli({"show", "tuned.lsrun", "--format", "html"}).out, "Speed against error");
    }

    void nothingHelpsIsAnAnswer() {
        const Result result = tune(source("models.py") + ":Idle", {"--input", "4", "--code", "idle.py"});
        VERIFY_SUCCEEDED(result);
        QCOMPARE(result.json()["findings"][0]["code"], "nothing helps");
        const QJsonValue best = result.json().value("best");
        QVERIFY(best["changes"].toArray().isEmpty() && best["speedup"] == 1);
        VERIFY_CONTAINS(readFile("idle.py"), "def optimize(model):");
    }

    void aGraphRunsEveryChange() {
        const auto [exported, scripted] = [] {
            const ScopedVariable noCompiler("CXX", "none");
            const QStringList options{"--threads", "1", "--format", "json", "--tolerance", "0.2"};
            return cliTwice(QStringList{"tune", "mixed.pt2"} + options,
                            QStringList{"tune", "mixed.script.pt", "--input", "2x3x8x8"} + options);
        }();
        for (const Result& result : {exported, scripted}) {
            VERIFY_SUCCEEDED(result);
            for (const char* change : {"fold_batch_norm", "channels_last"})
                QVERIFY2(trialOf(result.json(), {change})["output_error"].toDouble(1) < 1e-5, qPrintable(result.out));
            const double ofInt8 = trialOf(result.json(), {"int8"})["output_error"].toDouble();
            QVERIFY2(ofInt8 > 1e-4 && ofInt8 < 0.2, qPrintable(result.out));
        }
        QVERIFY(trialOf(exported.json(), {"fused_attention"})["output_error"].toDouble(1) < 1e-5);
    }

    void theCodeMakesItsChangeInPlainPyTorch() {
        using enum Speeding;
        struct Case {
            QString name;
            Recipe recipe;
            QString calls;
            QString lacks;
            double mostError;
        };
        const QString int8 = "quantized::linear_dynamic";
        const std::vector<Case> cases{
            {"fold", {{FoldBatchNorm, ChannelsLast}}, "conv", "batch_norm", 1e-5},
            {"int8", {{Int8}}, int8, "aten::linear", 0.1},
            {"kept", {{Int8}, 0, {"head"}}, "aten::linear", "none", 0.1},
            {"autocast", {{AutocastBFloat16}, 0, {"head"}}, "aten::_to_copy", "none", 0.05},
            {"half", {{BFloat16}}, "aten::_to_copy", "none", 0.05},
            {"attention", {{FusedAttention}}, "scaled_dot_product_attention", "aten::masked_fill ", 1e-5}};
        QVERIFY(QDir().mkdir("code"));
        std::map<QString, const Case*> written;
        for (const auto& [form, kind] : {std::pair(QString("module"), FileKind::StateDict),
                                         {"export", FileKind::ExportedProgram},
                                         {"script", FileKind::TorchScript}}) {
            for (const Case& each : cases) {
                if (each.recipe.has(FusedAttention)
                        ? kind != FileKind::ExportedProgram
                        : each.recipe.has(AutocastBFloat16) && kind == FileKind::TorchScript)
                    continue;
                written[form + "-" + each.name] = &each;
                writeFile("code/" + form + "-" + each.name + ".py",
                          QByteArray::fromStdString(recipeCode(each.recipe, {kind, "cpu"})));
            }
        }
        const QJsonObject said = applied("code");
        QVERIFY2(!said.contains("failure"), qPrintable(said["failure"].toString()));
        for (const auto& [name, each] : written) {
            const QString operators = said[name]["operators"].toString();
            const double error = said[name]["error"].toDouble(1);
            QVERIFY2(operators.contains(each->calls) && !operators.contains(each->lacks),
                     qPrintable(name + ": " + operators));
            QVERIFY2(error < each->mostError && (error > 1e-4) == (each->mostError > 1e-4),
                     qPrintable(name + ": " + QString::number(error)));
            QCOMPARE(said[name]["dtype"], "torch.float32");
        }
    }

    void theCodeNeverReplacesTheUsersOwn() {
        writeFile("mine.py", "print('mine')\n");
        const Result result = tune("mixed.pt2", {"--code", "mine.py"});
        QVERIFY(result.status == 1 && result.err.contains("source code") && readFile("mine.py") == "print('mine')\n");
        QCOMPARE(tune("mixed.pt2", {"--dtype", "float16"}).status, 2);
    }

    void aComparisonSaysWhereAModelHasGrown() {
        const QJsonObject deeper = cli({"compare", "three.pt2", "four.pt2", "--format", "json"}).json();
        QVERIFY2(deeper["findings"][0]["text"].toString().startsWith("FLOPs +25%, all in blocks.3, which is new."),
                 QJsonDocument(deeper).toJson());
        QCOMPARE(deeper["runs"][1]["added_layers"], QJsonArray({"blocks.3"}));
        const QJsonObject wider = cli({"compare", "four.pt2", "wide.pt2", "--format", "json"}).json();
        QCOMPARE(wider["runs"][1]["removed_layers"], QJsonArray({"blocks.3"}));
        QCOMPARE(wider["runs"][1]["reshaped_layers"], QJsonArray({"head"}));
        VERIFY_CONTAINS(cli({"compare", "three.pt2", "wide.pt2", "--cost", "params"}).out, "+1.02 k (+100%)");
        QCOMPARE(cli({"compare", "three.pt2", "wide.pt2", "--cost", "time_ms"}).status, 1);
    }

    void checkpointsSayHowFarTheirWeightsMoved() {
        const QJsonValue late = cli({"compare", "early.pth", "late.pth", "--format", "json"}).json()["runs"][1];
        QVERIFY(std::abs(late["weight_change"].toDouble() - 0.05) < 1e-6); // 0.1 of one in four equal norms
        QCOMPARE(late["weight_changes"].toArray().size(), 1);
        QCOMPARE(late["weight_changes"][0]["path"], "c");
        QVERIFY(std::abs(late["weight_changes"][0]["weight_change"].toDouble() - 0.1) < 1e-6);
    }

    void aLimitSetsTheExitStatus() {
        const auto limited = [](const QStringList& limits) {
            return cli(QStringList{"compare", "three.pt2", "four.pt2"} + limits);
        };
        QCOMPARE(limited({"--limit", "flops=+25%", "--limit", "peak_bytes=+50%"}).status, 0);
        const Result passed = limited({"--limit", "params=+50%", "--limit", "flops=+24.9%", "--format", "markdown"});
        QCOMPARE(passed.status, 3);
        VERIFY_CONTAINS(passed.out, "EXCEEDED");
        QCOMPARE(cli({"compare", "four.pt2", "three.pt2", "--limit", "flops=-10%"}).status, 3);
        QCOMPARE(limited({"--limit", "flops=5"}).status, 2);
        for (const char* lacking : {"latency_ms=+5%", "flop=+5%"})
            QCOMPARE(limited({"--limit", lacking}).status, 1);
    }

    void aLimitOnTimeAllowsForTheNoise() {
        VERIFY_SUCCEEDED(cli({"profile", "three.pt2", "--save", "timed.lsrun"}));
        const Run timed = readSavedRun("timed.lsrun");
        const auto exceeds = [&](double milliseconds, double spread) {
            Runs runs;
            for (const double each : {100.0, milliseconds}) {
                Run run = timed;
                run.execution.value().latency = Duration{each, spread};
                runs.push_back(std::make_shared<const Run>(run));
            }
            return checkLimits(compareRuns(runs), {parseLimit("latency_ms=+5%")}).at(0).isExceeded;
        };
        QVERIFY(exceeds(110, 2) && !exceeds(110, 8) && !exceeds(104, 0));
    }
};

QTEST_GUILESS_MAIN(TestTune)
#include "test_tune.moc"
