// The greeting, noise and the diagnostic log, with shell scripts in place of the worker.
#include "core/base/terminal_text.h"
#include "tests/support/command_line.h"
#include "tests/support/files.h"

#include <QTemporaryDir>
#include <QTest>

using namespace layerscope::test;

class TestProtocol : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;
    const ScopedVariable m_data{"XDG_DATA_HOME", m_folder.path()};
    const ScopedVariable m_worker{"LAYERSCOPE_WORKER", m_folder.filePath("worker")};
    const ScopedVariable m_real{"REAL_WORKER", QCoreApplication::applicationDirPath() + "/layerscope-worker"};

    Result countWith(const QByteArray& script) const {
        writeFile(m_folder.filePath("worker"), "#!/bin/sh\n" + script + "\n");
        QFile::setPermissions(m_folder.filePath("worker"), QFile::ReadOwner | QFile::WriteOwner | QFile::ExeOwner);
        return cli({"profile", fixture("two_linear.pt2"), "--dry", "--format", "json"});
    }

private slots:
    void noiseBeforeTheGreetingIsLoggedAndIgnored() {
        const Result result = countWith(
            R"(printf 'Welcome\n{"done":{}}\n\377\033[1mno line feed'; echo careful >&2; exec "$REAL_WORKER")");
        VERIFY_SUCCEEDED(result);
        QCOMPARE(result.json()["macs"], 3 * 5 + 5 * 5);
        const QString log = cli({"diagnostics"}).out;
        for (const char* part : {"before its greeting: Welcome", "printed: careful", "two_linear.pt2", "status 0"})
            VERIFY_CONTAINS(log, part);
        QVERIFY(!log.contains('\x1b'));
    }

    void aKindOfMessageFromALaterVersionIsPassedOver() {
        QCOMPARE(countWith(R"("$REAL_WORKER" | sed '1a {"weather":{}}')").json()["macs"], 3 * 5 + 5 * 5);
    }

    void namesWhyItCannotGoOn_data() {
        QTest::addColumn<QByteArray>("script");
        QTest::addColumn<QString>("cause");
        QTest::newRow("version") << QByteArray(R"(echo '{"layerscope":{"protocol":99}}'; exec sleep 600)")
                                 << "version 99";
        QTest::newRow("capability")
            << QByteArray(R"(echo '{"layerscope":{"protocol":1,"capabilities":["devices"]}}'; exec sleep 600)")
            << "cannot carry out 'count'";
        QTest::newRow("no greeting") << QByteArray(R"(echo '{"done":{}}')") << "never greeted";
        QTest::newRow("last words in colour")
            << QByteArray(R"(printf '\033[1;31mbad\033[0m luck\n\033[0m\n' >&2; exit 3)") << "output was: bad luck";
        QTest::newRow("an error in colour")
            << QByteArray("\"$REAL_WORKER\" | sed '1a {\"error\":{\"kind\":\"explained\",\"notice\":"
                          "{\"text\":\"\\\\u001b[1mbad\\\\u001b[0m luck\"}}}'")
            << "bad luck";
        QTest::newRow("noise after it") << QByteArray(R"("$REAL_WORKER" | sed '1a oops')") << "cannot be read";
    }
    void namesWhyItCannotGoOn() {
        QFETCH(const QByteArray, script);
        QFETCH(const QString, cause);
        const Result result = countWith(script);
        QCOMPARE(result.status, 1);
        VERIFY_CONTAINS(result.err, cause);
    }

    void escapeSequencesGoAndTheirWordsStay() {
        using layerscope::withoutEscapes;
        QCOMPARE(withoutEscapes("\x1b[38;2;255;0;0mred\x1b[m \x1b[?25l\x1b[2K[1m é"), "red [1m é");
        QCOMPARE(withoutEscapes("\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\ \x1b]0;title\a!"), "link !");
        QCOMPARE(withoutEscapes("plain\x1b(B\x1b"
                                "7 text"),
                 "plain text");
        QCOMPARE(withoutEscapes("cut\x1b[1;\nnext\x1b]0;x\nlast\x1b"), "cut\nnext\nlast");
    }

    void anExceptionInColourIsQuotedInPlainWords() {
        const ScopedVariable cache("XDG_CACHE_HOME", m_folder.filePath("cache"));
        const QString code = m_folder.filePath("coloured.py");
        writeFile(code, "import torch\n"
                        "def build(): raise ValueError('\\033[31m\\n\\033[1mno\\033[0m such size')\n"
                        "if __name__ == '__main__':\n"
                        "    weight = torch.ones(1, requires_grad=True)\n"
                        "    weight.sum().backward()\n"
                        "    torch.optim.SGD([weight], lr=1).step()\n"
                        "    raise ValueError('\\033[1mno\\033[0m such size')\n");
        const QString summary = m_folder.filePath("summary.txt");
        const auto [built, recorded] =
            cliTwice({"profile", fixture("built/own.ckpt"), "--model", code + ":build", "--python", fixturePython()},
                     {"record", "--output", summary, "--", fixturePython(), code});
        VERIFY_CONTAINS(built.err, "ValueError: no such size");
        VERIFY_CONTAINS(readFile(summary), "ValueError: no such size");
        VERIFY_CONTAINS(recorded.err, "\x1b[1mno"); // the script's own output is left as it is
    }

    void theLogStaysSmall() {
        VERIFY_SUCCEEDED(countWith(R"(yes chatter | head -c 20000000 >&2; echo last words >&2; exec "$REAL_WORKER")"));
        const QString log = cli({"diagnostics"}).out;
        QVERIFY(log.size() < 4'000'000);
        VERIFY_CONTAINS(log, "last words");
    }
};

QTEST_GUILESS_MAIN(TestProtocol)
#include "test_protocol.moc"
