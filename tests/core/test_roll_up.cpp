// From an operator log or a timeline to a Run, on cases small enough to work out by arithmetic.
#include "core/analysis/model_run.h"
#include "core/analysis/timeline/span_tallies.h"
#include "core/report/charts/layer_charts.h"
#include "tests/support/profiling.h"

using namespace layerscope;
using namespace layerscope::test;

namespace {

TensorUse value(std::int64_t id, const Shape& shape, bool fresh = false) {
    return {.spec = {shape}, .id = id, .bytes = 4 * elementCount(shape), .fresh = fresh};
}

TensorUse weight(const Shape& shape) {
    TensorUse use = value(99, shape);
    use.weight = true;
    return use;
}

/// block(fc(x)), where block applies an in-place ReLU to fc's result and views it.
OperatorLog blockLog() {
    return {.calls = {{""}, {"block", topCall}, {"block.fc", CallIndex(1)}},
            .operations = {{.name = "aten::linear",
                            .call = CallIndex(2),
                            .arguments = {{"input", {value(1, {2, 3})}}, {"weight", {weight({5, 3})}}},
                            .outputs = {value(2, {2, 5}, true)},
                            .peakBytes = 500},
                           {.name = "aten::mm",
                            .depth = 1,
                            .call = CallIndex(2),
                            .arguments = {{"self", {value(0, {2, 3})}}, {"mat2", {weight({3, 5})}}},
                            .outputs = {value(0, {2, 5}, true)}},
                           {.name = "aten::relu_",
                            .call = CallIndex(1),
                            .traits = {.pointwise = true, .inPlace = true},
                            .arguments = {{"self", {value(2, {2, 5})}}},
                            .outputs = {value(3, {2, 5})},
                            .peakBytes = 300},
                           {.name = "aten::view",
                            .call = CallIndex(1),
                            .traits = {.view = true},
                            .arguments = {{"self", {value(3, {2, 5})}}},
                            .outputs = {value(4, {10})},
                            .peakBytes = 300}},
            .inputs = {value(1, {2, 3})},
            .outputs = {value(4, {10})}};
}

Outcome rollUp(const OperatorLog& operatorLog, const Timings* timings = nullptr) {
    auto model = std::make_shared<Model>();
    model->tree.addWeight("block.fc.weight", {{5, 3}}, false, "");
    model->tree.addWeight("unused.weight", {{7}}, false, "");
    return {std::make_shared<Run>(profileRun(model, operatorLog, timings))};
}

} // namespace

class TestRollUp : public QObject {
    Q_OBJECT

private slots:
    void countsOnlyTheOutermostOperatorWithARule() {
        const Costs fc = rollUp(blockLog()).costs("block.fc");
        QCOMPARE(fc.macs, 30);
        QCOMPARE(fc.flops, 60);
        QCOMPARE(fc.activations, 10);
        QCOMPARE(fc.readBytes, 4 * (6 + 15));
        QCOMPARE(fc.writtenBytes, 40);
    }

    void aParentAddsItsOwnOperators() {
        const Outcome outcome = rollUp(blockLog());
        const Costs block = outcome.costs("block");
        QCOMPARE(block.flops, 70);
        QCOMPARE(block.outputBytes, 40); // the in-place result and the view add none
        QCOMPARE(block.writtenBytes, 80);
        QCOMPARE(block.readBytes, 84 + 40);
        QCOMPARE(block.peakBytes, 500);
        QVERIFY(outcome.layer("block").inputs == std::vector<TensorSpec>({{{2, 3}}}));
        QVERIFY(outcome.layer("block").outputs == std::vector<TensorSpec>({{{10}}}));
        QVERIFY(outcome.layer("unused").calls == 0 && !outcome.layer("unused").costs);
        QVERIFY(!outcome.layer("block").time);
    }

    void anUnknownKernelIsFlaggedAndWhatItCallsIsCounted() {
        OperatorLog operatorLog = blockLog();
        operatorLog.operations[0].name = "mine::linear";
        const Outcome outcome = rollUp(operatorLog);
        QCOMPARE(outcome.costs("block.fc").uncounted, std::set<std::string>{"mine::linear"});
        QCOMPARE(outcome.costs().macs, 30);
        VERIFY_CONTAINS(outcome.warnings(), "No cost rule for mine::linear");

        operatorLog.operations[0].traits.composite = true;
        QVERIFY(rollUp(operatorLog).costs().uncounted.empty());
    }

