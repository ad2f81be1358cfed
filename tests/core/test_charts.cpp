// The descriptions of charts and their SVG, on runs small enough to work out by arithmetic.
#include "core/report/charts/comparison_charts.h"
#include "core/report/charts/histogram.h"
#include "core/report/charts/history_chart.h"
#include "core/report/charts/labels.h"
#include "core/report/charts/layer_charts.h"
#include "core/report/charts/memory_charts.h"
#include "core/report/charts/report_charts.h"
#include "core/report/charts/script_charts.h"
#include "core/report/charts/svg.h"
#include "core/report/charts/ticks.h"

#include <QRegularExpression>
#include <QTest>
#include <QXmlStreamReader>

#include <cmath>

using namespace layerscope;

namespace {

constexpr std::int64_t mebibyte = 1 << 20;

std::shared_ptr<const Run> shared(Run run) {
    return std::make_shared<const Run>(std::move(run));
}

/// A model of the layers "a" and "b", which take these times. Each does 1000 FLOPs on 100 bytes.
Run timedRun(const std::string& name, double first, double second) {
    const auto row = [](const std::string& path, int place, double milliseconds) {
        return Row{.path = path,
                   .parent = place > 0 ? topRow : RowIndex(),
                   .depth = place > 0 ? 1 : 0,
                   .layer = RowIndex(place),
                   .calls = 1,
                   .costs = Costs{.flops = place > 0 ? 1000 : 2000, .readBytes = 100},
                   .time = Duration{milliseconds, 0.1},
                   .bound = Bound::Memory};
    };
    return {.label = {.name = name},
            .file = "model.pt",
            .origin = Origin::Measured,
            .model = std::make_shared<const Model>(),
            .execution = Execution{.latency = Duration{first + second, 0.1}},
            .layers = {row("", 0, first + second), row("a", 1, first), row("b", 2, second)},
            .flatLayers = {row("a", 1, first), row("b", 2, second)}};
}

Run logOf(std::vector<MemoryPoint> points, std::optional<std::int64_t> capacity = std::nullopt) {
    const MemorySeries series{"memory",     Measures::PeakAllocated, Reset::EachEpoch,
                              XUnit::Epoch, std::move(points),       capacity};
    return {.file = "train.log", .origin = Origin::Log, .history = MemoryHistory{.series = {series}}};
}

Chart::Hit hitAt(const Chart& chart, double x, double y) {
    return chart.hitAt({{x, y}, {1.001 * x, 1.001 * y}});
}

QString ticksText(const Chart::Axis& axis, Interval view, double room = 5) {
    QStringList texts;
    for (const Tick& tick : ticksOf(axis, view, room))
        texts << QString::fromStdString(tick.text);
    return texts.join(", ");
}

QStringList titlesOf(const std::vector<Chart>& charts) {
    QStringList titles;
    for (const Chart& chart : charts)
        titles << QString::fromStdString(chart.title);
    return titles;
}

/// What an XML parser finds in a chart's SVG.
struct Drawn {
    explicit Drawn(const Chart& chart) : source(QByteArray::fromStdString(svgText(chart))) {
        QXmlStreamReader xml(source);
        while (!xml.atEnd()) {
            if (xml.readNext() != QXmlStreamReader::StartElement)
                continue;
            elements << xml.name().toString();
            if (xml.name() == u"path")
                paths[xml.attributes().value("fill").toString() + xml.attributes().value("stroke").toString()] +=
                    xml.attributes().value("d");
            else if (xml.name() == u"svg")
                plot = {xml.attributes().value("width").toDouble(), xml.attributes().value("height").toDouble()};
            else if (xml.name() == u"text")
                texts << xml.readElementText();
        }
        isWellFormed = !xml.hasError();
    }

    QByteArray source;
    bool isWellFormed = false;
    QSet<QString> elements;
    QStringList texts;
    /// By their fill and stroke.
    QMap<QString, QString> paths;
    /// Of the area between the axes.
    QSizeF plot;
};

} // namespace

