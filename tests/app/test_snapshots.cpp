// CUDA memory snapshots, through the command line. tests/fixtures/recordings.py has the histories.
#include "tests/support/command_line.h"
#include "tests/support/files.h"

#include <QJsonArray>
#include <QTemporaryDir>

using namespace layerscope::test;

namespace {

constexpr int mebibyte = 1 << 20;

QJsonObject reportOn(const QString& path) {
    return cli({"show", path, "--format", "json"}).json();
}

} // namespace

class TestSnapshots : public QObject {
    Q_OBJECT

    const QString m_fragmented = fixture("recordings/small/fragmented.pickle");

private slots:
    void findsPeaksInASegmentThatWasFreed() {
        const QJsonObject report = reportOn(m_fragmented);
        QCOMPARE(report["peak_requested_bytes"].toInt(), (3 * 6 + 30) * mebibyte);
        QCOMPARE(report["peak_reserved_bytes"].toInt(), (20 + 40) * mebibyte);
        QCOMPARE(report["end_reserved_bytes"].toInt(), 20 * mebibyte);
        QCOMPARE(report["fragmentation"]["stranded_bytes"].toInt(), (2 + 10) * mebibyte);
    }

    void groupsWhatIsAliveByTheUsersOwnLine() {
        QStringList found;
        for (const Record& row : records(cli({"inspect", m_fragmented, "--format", "csv"}).out))
            found << QString("%1:%2 %3 in %4")
                         .arg(row["file"], row["line"])
                         .arg(row["requested_bytes"].toInt() / mebibyte)
                         .arg(row["blocks"]);
        QCOMPARE(found,
                 (QStringList{"/home/train.py:20 30 in 1", "/home/train.py:10 12 in 2", "/home/train.py:11 6 in 1"}));
    }

    void tellsFragmentationFromRealUse() {
        const QJsonValue event = reportOn(m_fragmented)["out_of_memory"].toArray().at(0);
        QCOMPARE(event["asked_bytes"].toInt(), 7 * mebibyte);
        QCOMPARE(event["cached_free_bytes"].toInt(), (6 + 2) * mebibyte);
        QCOMPARE(event["largest_free_bytes"].toInt(), 6 * mebibyte);
        QCOMPARE(event["line"].toInt(), 30);
        VERIFY_CONTAINS(cli({"show", m_fragmented}).out, "The cause is fragmentation");
        VERIFY_CONTAINS(cli({"show", fixture("recordings/small/full.pickle")}).out, "The cause is real use");
    }

    void savesWhole() {
        const QTemporaryDir folder;
        const Result first = cli({"show", m_fragmented, "--format", "json", "--save", folder.filePath("a.lsrun")});
        VERIFY_SUCCEEDED(first);
        QCOMPARE(reportOn(folder.filePath("a.lsrun")), first.json());
    }

    void saysThatOneIsCutOff() {
        const QTemporaryDir folder;
        writeFile(folder.filePath("cut.pickle"), readFile(m_fragmented).chopped(100));
        VERIFY_CONTAINS(cli({"show", folder.filePath("cut.pickle")}).err, "cut off");
    }

    void meetsThePeaksOfRealGpus() {
        const QString folder = qEnvironmentVariable("LAYERSCOPE_REFERENCE_DIR") + "/snapshots/";
        if (qEnvironmentVariableIsEmpty("LAYERSCOPE_REFERENCE_DIR"))
            QSKIP("LAYERSCOPE_REFERENCE_DIR is not set");
        const QJsonObject all = readJson(folder + "expected.json");
        QVERIFY(!all.isEmpty());
        for (const QString& name : all.keys()) {
            const QJsonObject report = reportOn(folder + name);
            for (const QString key : {"peak_requested", "peak_reserved", "start_requested", "end_reserved"})
                QCOMPARE(report[key + "_bytes"], all[name][key]);
            for (const QString key : {"events", "segments", "peak_requested_at_event"})
                QCOMPARE(report[key], all[name][key]);
        }
    }
};

QTEST_GUILESS_MAIN(TestSnapshots)
#include "test_snapshots.moc"
