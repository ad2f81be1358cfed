// Units, CSV and atomic writes.
#include "core/base/error.h"
#include "core/base/units.h"
#include "core/report/csv.h"
#include "core/report/text_report.h"
#include "core/report/text_table.h"
#include "core/store/output_file.h"
#include "tests/support/profiling.h"

#include <QDir>
#include <QTemporaryDir>

#include <sys/resource.h>

#include <csignal>

using namespace layerscope;
using namespace layerscope::test;

class TestReport : public QObject {
    Q_OBJECT

private slots:
    void writesUnits() {
        QCOMPARE(countText(950), "950");
        QCOMPARE(countText(25'557'032), "25.6 M");
        QCOMPARE(countText(999'960), "1.00 M");
        QCOMPARE(bytesText(512), "512 B");
        QCOMPARE(bytesText(1536), "1.50 KiB");
        QCOMPARE(bytesText(3.0 * 1024 * 1024 * 1024), "3.00 GiB");
        QCOMPARE(timeText(0.084), "84.0 µs");
        QCOMPARE(timeText(1500), "1.50 s");
        QCOMPARE(groupedText(25'557'032), "25,557,032");
        QCOMPARE(displayText({}, Unit::Count), "–");
    }

    void csvKeepsTextFromAFileAsText() {
        const QString csv = QString::fromStdString(runCsv(*inspect(fixture("odd_names.pt")).run, Grouping::Tree));
        QCOMPARE(csv, "path,type,depth,params,buffers,weight_bytes\r\n"
                      ",,0,12,0,48\r\n"
                      "'=SUM(A1),,1,2,0,8\r\n"
                      "<b>bold<,,1,2,0,8\r\n"
                      "\"say \"\"a,b\"\"\",,1,2,0,8\r\n"
                      "'@x,,1,2,0,8\r\n"
                      "'-1,,1,2,0,8\r\n"
                      "größe,,1,2,0,8\r\n");
        QCOMPARE(printable("a\x1b[2Jb"), "a?[2Jb");
    }

    void releasedColumnsKeepTheirNamesAndOrder() {
        const Outcome outcome = profile(fixture("two_linear.pt2"));
        VERIFY_RAN(outcome);
        const QString csv = QString::fromStdString(runCsv(*outcome.run, Grouping::Tree));
        QVERIFY(csv.startsWith(
            "path,type,depth,input_shapes,output_shapes,calls,params,buffers,macs,flops,activations,"
            "weight_bytes,output_bytes,read_bytes,written_bytes,peak_bytes,time_ms,time_spread_ms,"
            "self_time_ms,time_percent,host_transfers,host_transfer_bytes,uncounted,origin,device,dtype"));
        QCOMPARE(recordFor(records(csv), "0")["time_ms"], ""); // not timed, so not 0
    }

    void aFailedWriteLeavesTheOldFile() {
        const QTemporaryDir folder;
        const QString path = folder.filePath("out.csv");
        writeFile(path, "old");
        rlimit usual{};
        getrlimit(RLIMIT_FSIZE, &usual);
        const rlimit tiny{10, usual.rlim_max};
        std::signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &tiny);
        QString error;
        try {
            writeAtomically(path.toStdString(), std::string(100, 'x'));
        } catch (const Error& refused) {
            error = refused.what();
        }
        setrlimit(RLIMIT_FSIZE, &usual);
        VERIFY_CONTAINS(error, "out.csv: File too large");
        QCOMPARE(readFile(path), "old");
        QCOMPARE(QDir(folder.path()).entryList(QDir::Files | QDir::Hidden), QStringList{"out.csv"});
    }

    void aWriteGoesThroughALink() {
        const QTemporaryDir folder;
        writeFile(folder.filePath("real"), "old");
        QVERIFY(QFile::link(folder.filePath("real"), folder.filePath("link")));
        writeAtomically(folder.filePath("link").toStdString(), "new");
        QCOMPARE(readFile(folder.filePath("real")), "new");
    }
};

QTEST_GUILESS_MAIN(TestReport)
#include "test_report.moc"