    void timesAreSumsOfMediansAndAgreeWithShares() {
        const Timings timings{
            .latencyMilliseconds = {100, 10, 20, 30, 40},
            .operators = {{"block.fc", "aten::linear", {1, 2, 3, 4, 50}}, {"block", "aten::relu_", {9, 9, 1, 1, 1}}}};
        const Outcome outcome = rollUp(blockLog(), &timings);
        const Duration latency = outcome.execution().latency.value_or(Duration());
        QCOMPARE(latency.milliseconds, 30);
        QVERIFY(latency.spread == 40 - 20);
        QVERIFY(outcome.layer("block.fc").selfMilliseconds == 3);
        QVERIFY(outcome.layer("block").selfMilliseconds == 1);
        QCOMPARE(outcome.layer("block").time.value_or(Duration()).milliseconds, 3 + 1);
        QVERIFY(outcome.layer("block").time.value_or(Duration()).spread == 11 - 5); // of 10, 11, 4, 5, 51
        QVERIFY(outcome.layer("block.fc").timePercent == 75);
        for (const RowTree* table : {&outcome.run->layers, &outcome.run->flatLayers, &outcome.run->operators}) {
            for (const Row& row : *table)
                QCOMPARE(row.timePercent.value_or(-1), row.time ? 100 * row.time->milliseconds / (3 + 1) : -1);
        }
        VERIFY_CONTAINS(outcome.warnings(), "Times vary by 67%");
    }

    void aTimelineFillsTheSameRowsForEachOfItsPasses() {
        Timeline timeline{.names = {"aten::linear", "aten::relu_"},
                          .layers = {{""}, {"block", "", topLayer}, {"block.fc", "", LayerIndex(1)}},
                          .works = {{{.macs = 30, .flops = 60}, Family::MatrixProduct}, {{.flops = 10}}},
                          .hasCosts = true,
                          .duration = 8'000'000};
        auto& spans = timeline.tracks.emplace_back().spans;
        for (const Nanoseconds start : {0, 4'000'000}) {
            spans.add({.start = start, .duration = 3'000'000, .name = 0, .layer = LayerIndex(2), .work = WorkIndex(0)});
            spans.add({.start = start + 3'000'000,
                       .duration = 1'000'000,
                       .name = 1,
                       .layer = LayerIndex(1),
                       .work = WorkIndex(1)});
        }
        const auto run = std::make_shared<Run>(*rollUp(blockLog()).run);
        rollUpSpans(timeline, {0, timeline.duration}, 2, *run);
        const Outcome outcome{run};
        QCOMPARE(outcome.costs("block").flops, 60 + 10);
        QCOMPARE(outcome.layer("block").time.value_or(Duration()).milliseconds, 3 + 1);
        QVERIFY(outcome.layer("block").selfMilliseconds == 1 && outcome.layer("block.fc").timePercent == 75);
        QVERIFY(outcome.layer("block").family == Family::MatrixProduct);
        QCOMPARE(outcome.layer("").sizes.value_or(Sizes()).params, 5 * 3 + 7);
        QVERIFY(run->operators.at(0).type == "linear" && run->operators.at(0).calls == 1);
    }

    void flatViewsAddUpToTheWhole() {
        const Outcome outcome = rollUp(blockLog());
        for (const RowTree* table : {&outcome.run->flatLayers, &outcome.run->operators}) {
            Costs sum;
            for (const Row& row : *table)
                sum += !row.parent ? row.costs.value_or(Costs()) : Costs();
            QCOMPARE(sum.flops, 70);
        }
    }

    void icicleBlocksNest() {
        const Chart chart = icicleChart(rollUp(blockLog()).run, column("flops"));
        QStringList found;
        for (const Chart::Series& family : chart.series) {
            for (const Chart::Box& box : family.boxes)
                found << QString("%1:%2-%3%4")
                             .arg(box.y.low + 0.5)
                             .arg(box.x.low)
                             .arg(box.x.high)
                             .arg(box.label == "own" ? " own" : "");
        }
        found.sort();
        QCOMPARE(found.join(", "), "0:0-70, 1:0-70, 2:0-60, 2:60-70 own");
    }
};

QTEST_GUILESS_MAIN(TestRollUp)
#include "test_roll_up.moc"
