// Findings as the command line gives them: their order, their lines, and the verdicts of comparisons.
#include "core/workspace/source_lines.h"
#include "tests/support/command_line.h"
#include "tests/support/files.h"
#include "tests/support/fresh_preferences.h"
#include "tests/support/recorded_script.h"

#include <QDateTime>
#include <QTest>

using namespace layerscope;
using namespace layerscope::test;

namespace {

/// Its tenth line keeps 4 × 250,000 bytes a step if it is given "leak", and "nan" spoils the fourth loss.
constexpr const char* trainingScript = R"(import sys
import torch
model = torch.nn.Linear(8, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
kept = []
for step in range(1, 41):
    loss = model(torch.ones(4, 8)).square().mean()
    (loss * float("nan") if step == 4 and "nan" in sys.argv else loss).backward()
    if "leak" in sys.argv:
        kept.append(torch.ones(250_000))  # API_TOKEN=MADEUP
    optimizer.step()
    optimizer.zero_grad()
)";

QStringList codesIn(const QJsonObject& report) {
    QStringList codes;
    for (const auto finding : report["findings"].toArray())
        codes << finding.toObject()["code"].toString();
    return codes;
}

} // namespace

class TestFindings : public QObject {
    Q_OBJECT

    const FreshPreferences m_preferences;

    QString recorded(const QString& name, const QStringList& arguments) const {
        QString run = m_preferences.filePath(name + ".lsrun");
        runProgram(QStringList{program(), "record", "--save", run, "--name", name, "--", scriptPython(),
                               m_preferences.filePath("train.py")} +
                   arguments);
        return run;
    }

private slots:
    void initTestCase() { writeFile(m_preferences.filePath("train.py"), trainingScript); }

    void problemsComeFirstWithTheirLines() {
        const QString run = recorded("both", {"leak", "nan"});
        const QJsonObject report = cli({"show", run, "--format", "json"}).json();
        QCOMPARE(codesIn(report).mid(0, 2), QStringList({"loss not finite", "leak"}));
        VERIFY_CONTAINS(report["findings"][0]["text"].toString(), "The loss became NaN at step 4.");
        const QJsonValue leak = report["findings"][1];
        QVERIFY(leak["severity"] == "problem" && leak["file"].toString().endsWith("train.py") && leak["line"] == 10);
        VERIFY_CONTAINS(leak["text"].toString(), "Memory leaks 977 KiB a step.");
        for (const char* format : {"table", "markdown", "html"}) {
            const QString text = cli({"show", run, "--format", format}).out;
            VERIFY_CONTAINS(text, "kept.append(torch.ones(250");
            QVERIFY(!text.contains("MADEUP"));
        }

        // Once the file has been edited, its tenth line may be another.
        QFile script(m_preferences.filePath("train.py"));
        QVERIFY(script.open(QIODevice::ReadWrite) &&
                script.setFileTime(QDateTime::currentDateTime(), QFile::FileModificationTime));
        QVERIFY(!cli({"show", run}).out.contains("kept.append"));
    }

    void aComparisonSaysThatALeakIsGone() {
        const QString before = recorded("before", {"leak"});
        const QString after = recorded("after", {});
        const QJsonObject mended = cli({"compare", before, after, "--format", "json"}).json();
        QCOMPARE(mended["findings"][0]["text"], "The leak is gone: memory grew 977 KiB a step, and is now level. It "
                                                "grew in before, and does not in after.");
        QCOMPARE(codesIn(cli({"compare", after, before, "--format", "json"}).json()).first(), "new leak");
        QCOMPARE(cli({"show", after, "--format", "json"}).json()["findings"][0]["text"],
                 "No memory growth in 40 steps.");
    }

    void oneOfSeveralEqualBlocksIsNoHotspot() {
        QVERIFY(!codesIn(cli({"show", fixture("graphs/stack.pt2"), "--format", "json"}).json()).contains("hotspot"));
        const QJsonValue hotspot =
            cli({"show", fixture("graphs/siamese.pt2"), "--format", "json"}).json()["findings"][0];
        QVERIFY(hotspot["code"] == "hotspot" && hotspot["layer"] == "tower" && hotspot["line"].isNull());
    }

    void aLoggedNanIsAProblem() {
        writeFile(m_preferences.filePath("log.csv"),
                  "epoch,mean_loss,max_memory_allocated_bytes\n1,2.5,100\n2,nan,100\n3,nan,100\n");
        const QJsonObject report = cli({"log", m_preferences.filePath("log.csv"), "--format", "json"}).json();
        QCOMPARE(report["findings"][0]["text"], "The loss became NaN in epoch 2.");
    }

    void theCheapestCardIsThatOfTheWholeJob() {
        const QJsonObject report =
            cli({"forecast", fixture("measured_small.pt2"), "--gpu", "all", "--batch", "64", "--epochs", "10",
                 "--price", "T4=0.01", "--price", "H200=9", "--format", "json"})
                .json();
        QJsonObject smallest;
        QJsonObject t4;
        for (const auto each : report["cards"].toArray()) {
            const QJsonObject card = each.toObject();
            if (card["fits"].toBool() &&
                (smallest.isEmpty() || card["capacity_bytes"].toInteger() < smallest["capacity_bytes"].toInteger()))
                smallest = card;
            t4 = card["card"] == "T4" ? card : t4;
        }
        QCOMPARE(report["recommended"]["smallest"], smallest["card"]);
        QCOMPARE(report["recommended"]["cheapest"], "T4");
        QCOMPARE(t4["job_hours"].toDouble(), 10 * 1e6 / 64 * t4["latency_ms"].toDouble() / 3.6e6);
        QCOMPARE(t4["job_cost"].toDouble(), 0.01 * t4["job_hours"].toDouble());
    }

    void eachEditorGetsTheLineInItsOwnWay() {
        const auto commandFor = [](const char* editor) {
            const ScopedVariable visual("VISUAL", editor);
            const ScopedVariable terminal("TERMINAL", "term");
            return editorCommand("/a b/%2.py", 7).join('|');
        };
        QCOMPARE(commandFor("/opt/code --wait"), "/opt/code|--wait|-g|/a b/%2.py:7");
        QCOMPARE(commandFor("pycharm"), "pycharm|--line|7|/a b/%2.py");
        QCOMPARE(commandFor("hx"), "term|-e|hx|+7|/a b/%2.py");
    }
};

QTEST_GUILESS_MAIN(TestFindings)
#include "test_findings.moc"
