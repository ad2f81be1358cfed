// The search for harmful layers, on made-up harms whose sum is arithmetic.
#include "core/analysis/values/blame.h"

#include <QTest>

#include <cmath>
#include <map>
#include <numeric>

using namespace layerscope;

class TestBlame : public QObject {
    Q_OBJECT

    static Units firstUnits(int count) {
        Units units(count);
        std::iota(units.begin(), units.end(), 0);
        return units;
    }

    static QList<int> unitsOf(const Blame& blame) {
        QList<int> units;
        for (const Suspect& suspect : blame.found())
            units << suspect.unit;
        return units;
    }

    /// Independent errors, each 1e-5 but for those given.
    Blame::Measure independent(const std::map<int, double>& harms) {
        m_passes = 0;
        return [this, harms](const Units& lowered, int /*inspected*/) {
            ++m_passes;
            double squares = 0;
            for (const int unit : lowered)
                squares += std::pow(harms.contains(unit) ? harms.at(unit) : 1e-5, 2);
            return std::sqrt(squares);
        };
    }

    int m_passes = 0;

private slots:
    void passesGrowWithTheLogarithm() {
        for (const int depth : {6, 10, 16}) {
            const int count = 1 << depth;
            Blame blame;
            blame.search({}, firstUnits(count), {1e-2, 1e-3, 1000}, independent({{count / 3, 0.1}, {count - 2, 0.5}}));
            QCOMPARE(unitsOf(blame), (QList{count - 2, count / 3}));
            QVERIFY(blame.isComplete());
            QVERIFY(m_passes <= 1 + 2 * 2 * depth);
        }
    }

    void theFirstFaultComesFirstAndAHarmlessOneNever() {
        Blame blame;
        blame.search({3, 10, 20, 30}, {0, 1, 2}, {1e-2, 1e-3, 1000}, independent({{10, 0.05}, {30, HUGE_VAL}}));
        QCOMPARE(unitsOf(blame), (QList{10, 30}));
    }

    void layersThatHarmOnlyTogetherAreFound() {
        Blame blame;
        blame.search({}, firstUnits(64), {1e-2, 1e-3, 1000}, [](const Units& lowered, int /*inspected*/) {
            return std::ranges::count(lowered, 5) > 0 && std::ranges::count(lowered, 40) > 0 ? 1.0 : 1e-4;
        });
        QCOMPARE(unitsOf(blame), QList{5});
    }

    void manySmallHarmsEndWithinTheBudget() {
        std::map<int, double> harms;
        for (const int unit : firstUnits(512))
            harms[unit] = 0.01;
        Blame blame;
        blame.search({}, firstUnits(512), {1e-2, 1e-3, 60}, independent(harms));
        QVERIFY(m_passes <= 60 + 2 * 9);
        QVERIFY(!blame.found().empty() && !blame.isComplete());
        QCOMPARE(blame.found().size() + blame.rest().size(), 512);
    }
};

QTEST_GUILESS_MAIN(TestBlame)
#include "test_blame.moc"
