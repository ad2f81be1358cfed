// Speed-ups, noise, matching by path and overtaking, on runs whose times are given.
#include "core/analysis/model_run.h"
#include "core/base/text.h"
#include "core/report/compare/comparison_summary.h"
#include "core/report/comparison_report.h"
#include "core/report/formats/formats.h"
#include "tests/support/command_line.h"

using namespace layerscope;
using namespace layerscope::test;

namespace {

/// A run in which each layer takes the given milliseconds, times 0.9, 1 and 1.1: so its spread is a tenth.
std::shared_ptr<const Run> timedRun(const std::vector<std::pair<std::string, double>>& layers,
                                    DType precision = DType::Float32) {
    auto model = std::make_shared<Model>(Model{.file = "net.pt2", .kind = FileKind::ExportedProgram});
    Timings timings{.latencyMilliseconds = {0, 0, 0}};
    for (const auto& [path, time] : layers) {
        model->tree.add(path);
        timings.operators.push_back({path, "aten::mm", {0.9 * time, time, 1.1 * time}});
        for (std::size_t pass = 0; pass < 3; ++pass)
            timings.latencyMilliseconds[pass] += timings.operators.back().milliseconds[pass];
    }
    return renamed(
        profileRun(model, {.conditions = {.device = {.id = "cpu"}, .precision = precision}, .calls = {{}}}, &timings),
        std::string(dtypeName(precision)));
}

QStringList labelsOf(const std::vector<ComparedLayer>& layers) {
    QStringList labels;
    for (const auto& layer : layers)
        labels << QString::fromStdString(layerLabel(layer));
    return labels;
}

struct Work {
    double latency = 0;
    std::int64_t params = 10;
    Shape input{1, 3, 8, 8};
    bool trains = false;
};

/// Its one layer takes 1 ms, whatever the latency.
Run runDoing(const Work& work) {
    Run run = *timedRun({{"a", 1}});
    Execution execution = run.execution.value_or(Execution());
    execution.latency = Duration{work.latency};
    execution.conditions.inputs = {{.shape = work.input}};
    if (work.trains)
        execution.conditions.training.emplace();
    run.execution = execution;
    run.label.name = std::to_string(work.latency); // so that no label has a comma
    run.layers[topRow].sizes = Sizes{.params = work.params};
    return run;
}

Comparison comparisonOf(const Run& baseline, const Run& other) {
    return compareRuns({std::make_shared<Run>(baseline), std::make_shared<Run>(other)});
}

QString headlineSpeedup(const Comparison& comparison) {
    const Table table = comparisonHeadlines(comparison);
    return QString::fromStdString(std::ranges::find(table.columns, speedupTitle, &TableColumn::title)->text(1));
}

Record csvRow(const Comparison& comparison, const QString& path) {
    return recordFor(records(QString::fromStdString(writeCsv(comparisonReport(comparison.runs)))), path);
}

QJsonObject jsonOf(const Comparison& comparison) {
    return QJsonDocument::fromJson(QByteArray::fromStdString(writeJson(comparisonReport(comparison.runs)))).object();
}

Comparison example() {
    return compareRuns({timedRun({{"a.x", 40}, {"a.y", 20}, {"a", 10}, {"b", 30}, {"tiny", 0.01}}),
                        timedRun({{"a.x", 4}, {"a.y", 19}, {"a", 2}, {"b", 15}, {"tiny", 0.1}}, DType::BFloat16)});
}

} // namespace

