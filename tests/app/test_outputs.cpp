// No output of the command line lands on a file that it reads.
#include "tests/support/command_line.h"
#include "tests/support/files.h"

#include <QDir>
#include <QTemporaryDir>
#include <QTest>

using namespace layerscope::test;

namespace {

QByteArray safetensors(const QByteArray& name) {
    const QByteArray header = R"({")" + name + R"(":{"dtype":"F32","shape":[1,1],"data_offsets":[0,4]}})";
    return QByteArray(1, static_cast<char>(header.size())) + QByteArray(7, '\0') + header + QByteArray(4, '\0');
}

} // namespace

class TestOutputs : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;

private slots:
    void initTestCase() {
        QDir::setCurrent(m_folder.path());
        QVERIFY(QDir().mkdir("one") && QDir().mkdir("sharded"));
        writeFile("one/model.safetensors", safetensors("a.weight"));
        writeFile("one/other.safetensors", safetensors("b.weight"));
        writeFile("one/config.json", "{}");
        writeFile("sharded/a.safetensors", safetensors("a.weight"));
        writeFile("sharded/b.safetensors", safetensors("b.weight"));
        writeFile("sharded/model.safetensors.index.json",
                  R"({"weight_map": {"a.weight": "a.safetensors", "b.weight": "b.safetensors"}})");
        QVERIFY(QFile::link("sharded/b.safetensors", "link"));
        QVERIFY(QFile::copy(fixture("convnet.inputs.pt"), "inputs.pt"));
        QVERIFY(QFile::copy(customOperatorLibrary(), "library.so"));
        writeFile("code.py", "pass\n");
    }

    void refuses_data() {
        QTest::addColumn<QStringList>("command");
        QTest::addColumn<QString>("victim");
        const QStringList index{"inspect", "sharded/model.safetensors.index.json"};
        const QStringList profile{"profile", fixture("convnet.pt2")};
        QTest::newRow("a folder's model") << QStringList{"inspect", "one"} << "one/model.safetensors";
        QTest::newRow("its other model") << QStringList{"inspect", "one/"} << "one/other.safetensors";
        QTest::newRow("a config") << QStringList{"inspect", "one/model.safetensors"} << "one/config.json";
        QTest::newRow("an index") << QStringList{"inspect", "sharded"} << "sharded/model.safetensors.index.json";
        QTest::newRow("a shard") << index << "sharded/a.safetensors";
        QTest::newRow("a link to one") << index + QStringList{"--by", "value"} << "link";
        QTest::newRow("an input") << profile + QStringList{"--input", "file:inputs.pt"} << "inputs.pt";
        QTest::newRow("a library") << profile + QStringList{"--load-library", "library.so"} << "library.so";
        QTest::newRow("code") << QStringList{"profile", "one", "--model", "code.py:Net(a=':')"} << "code.py";
    }
    void refuses() {
        QFETCH(const QStringList, command);
        QFETCH(const QString, victim);
        const QByteArray before = readFile(victim);
        for (const char* flag : {"--output", "--save"}) {
            const Result result = cli(command + QStringList{flag, victim});
            QCOMPARE(result.status, 1);
            VERIFY_CONTAINS(result.err, "being read");
            QCOMPARE(readFile(victim), before);
        }
    }

    void aReportMayLieBesideTheModel() {
        for (int time = 0; time < 2; ++time)
            VERIFY_SUCCEEDED(cli({"inspect", "one", "--output", "one/report.json"}));
        QCOMPARE(readJson("one/report.json")["params"], 1);
    }

    void showRoutesAFileAsADropDoes() {
        writeFile("train.csv", "epoch,mem_mib\n1,10\n");
        const auto originOf = [](const QString& file) {
            return cli({"show", file, "--format", "json"}).json().value("origin");
        };
        QCOMPARE(originOf("train.csv"), "log");
        QCOMPARE(originOf(fixture("two_linear.pt2")), "dry");
        QCOMPARE(originOf(testData("runs/forecast-v1.lsrun")), "forecast");
        const Result pickled = cli({"show", fixture("built/whole.pt")});
        VERIFY_SUCCEEDED(pickled);
        VERIFY_CONTAINS(pickled.err, "--trust");
        QVERIFY(!QFile::exists("unpickled"));
    }
};

QTEST_GUILESS_MAIN(TestOutputs)
#include "test_outputs.moc"
