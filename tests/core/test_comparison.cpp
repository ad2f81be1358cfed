// Speed-ups, noise, matching by path and overtaking, on runs whose times are given.
#include "core/analysis/roll_up.h"
#include "core/base/text.h"
#include "core/report/comparison_report.h"
#include "core/report/comparison_summary.h"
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
    return std::make_shared<Run>(
        profileRun(model, {.conditions = {.device = {.id = "cpu"}, .precision = precision}, .calls = {{}}}, &timings));
}

QStringList labelsOf(const std::vector<ComparedLayer>& layers) {
    QStringList labels;
    for (const auto& layer : layers)
        labels << QString::fromStdString(layerLabel(layer));
    return labels;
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
        const auto csv = records(QString::fromStdString(comparisonCsv(example())));
        QCOMPARE(recordFor(csv, "a.x")["speedup"].toDouble(), 10.0);
        QCOMPARE(recordFor(csv, "a")["time_ms_b"].toDouble(), 25.0);
        QCOMPARE(recordFor(csv, "a.y")["within_noise"], "true");
        QCOMPARE(recordFor(csv, "b")["within_noise"], "false");
        QCOMPARE(recordFor(csv, "b")["run_b"], "bfloat16");
        const QJsonObject json = QJsonDocument::fromJson(QByteArray::fromStdString(comparisonJson(example()))).object();
        QCOMPARE(json["speedup"].toDouble(), 100.01 / 40.1);
        QCOMPARE(json["layers"][1]["path"], "a");
        QCOMPARE(json["layers"][1]["speedup"].toDouble(), 70.0 / 25);
        QCOMPARE(json["differences"].toObject().keys(), QStringList("precision"));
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