class TestComparison : public QObject {
    Q_OBJECT

private slots:
    void aDifferenceIsNoiseWhileTheRangesOverlap() {
        const Speedup clear = speedupOf(Duration{10, 3}, Duration{5, 2}).value_or(Speedup());
        QCOMPARE(clear.ratio, 2.0);
        QCOMPARE(clear.spread.value_or(0), 2 * 0.5); // 0.3 and 0.4 in quadrature
        QVERIFY(!clear.withinNoise);
        QVERIFY(speedupOf(Duration{10, 3}, Duration{7.6, 2}).value_or(Speedup()).withinNoise);
        QVERIFY(!speedupOf(Duration{10, 3}, Duration{7.4, 2}).value_or(Speedup()).withinNoise);
        QCOMPARE(speedupText(speedupOf(Duration{10, 1}, Duration{10.1, 1})), "0.99×, within noise");
        QCOMPARE(speedupText(speedupOf(Duration{10}, Duration{4})), "2.50×");
        QCOMPARE(speedupText(speedupOf(Duration{1, 0}, Duration{22, 2.2})), "22.0× slower ± 1.10");
        QVERIFY(!speedupOf(Duration{10}, Duration{0}));
    }

    void aCutThroughTheTreeAddsUp() {
        const Comparison comparison = example();
        QCOMPARE(labelsOf(layersAtDepth(comparison, 1)), QStringList({"a", "b", "tiny"}));
        QCOMPARE(labelsOf(layersAtDepth(comparison, 2)), QStringList({"a (own)", "a.x", "a.y", "b", "tiny"}));
        for (const int depth : {1, 2}) {
            double sum = 0;
            for (const auto& layer : layersAtDepth(comparison, depth))
                sum += figureIn(layer, column("time_ms"), 0).value_or(0);
            QCOMPARE(sum, 100.01);
        }
    }

    void listsWhatGainsLeastWithoutWhatIsNegligible() {
        const Comparison comparison = example();
        QCOMPARE(labelsOf(gainingLeast(layersAtDepth(comparison, 2), 1, 3)), QStringList({"a.y", "b", "a (own)"}));
    }

    void exportsTheRatios() {
        const auto csv = records(QString::fromStdString(writeCsv(comparisonReport(example().runs))));
        QCOMPARE(recordFor(csv, "a.x")["speedup"].toDouble(), 10.0);
        QCOMPARE(recordFor(csv, "a")["time_ms_b"].toDouble(), 25.0);
        QCOMPARE(recordFor(csv, "a.y")["within_noise"], "true");
        QCOMPARE(recordFor(csv, "b")["within_noise"], "false");
        QCOMPARE(recordFor(csv, "b")["run_b"], "bfloat16");
        const QJsonObject json =
            QJsonDocument::fromJson(QByteArray::fromStdString(writeJson(comparisonReport(example().runs)))).object();
        QCOMPARE(json["speedup"].toDouble(), 100.01 / 40.1);
        QCOMPARE(json["layers"][1]["path"], "a");
        QCOMPARE(json["layers"][1]["speedup"].toDouble(), 70.0 / 25);
        QCOMPARE(json["differences"].toObject().keys(), QStringList("precision"));
    }

    void everyReportHasTheHeadlinesSpeedupWithItsRangeAndWarning() {
        Run busy = runDoing({.latency = 4});
        Execution execution = busy.execution.value_or(Execution());
        execution.otherLoad = 0.9;
        execution.latency = Duration{.milliseconds = 4, .range = Interval{3, 6}};
        busy.execution = execution;
        const Comparison comparison = comparisonOf(runDoing({.latency = 12, .input = {2, 3, 8, 8}}), busy);
        QCOMPARE(headlineSpeedup(comparison), "3.00× (2.00× to 4.00×), under load");
        const Record csv = csvRow(comparison, "");
        const QJsonObject json = jsonOf(comparison);
        for (const auto& [key, value] : {std::pair("speedup", 12.0 / 4),
                                         {"speedup_low", 12.0 / 6},
                                         {"speedup_high", 12.0 / 3},
                                         {"speedup_per_sample", (1.0 / 4) / (2.0 / 12)}}) {
            QCOMPARE(csv[key].toDouble(), value);
            QCOMPARE(json[key].toDouble(), value);
            QCOMPARE(json["layers"][0][key].toDouble(), value);
        }
        QCOMPARE(csv["latency_ms_a"].toDouble() / csv["latency_ms_b"].toDouble(), 3.0);
        QCOMPARE(csv["speedup_warning"], "under load");
        QCOMPARE(json["speedup_warning"], "under load");
        QCOMPARE(csvRow(comparison, "a")["speedup"].toDouble(), 1.0);
    }

