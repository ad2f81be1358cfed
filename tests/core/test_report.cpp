// Units, the formats of a report, and atomic writes.
#include "core/base/error.h"
#include "core/base/units.h"
#include "core/report/formats/formats.h"
#include "core/report/formats/text_format.h"
#include "core/report/run_report.h"
#include "core/report/tables/columns.h"
#include "core/store/output_file.h"
#include "tests/support/profiling.h"

#include <QDir>
#include <QTemporaryDir>

#include <sys/resource.h>

#include <csignal>

using namespace layerscope;
using namespace layerscope::test;

namespace {

/// Has `text` in every place of a document.
Report reportSaying(const std::string& text) {
    const Section section{.heading = text,
                          .paragraphs = {text},
                          .drawings = {{text, "<svg/>"}},
                          .table = namedValues(text, "Value", {{text, "1"}}),
                          .notes = {text}};
    return listReport({text, text, {{text, text, Unit::Text}}, {{.title = text, .text = text}}, {text}, {section}},
                      section.table, "rows");
}

/// A root with three children, each of which has three of its own.
Table treeOfThirteen() {
    std::vector<NamedValue> rows{{"root"}};
    for (int row = 0; row < 12; ++row)
        rows.push_back({std::to_string(row), "", row % 4 == 0 ? 1 : 2});
    return namedValues("Name", "Value", rows);
}

} // namespace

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
        const QString csv = QString::fromStdString(writeCsv(runReport(inspect(fixture("odd_names.pt")).run)));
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

    void markdownKeepsTextFromAFileAsText_data() {
        QTest::addColumn<QString>("escaped"); // by the rules of CommonMark and of GitHub's extensions
        QTest::newRow("<img src=x>") << R"(\<img src=x\>)";
        QTest::newRow("[a](b) *c* `d`") << R"(\[a\](b) \*c\* \`d\`)";
        QTest::newRow("a|b\n# c") << R"(a\|b?\# c)";
        QTest::newRow("- a &amp;") << R"(\- a \&amp;)";
        QTest::newRow("1. a") << R"(1\. a)";
        QTest::newRow("http://a www.b @c") << R"(http\://a www\.b @&#8203;c)";
    }

    void markdownKeepsTextFromAFileAsText() {
        QFETCH(const QString, escaped);
        const QString markdown = QString::fromStdString(writeMarkdown(reportSaying(QTest::currentDataTag())));
        // The title, the conditions, a headline and a finding with two each, a notice, and five in the section.
        QCOMPARE(markdown.count(escaped), 12);
        VERIFY_CONTAINS(markdown, "| " + escaped + " | Value |\n|:--|--:|\n| " + escaped + " | 1 |\n");
    }

    void htmlKeepsTextFromAFileAsText() {
        const QString html = QString::fromStdString(writeHtml(reportSaying("\"><script>")));
        QVERIFY(!html.contains("<script") && !html.contains("<svg"));
        VERIFY_CONTAINS(html, "<h1>&#34;&#62;&#60;script&#62;</h1>");
        VERIFY_CONTAINS(html, "src=\"data:image/svg+xml,%3Csvg/%3E\"");
    }

    void aLongTreeLosesItsDeepestLevelAndAListKeepsItsEnds() {
        Table table = treeOfThirteen();
        QCOMPARE(shortened(table, 13).note, "");
        QCOMPARE(shortened(table, 12).table.rows, 4U);
        QCOMPARE(shortened(table, 12).table.columns[0].text(3), "8");
        table.depth = nullptr;
        const auto [list, note] = shortened(table, 3);
        VERIFY_CONTAINS(QString::fromStdString(note), "One row in 5");
        QCOMPARE(list.rows, 4U); // rows 0, 5, 10 and 12
        QCOMPARE(list.columns[0].text(0) + " " + list.columns[0].text(3), "root 11");
    }

    void releasedColumnsKeepTheirNamesAndOrder() {
        const Outcome outcome = profile(fixture("two_linear.pt2"));
        VERIFY_RAN(outcome);
        const QString csv = QString::fromStdString(writeCsv(runReport(outcome.run)));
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
