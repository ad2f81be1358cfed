// Files that are damaged, or made to be too much: each is read, or refused with a reason.
#include "core/base/error.h"
#include "core/formats/read_model.h"
#include "core/formats/values/tensor_values.h"
#include "tests/support/profiling.h"

#include <QTemporaryDir>

#include <rapidcheck.h>

using namespace layerscope;
using namespace layerscope::test;

class TestHostileFiles : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;

    QString written(const QByteArray& bytes) const {
        writeFile(m_folder.filePath("file"), bytes);
        return m_folder.filePath("file");
    }

    Outcome inspectPickle(const QByteArray& opcodes) const { return inspect(written("\x80\x04" + opcodes + ".")); }

private slots:
    void aChangedFileIsReadOrRefused_data() {
        QTest::addColumn<QString>("file");
        for (const char* file : {"legacy1.pt", "parallel.pt", "plain.pkl", "model.safetensors", "several.pt",
                                 "rezipped.zip", "wrapped.zip"})
            QTest::newRow(file) << fixture("kinds/") + file;
    }

    void aChangedFileIsReadOrRefused() {
        QFETCH(const QString, file);
        const QByteArray sound = readFile(file);
        QVERIFY(rc::check([&] {
            QByteArray bytes = sound;
            const auto place = rc::gen::resize(100, rc::gen::inRange<qsizetype>(0, bytes.size()));
            for (int changes = *rc::gen::inRange(1, 5); changes > 0; --changes)
                bytes[*place] = *rc::gen::resize(100, rc::gen::arbitrary<char>());
            try {
                const Model model = readModel(written(bytes).toStdString());
                checkWeights(*model.contents, [left = 100](double) mutable { return left-- > 0; });
                return model.contents->shares.total() == bytes.size() && model.contents->shares.rest >= 0;
            } catch (const Error& error) {
                return *error.what() != '\0';
            }
        }));
    }

    void everyCutIsRefused() {
        for (const char* file : {"kinds/legacy2.pt", "kinds/model.safetensors", "kinds/zip2.pt"}) {
            const QByteArray sound = readFile(fixture(file));
            for (qsizetype length = 30; length < sound.size(); length += 7)
                VERIFY_CONTAINS(inspect(written(sound.left(length))).error, "again");
        }
    }

    void sharingAndCyclesAddOneNodeEach() {
        // Each tuple holds the one before it twice, so that there are 2^200 paths to the first.
        const Outcome doubled = inspectPickle("]" + QByteArray("2\x86").repeated(200));
        VERIFY_RAN(doubled);
        QVERIFY(doubled.run->model->contents->values.size() <= 401);
        const Outcome cyclic = inspectPickle("]2a");
        VERIFY_RAN(cyclic);
        QCOMPARE(cyclic.run->model->contents->values.at(1).sameAs, 0);
    }

    void refusesWhatIsPastItsLimits() {
        VERIFY_CONTAINS(inspectPickle("N" + QByteArray(100'000, '\x85')).error, "limit of 1,000");
        VERIFY_CONTAINS(inspectPickle(QByteArray(5'000'000, ']')).error, "limit of 4 million");
        VERIFY_CONTAINS(inspect(fixture("bomb.pt")).error, "limit of 256 MiB");
        VERIFY_CONTAINS(inspect(written(QByteArray::fromHex("ffffffff00000000") + "{}")).error, "limit of 100 MB");
        QByteArray crowded = readFile(fixture("kinds/zip2.pt"));
        crowded[crowded.lastIndexOf("PK\x06\x06") + 35] = 1; // 16 million more entries
        VERIFY_CONTAINS(inspect(written(crowded)).error, "million entries");
    }

    void readsTheTextProtocol() {
        const Outcome outcome = inspectPickle("(dp0\nS'a\\x41'\np1\nL12L\nsVb\\u00e9\nF0.5\nsI01\n(ios\nsystem\ns");
        VERIFY_RAN(outcome);
        const FileContents& contents = *outcome.run->model->contents;
        QCOMPARE(contents.values.at(1).name + contents.values[1].text, "aA12");
        QCOMPARE(contents.values.at(2).name + contents.values[2].text, "b\u00e90.5");
        QCOMPARE(contents.unsafeImports(), std::vector<std::string>{"os.system"});
    }
};

QTEST_GUILESS_MAIN(TestHostileFiles)
#include "test_hostile_files.moc"