class TestCharts : public QObject {
    Q_OBJECT

private slots:
    void ticksAreRoundInTheirUnit() {
        QCOMPARE(ticksText({.unit = Unit::Bytes}, {0, 10.0 * mebibyte}),
                 "0, 2.00 MiB, 4.00 MiB, 6.00 MiB, 8.00 MiB, 10.0 MiB");
        QCOMPARE(ticksText({.unit = Unit::Number}, {0.9, 3.1}), "1, 2, 3");
        QCOMPARE(ticksText({.unit = Unit::Seconds}, {0, 1400}, 2), "0, 10 min 0 s, 20 min 0 s");
        QCOMPARE(ticksText({}, {-0.25, 0.25}), "-0.2, -0.1, 0, 0.1, 0.2");
        QCOMPARE(ticksText({.unit = Unit::Number, .logarithmic = true}, {0.4, 9}), "1, 2, 4, 8");
        QCOMPARE(ticksText({.unit = Unit::Count, .logarithmic = true}, {0.05, 2000}), "0.1, 1, 10, 100, 1.00 k");
        QCOMPARE(ticksText({.logarithmic = true}, {1e-7, 1e-5}), "1e-07, 1e-06, 1e-05");
        QCOMPARE(ticksText({.rowNames = {"a", "b", "c", "d"}}, {-0.5, 3.5}, 2), "a, c");
    }

    void aCapacityFarAboveTheLinesStaysOutOfView() {
        const std::vector<MemoryPoint> points{{1, 100 * mebibyte}, {2, 200 * mebibyte}};
        const Chart near = historyChart(shared(logOf(points, 600 * mebibyte)));
        QCOMPARE(near.series.at(0).points.at(1).y, 200.0 * mebibyte);
        QVERIFY(near.y.range.high > 600 * mebibyte);
        QCOMPARE(hitAt(near, 1.8, 1).tooltip, "Epoch 2 · 200 MiB · peak allocated, reset each epoch");
        const Chart far = historyChart(shared(logOf(points, 8192 * mebibyte)));
        QVERIFY(far.y.range.high < 300 * mebibyte);
        QCOMPARE(far.series.at(1).name, "device capacity, 8.00 GiB (above the chart)");
    }

    void aStepStacksItsPartsAndPointsAtLayers() {
        Run run = timedRun("", 1, 1);
        run.step = {{.layer = RowIndex(1), .weights = 10, .savedActivations = 5},
                    {.layer = RowIndex(2), .weights = 10, .savedActivations = 20},
                    {.phase = Phase::Backward, .layer = RowIndex(2), .weights = 10, .gradients = 10},
                    {.phase = Phase::Optimizer, .weights = 10}};
        const Chart chart = stepChart(shared(run));
        QCOMPARE(chart.series.at(0).points.at(1).y, 10);
        QCOMPARE(chart.series.at(4).points.at(1).y, 30);
        QCOMPARE(chart.dividers, (std::vector<double>{2, 3}));
        QVERIFY(chart.labels.back().text.starts_with("peak 30 B, in the forward pass of b"));
        QCOMPARE(hitAt(chart, 2.5, 1).item, 2);
        QVERIFY(!hitAt(chart, 3.5, 1).item);
        const auto marked = chart.highlightOf(2).boxes;
        QVERIFY(marked.size() == 1 && marked[0].x == Interval({1, 3}));
    }

    void aSlowFirstStepRunsOffTheTopAndNanIsNoPoint() {
        Script script;
        for (int step = 1; step <= 20; ++step) {
            script.steps.push_back({.number = step,
                                    .steps = 1,
                                    .seconds = {.data = 0.001, .forward = step == 1 ? 60 : 0.002},
                                    .losses = {step == 20 ? std::nan("") : 1.0 / step},
                                    .stepsWithLoss = 1});
        }
        const auto run = shared({.origin = Origin::Recorded, .script = script});
        const Chart times = stepTimeChart(run, XUnit::Step);
        QCOMPARE(times.series.at(1).points.at(5).y, 3.0);
        QVERIFY(times.y.range.high < 10);
        const Chart loss = lossChart(run, XUnit::Step);
        QCOMPARE(loss.series.at(0).points.size(), 19);
        QCOMPARE(hitAt(loss, 4.2, 1).tooltip, "Step 4\nLoss 0.25");
        QCOMPARE(titlesOf(chartsOf(run)), QStringList({"Time of each step", "Loss"}));
    }

    void aRooflineFindsTheNearestLayer() {
        Run run = timedRun("", 1, 4);
        QVERIFY(rooflineChart(shared(run)).empty());
        run.roof = Roof{"Card", 1e9, 1e7};
        const Chart chart = rooflineChart(shared(run));
        QCOMPARE(chart.series.at(0).points.at(1).x, 100);
        QCOMPARE(chart.series.at(1).name, "memory-bound");
        QCOMPARE(hitAt(chart, 10, 1000 / 0.004).item, 2);
        QVERIFY(!hitAt(chart, 10, 1000 / 0.002).item);
    }

