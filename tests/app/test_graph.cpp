// The graph on the command line. The expected edges are read off the models in tests/fixtures/graph_files.py.
#include "tests/support/command_line.h"

#include <QProcess>
#include <QTemporaryDir>
#include <QXmlStreamReader>

using namespace layerscope::test;

namespace {

Result graph(const QString& file, const QStringList& more) {
    return cli(QStringList{"graph", QFile::exists(file) ? file : fixture("graphs/" + file)} + more);
}

/// As "from > to 1x3", with the path of a layer and the type of anything else.
QStringList edgesOf(const QString& file, const QStringList& more = {}) {
    const QJsonObject report = graph(file, QStringList{"--format", "json"} + more).json();
    QMap<int, QString> names;
    for (const QJsonValue node : report["nodes"].toArray())
        names[node["id"].toInt()] = node[node["kind"] == "layer" ? "path" : "type"].toString();
    QStringList edges;
    for (const QJsonValue edge : report["edges"].toArray()) {
        QStringList sizes;
        for (const QJsonValue size : edge["shape"].toArray())
            sizes << QString::number(size.toInt());
        edges << names[edge["from"].toInt()] + " > " + names[edge["to"].toInt()] + " " + sizes.join('x');
    }
    return edges;
}

/// Empty unless it is well-formed XML.
QStringList textsIn(const QString& svg) {
    QXmlStreamReader reader(svg);
    QStringList texts;
    while (!reader.atEnd()) {
        if (reader.readNext() == QXmlStreamReader::Characters && !reader.isWhitespace())
            texts << reader.text().toString();
    }
    return reader.hasError() ? QStringList() : texts;
}

} // namespace

class TestGraph : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;

private slots:
    void skipsAndJoinsAreEdgesAndNodes() {
        const QStringList expected{"input > downs.0 1x3x16x16", "downs.0 > pool 1x4x16x16",  "pool > downs.1 1x4x8x8",
                                   "downs.1 > pool 1x8x8x8",    "pool > bottom 1x8x4x4",     "bottom > ups.0 1x16x4x4",
                                   "ups.0 > cat 1x8x8x8",       "downs.1 > cat 1x8x8x8",     "cat > merges.0 1x16x8x8",
                                   "merges.0 > ups.1 1x8x8x8",  "ups.1 > cat 1x4x16x16",     "downs.0 > cat 1x4x16x16",
                                   "cat > merges.1 1x8x16x16",  "merges.1 > head 1x4x16x16", "head > output 1x2x16x16"};
        QCOMPARE(edgesOf("unet.pt2", {"--depth", "1"}), expected);
        QCOMPARE(edgesOf("unet.pt", {"--depth", "1"}), expected);
        QCOMPARE(edgesOf("unet.pt2").size(), expected.size() + 15); // three more inside each of five blocks
        QCOMPARE(edgesOf("unet.pt2", {"--depth", "0"}), QStringList({"input >  1x3x16x16", " > output 1x2x16x16"}));
    }

    void onlyPicturesFoldRepeats() {
        const QStringList edges = edgesOf("stack.pt2", {"--depth", "2"});
        QCOMPARE(edges.size(), 15);
        QVERIFY(edges.contains("blocks.10 > blocks.11 2x5x8"));
        QCOMPARE(edgesOf("stack.pt2").filter("> add").size(), 24);

        const QStringList closed = textsIn(graph("stack.pt2", {"--depth", "2"}).out);
        QVERIFY2(closed.contains("blocks.0 to 11  ×12"), qPrintable(closed.join('|')));
        QCOMPARE(closed.filter("It shares weights with").size(), 2);
        // Twelve products of 10 × 8 by 8 × 8, at two FLOPs each.
        const QStringList open = textsIn(graph("stack.pt2", {"--depth", "3"}).out);
        QCOMPARE(open.count("mix"), 1);
        QVERIFY2(open.contains("Linear · 15.4 k in 12 calls"), qPrintable(open.join('|')));
    }

    void aSharedLayerHasANodeForEachCallAndAWriteToASliceIsFollowed() {
        const QStringList edges = edgesOf("siamese.pt");
        QCOMPARE(edges.count("input > tower 2x4"), 2);
        QVERIFY2(edges.contains("copy_ > head 2x6"), qPrintable(edges.join('|')));
        VERIFY_CONTAINS(graph("siamese.pt2", {}).out, "It is called 2 times, with the same weights.");
    }

    void anActivationThatBlocksShareCountsForEach() {
        const ScopedVariable python("LAYERSCOPE_PYTHON", fixturePython());
        for (const char* file : {"one_activation.pt", "one_activation.pt2"}) {
            QVERIFY(edgesOf(file).contains("1.act > 2.mix 1x4"));
            for (const char* engine : {"libtorch", "python"}) {
                const Result result =
                    cli({"profile", fixture(QString("graphs/") + file), "--engine", engine, "--format", "json"});
                QList<int> bytes;
                for (const QJsonValue layer : result.json()["layers"].toArray()) {
                    if (layer["type"] == "SiLU" && layer["time_ms"].toDouble() > 0)
                        bytes << layer["output_bytes"].toInt();
                }
                QCOMPARE(bytes, QList<int>({3 * 4, 4 * 4, 5 * 4, 6 * 4})); // the blocks' widths, in float32
            }
        }
    }

    void everyKindOfRunOfAModelHasTheSameGraph() {
        const QStringList expected = edgesOf("unet.pt2");
        const ScopedVariable python("LAYERSCOPE_PYTHON", fixturePython());
        const QString saved = m_folder.filePath("run.lsrun");
        for (const QStringList& task : {QStringList{"profile"},
                                        {"profile", "--engine", "python"},
                                        {"train", "--epochs", "1", "--steps", "2"},
                                        {"forecast", "--gpu", "T4"}}) {
            VERIFY_SUCCEEDED(cli(task + QStringList{fixture("graphs/unet.pt2"), "--save", saved}));
            const QStringList edges = edgesOf(saved);
            QVERIFY2(edges == expected, qPrintable(task.join(' ') + ": " + edges.join('|')));
        }
    }

    void namesStayTextInSvgAndInDot() {
        const QStringList texts = textsIn(graph(fixture("graphs/odd_names.pt2"), {}).out);
        QVERIFY2(!texts.filter("<b>bold<").isEmpty(), qPrintable(texts.join('|')));
        const QString file = m_folder.filePath("odd.dot");
        VERIFY_SUCCEEDED(graph(fixture("graphs/odd_names.pt2"), {"--output", file}));
        QProcess dot;
        dot.start("dot", {"-Tsvg", file});
        QVERIFY(dot.waitForFinished());
        const QStringList drawn = textsIn(dot.readAllStandardOutput());
        for (const char* name : {"<b>bold<", R"(say "a\N")", "a&b"})
            QVERIFY2(drawn.contains(name), qPrintable(drawn.join('|')));
    }

    void refusalsNameTheirCause() {
        VERIFY_CONTAINS(graph(testData("logs/meter_cpu.csv"), {}).err, "log");
        QCOMPARE(graph("unet.pt2", {"--output", m_folder.filePath("graph.png")}).status, 2);
        const ScopedVariable path("PATH", m_folder.path());
        VERIFY_CONTAINS(graph("unet.pt2", {}).err, "Install the package graphviz");
        VERIFY_SUCCEEDED(graph("unet.pt2", {"--format", "dot"}));
    }
};

QTEST_GUILESS_MAIN(TestGraph)
#include "test_graph.moc"
