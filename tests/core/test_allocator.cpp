// The model of CUDA's caching allocator, and the search for the largest batch.
#include "core/analysis/forecast/batch_search.h"
#include "core/analysis/forecast/replay.h"
#include "core/analysis/memory/caching_allocator.h"
#include "tests/support/files.h"

#include <QDir>

using namespace layerscope;
using namespace layerscope::test;

namespace {

constexpr std::int64_t mib = 1 << 20;

/// A positive size allocates, and -n frees what the n-th event allocated.
Allocations eventsOf(const std::vector<std::int64_t>& sizes) {
    Allocations events;
    for (const auto size : sizes)
        events.push_back(
            {size > 0 ? events.size() : static_cast<std::size_t>(-size - 1), std::max<std::int64_t>(size, 0)});
    return events;
}

ForecastTask within(std::int64_t budget) {
    return {.card = Card{.bytes = budget}, .contextBytes = 0};
}

} // namespace

class TestAllocator : public QObject {
    Q_OBJECT

private slots:
    void roundsAndSplitsByTheRules() {
        const auto peaks = [](const std::vector<std::int64_t>& sizes) {
            const ForecastPeaks found = replay({.events = eventsOf(sizes)}, {});
            return std::pair(found.allocatedBytes, found.reservedBytes);
        };
        QCOMPARE(peaks({1, 513}), std::pair(std::int64_t{512 + 1024}, 2 * mib));
        QCOMPARE(peaks({2 * mib, 2 * mib}), std::pair(4 * mib, 20 * mib));
        QCOMPARE(peaks({11 * mib}), std::pair(12 * mib, 12 * mib)); // a rest of 1 MiB is not split off
        QCOMPARE(peaks({8 * mib, 8 * mib, -1, -2, 18 * mib}), std::pair(18 * mib, 20 * mib));
    }

    void givesEmptySegmentsBackBeforeItFails() {
        const Simulation steps{.events = eventsOf({30 * mib, -1, 40 * mib})};
        QCOMPARE(replay(steps, {}).reservedBytes, 70 * mib);
        QCOMPARE(replay(steps, within(50 * mib)).reservedBytes, 40 * mib);
        QVERIFY(replay(steps, within(40 * mib)).fits && !replay(steps, within(39 * mib)).fits);
        QVERIFY(std::abs(marginOf(steps, within(50 * mib)).value_or(0) - 10 * mib) <= mib);
        QVERIFY(std::abs(marginOf(steps, within(30 * mib)).value_or(0) + 10 * mib) <= mib);
    }

    void findsTheLargestBatchInFewSteps() {
        for (const std::int64_t budget : {500, 1007, 1100, 50'000, 3'000'000}) {
            for (const std::int64_t start : {1, 32, 90'000}) {
                int calls = 0;
                const auto peaksAt = [&](std::int64_t batch) {
                    ++calls;
                    const std::int64_t bytes = 1000 + 7 * batch;
                    return ForecastPeaks{batch, bytes, bytes, bytes <= budget};
                };
                QCOMPARE(largestFittingBatch(peaksAt(start), budget, 100'000, peaksAt).value_or(-1),
                         std::clamp<std::int64_t>((budget - 1000) / 7, 0, 100'000));
                QVERIFY(calls < 25);
            }
        }
    }

    void picksEveryAddressThatRealGpusDid() {
        if (qEnvironmentVariableIsEmpty("LAYERSCOPE_REFERENCE_DIR"))
            QSKIP("LAYERSCOPE_REFERENCE_DIR is not set");
        const QFileInfoList files =
            QDir(qEnvironmentVariable("LAYERSCOPE_REFERENCE_DIR") + "/allocator").entryInfoList(QDir::Files);
        QVERIFY(!files.isEmpty());
        for (const QFileInfo& file : files) {
            std::pair<std::int64_t, std::int64_t> offered;
            CachingAllocator allocator([&](std::int64_t bytes) {
                return bytes == offered.second ? std::optional(std::exchange(offered, {}).first) : std::nullopt;
            });
            QByteArrayList peaks;
            for (const QByteArray& line : readFile(file.filePath()).split('\n')) {
                const QByteArrayList words = line.split(' ');
                const std::int64_t address = words.value(1).toLongLong();
                const std::int64_t bytes = words.value(2).toLongLong();
                if (words[0] == "had_segment")
                    allocator.addSegment(address, bytes);
                else if (words[0] == "had_block")
                    allocator.occupy(address, bytes);
                else if (words[0] == "new_segment")
                    offered = {address, bytes};
                else if (words[0] == "alloc")
                    QCOMPARE(allocator.allocate(bytes).value_or(-1), address);
                else if (words[0] == "free")
                    allocator.free(address);
                else if (words[0] == "release_segment")
                    allocator.releaseSegment(address);
                else if (words.value(1) == "peak_allocated")
                    peaks = words;
            }
            QCOMPARE(allocator.peakAllocatedBytes(), peaks.value(2).toLongLong());
            QCOMPARE(allocator.peakReservedBytes(), peaks.value(4).toLongLong());
        }
    }
};

QTEST_GUILESS_MAIN(TestAllocator)
#include "test_allocator.moc"
