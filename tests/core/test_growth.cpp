// Steady growth is found, and nothing else is taken for it.
#include "core/analysis/memory/growth.h"
#include "tests/support/files.h"

#include <QTest>

#include <cmath>
#include <random>

using namespace layerscope;

namespace {

constexpr double mebibyte = 1 << 20;

MemoryHistory historyOf(int epochs, const std::function<double(int)>& mebibytesAt, Reset reset = Reset::EachEpoch) {
    MemorySeries series{"peak", Measures::PeakAllocated, reset};
    for (int epoch = 1; epoch <= epochs; ++epoch)
        series.points.push_back({static_cast<double>(epoch), std::llround(mebibytesAt(epoch) * mebibyte)});
    series.capacityBytes = std::int64_t{8} << 30;
    MemoryHistory history{.series = {series}};
    assessGrowth(history);
    return history;
}

} // namespace

class TestGrowth : public QObject {
    Q_OBJECT

private slots:
    void givesTheRateAndTheEpochThatRunsOut() {
        const MemoryHistory history = historyOf(10, [](int epoch) { return epoch == 1 ? 1000 : 4000 + 100 * epoch; });
        QCOMPARE(history.growth.value_or(Growth()).bytesPerX, 100 * mebibyte);
        QVERIFY(history.growth.value_or(Growth()).fullAt == 42); // the first with 4000 + 100 n > 8192
        VERIFY_CONTAINS(QString::fromStdString(trendText(history)), "100 MiB an epoch");
        VERIFY_CONTAINS(QString::fromStdString(trendText(history)), "8.00 GiB would run out at epoch 42");
    }

    void findsALeakUnderNoiseAndSpikes() {
        std::mt19937 random(1);
        std::normal_distribution<double> noise(0, 30);
        int found = 0;
        for (int trial = 0; trial < 200; ++trial) {
            const auto history = historyOf(
                60, [&](int epoch) { return 4000 + 10 * epoch + noise(random) + (epoch % 10 == 0 ? 900 : 0); });
            found += std::abs(history.growth.value_or(Growth()).bytesPerX / mebibyte - 10) < 2 ? 1 : 0;
        }
        QVERIFY2(found >= 190, qPrintable(QString::number(found)));
        QCOMPARE(historyOf(5, [](int epoch) { return 4000 + 50 * epoch; }).trend, Trend::Growing);
    }

    void findsALeakThatStartsLate() {
        for (const auto& [epochs, first] : {std::pair{1500, 800}, {1500, 1100}, {1500, 1420}, {40, 28}}) {
            const auto history =
                historyOf(epochs, [first = first](int epoch) { return 317 + std::max(0, epoch - first + 1); });
            QCOMPARE(history.growth.value_or(Growth()).bytesPerX, mebibyte);
            VERIFY_CONTAINS(QString::fromStdString(trendText(history)), QString("from epoch %1,").arg(first));
        }
        std::mt19937 random(3);
        std::normal_distribution<double> noise(0, 30);
        const auto noisy =
            historyOf(1000, [&](int epoch) { return 4000 + 2 * std::max(0, epoch - 700) + noise(random); });
        QVERIFY(std::abs(noisy.growth.value_or(Growth()).bytesPerX / mebibyte - 2) < 0.2);
    }

    void memoryThatIsEmptiedNowAndThenIsNoLeak() {
        for (const int period : {20, 100, 333})
            QCOMPARE(historyOf(998, [period](int epoch) { return 4000 + 5 * (epoch % period); }).trend, Trend::Level);
    }

    void warmUpAndJumpsAreNoLeak() {
        for (const int epochs : {5, 6, 10, 30, 500}) {
            const auto level = [epochs](const std::function<double(int)>& at) {
                return historyOf(epochs, at).trend == Trend::Level;
            };
            QVERIFY(level([](int) { return 4000; }));
            QVERIFY(level([](int epoch) { return 5000 - 5 * epoch; }));
            QVERIFY(level([&](int epoch) { return 4000 - 2000 * std::exp(-5.0 * epoch / epochs); }));
            for (const int end : {2, epochs / 2, epochs * 7 / 10})
                QVERIFY(level([&](int epoch) { return 2000 + 10 * std::min(epoch, end); }));
            for (int jump = 2; jump <= epochs; jump += 1 + epochs / 20)
                QVERIFY(level([&](int epoch) { return epoch < jump ? 4000 : 5000; }));
        }
    }

    void noiseIsAlmostNeverALeak() {
        std::mt19937 random(2);
        std::normal_distribution<double> noise(4000, 200);
        for (const int epochs : {5, 7, 12, 16, 40}) {
            int alarms = 0;
            for (int trial = 0; trial < 2000; ++trial)
                alarms += historyOf(epochs, [&](int) { return noise(random); }).growth ? 1 : 0;
            QVERIFY2(alarms <= 6, qPrintable(QString("%1 in 2000, at %2 epochs").arg(alarms).arg(epochs)));
        }
    }

    void aLevelSeriesClearsARisingPeakOnlyIfItIsWhatStaysAllocated() {
        MemoryHistory history = historyOf(
            10, [](int epoch) { return 4000 + 100 * epoch; }, Reset::Never);
        history.series.push_back(historyOf(
                                     10, [](int) { return 7000; }, Reset::NotAPeak)
                                     .series[0]);
        for (const auto& [measures, trend] :
             {std::pair{Measures::CurrentReserved, Trend::CannotTell}, {Measures::CurrentAllocated, Trend::Level}}) {
            history.series[1].measures = measures;
            assessGrowth(history);
            QCOMPARE(history.trend, trend);
        }
    }

    void aPeakThatIsNeverResetTellsNothing() {
        const auto rising = [](int epoch) { return 4000 + 100 * epoch; };
        QCOMPARE(historyOf(20, rising, Reset::Never).trend, Trend::CannotTell);
        QCOMPARE(historyOf(20, rising, Reset::Unknown).trend, Trend::CannotTell);
        // One that has fallen was reset.
        QCOMPARE(historyOf(
                     20, [&](int epoch) { return epoch == 1 ? 7000 : rising(epoch); }, Reset::Unknown)
                     .trend,
                 Trend::Growing);
        QCOMPARE(historyOf(4, rising).trend, Trend::TooShort);
    }
};

QTEST_GUILESS_MAIN(TestGrowth)
#include "test_growth.moc"