    void speedupsGrowFromOneAndNoiseIsADot() {
        const Comparison comparison =
            compareRuns({shared(timedRun("before", 4, 2)), shared(timedRun("after", 1, 2.01))});
        const Chart chart = layerSpeedupChart(ChartedRuns(comparison.runs), layersAtDepth(comparison, 1));
        QCOMPARE(chart.y.rowNames, (std::vector<std::string>{"a", "b"}));
        QVERIFY(chart.series.at(0).boxes.at(0).x == Interval({1, 4}));
        QCOMPARE(chart.series.at(0).boxes.size(), 1);
        QCOMPARE(chart.series.at(1).name, "no change beyond the noise");
        QCOMPARE(hitAt(chart, 1, 1.2).item, 1);
        QCOMPARE(titlesOf(chartsOf(comparison)), QStringList({"Time of each layer", "Speed-up of each layer"}));
    }

    void aHistogramHasABoxForEachBinWithValues() {
        const Chart chart = histogramChart({.min = -1, .max = 2, .histogram = {1200, 0, 3}}, "model.pt", "weight");
        QCOMPARE(chart.series.at(0).boxes.size(), 2);
        QCOMPARE(hitAt(chart, -0.5, 1).tooltip, "1,200 from -1 to 0");
        QVERIFY(histogramChart({}, "model.pt", "weight").empty());
    }

    void aForecastNeverLooksMeasured() {
        Run run = timedRun("", 1, 3);
        run.origin = Origin::Forecast;
        run.settings.task = ForecastTask{.training = TrainSettings()};
        run.forecast = Forecast{.peaks = {.batch = 8, .allocatedBytes = mebibyte, .reservedBytes = 2 * mebibyte}};
        const auto charts = chartsOf(shared(run));
        QCOMPARE(charts.size(), 3);
        for (const Chart& chart : {charts[0], charts[1]}) {
            for (const Chart::Series& line : chart.series)
                QVERIFY(line.name.ends_with("(forecast)") && line.stroke == Chart::Stroke::Dashed);
        }
        QVERIFY(Drawn(charts[2]).paths.contains("url(#chart-hatch)"));
    }

    void theSvgDrawsBoxesToScale() {
        const Drawn drawn(icicleChart(shared(timedRun("", 1, 3)), column("time_ms")));
        QVERIFY(drawn.isWellFormed);
        const auto match = QRegularExpression(R"(M0 \d+h\d+v\d+H0zM(\d+) )").match(drawn.paths["#999999"]);
        QCOMPARE(match.captured(1).toDouble(), std::round(drawn.plot.width() / 4));
        QVERIFY(drawn.texts.contains("a") && drawn.texts.contains("b") && drawn.texts.contains("Depth"));
    }

    void theSvgOfALongSeriesIsSmallAndKeepsItsPeak() {
        std::vector<MemoryPoint> points;
        points.reserve(200'000);
        for (int x = 0; x < 200'000; ++x)
            points.push_back({static_cast<double>(x), x == 123'457 ? 1000 : 100 + x % 7});
        Chart chart = historyChart(shared(logOf(points)));
        chart.y.range = {0, 2000};
        const Drawn drawn(chart);
        QVERIFY(drawn.isWellFormed && drawn.source.size() < 50'000);
        QCOMPARE(drawn.paths["none#1f83c6"].count(QString(" %1L").arg(drawn.plot.height() / 2, 0, 'f', 1)), 1);
    }

    void theSvgSaysWhichRowsItLeavesOut() {
        Chart chart{.y = {.limits = Interval{-0.5, 499.5}, .downward = true}, .series = {{.mark = Chart::Mark::Boxes}}};
        chart.y.rowNames.resize(500, "layer");
        const Drawn drawn(chart);
        QCOMPARE(drawn.texts.count("layer"), 60);
        QVERIFY(drawn.texts.contains("The first 60 of 500 rows are shown."));
    }

    void aShortenedLabelKeepsItsLettersWhole() {
        QCOMPARE(shortened("größer", 6, false), "größer");
        QCOMPARE(shortened("größer", 4, false), "grö…");
        QCOMPARE(shortened("größer", 4, true), "…er");
    }

    void textFromAFileStaysTextInTheSvg() {
        const std::string odd = "</text><script>\"x\" & 'y'";
        const Chart chart{.title = odd,
                          .x = {.title = odd},
                          .y = {.title = "control \x01", .range = {-0.5, 0.5}, .rowNames = {odd}},
                          .series = {{.name = odd, .mark = Chart::Mark::Boxes, .boxes = {{{0, 1}, {0, 0.5}, odd}}}},
                          .labels = {{.text = odd}}};
        const Drawn drawn(chart);
        QVERIFY(drawn.isWellFormed && !drawn.elements.contains("script"));
        QCOMPARE(drawn.texts.count(QString::fromStdString(odd)), 5);
    }
};

QTEST_GUILESS_MAIN(TestCharts)
#include "test_charts.moc"