    void onlyLikeWorkHasASpeedup() {
        struct Case {
            Work work;
            QString headline;
            bool hasLayers;
        };
        const std::vector<Case> cases{
            {{.latency = 2, .input = {1, 3, 16, 16}}, "4.00×", true},
            {{.latency = 2, .params = 7}, "4.00×, another model", true},
            {{.latency = 2, .input = {4, 3, 8, 8}, .trains = true}, "none: training against inference", true},
            {{.latency = 2, .params = 7, .trains = true}, "none: training against inference", false},
            {{.latency = 2, .params = 7, .input = {12, 64}}, "none: another model and input", false}};
        for (const auto& [work, headline, hasLayers] : cases) {
            const Comparison comparison = comparisonOf(runDoing({.latency = 8}), runDoing(work));
            const bool hasWhole = !headline.startsWith("none");
            QCOMPARE(headlineSpeedup(comparison), headline);
            QCOMPARE(csvRow(comparison, "")["speedup"], hasWhole ? "4.000000" : "");
            QVERIFY(headline.endsWith(csvRow(comparison, "")["speedup_warning"]));
            QCOMPARE(jsonOf(comparison)["speedup"], hasWhole ? QJsonValue(4) : QJsonValue());
            QCOMPARE(csvRow(comparison, "a")["speedup"], hasLayers ? "1.000000" : "");
            QCOMPARE(contains(writeText(comparisonReport(comparison.runs, {.depth = 1})), "×"), hasLayers);
            QVERIFY(!speedupPerSample(comparison, 1));
        }
    }

    void unlikeRunsDoNotOvertakeEachOther() {
        Run steep = runDoing({.latency = 1});
        steep.sweep = {{1, {1}}, {8, {8}}};
        for (const bool trains : {false, true}) {
            Run flat = runDoing({.latency = 2, .trains = trains});
            flat.sweep = {{1, {2}}, {8, {3}}};
            QCOMPARE(sweepNotes(comparisonOf(steep, flat).runs).size(), trains ? 0U : 1U);
        }
    }

    void matchesOtherModelsByPath() {
        const Comparison comparison = compareRuns({timedRun({{"body.0", 8}, {"old.x", 1}, {"old.y", 1}}),
                                                   timedRun({{"new", 1}, {"body.0", 2}, {"body.1", 2}})});
        QCOMPARE(labelsOf(comparison.layers),
                 QStringList({"(whole model)", "body", "body.0", "body.1", "old", "old.x", "old.y", "new"}));
        QCOMPARE(join(unmatchedLayers(comparison, 0), " "), "old");
        QCOMPARE(join(unmatchedLayers(comparison, 1), " "), "body.1 new");
        QCOMPARE(comparison.layers[2].speedup(1).value_or(Speedup()).ratio, 4.0);
        QVERIFY(!comparison.layers[3].speedup(1));
        QCOMPARE(changeIn(comparison.layers[4], column("time_ms"), 1).value_or(0), -2.0);
        QVERIFY(runLabels(comparison.runs)[0] != runLabels(comparison.runs)[1]);
    }

    void findsWhereOneOvertakesTheOther() {
        // 2 ms a sample, against 7 ms and then 0.25 ms a sample: level at a batch of 4.
        std::vector<SweepPoint> steep;
        std::vector<SweepPoint> flat;
        for (const int batch : {1, 2, 4, 8, 16}) {
            steep.push_back({batch, {2.0 * batch, 0.1}});
            flat.push_back({batch, {7 + 0.25 * batch, 0.1}});
        }
        const auto changes = overtakings(steep, flat);
        QCOMPARE(changes.size(), 1U);
        QCOMPARE(changes[0].batch, 8);
        QVERIFY(!changes[0].byBaseline);
        QVERIFY(overtakings(flat, steep).at(0).byBaseline);
        QVERIFY(overtakings(steep, steep).empty());
    }
};

QTEST_GUILESS_MAIN(TestComparison)
#include "test_comparison.moc"
