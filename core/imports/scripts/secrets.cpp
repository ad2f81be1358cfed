#include "core/imports/scripts/secrets.h"

#include "core/base/text.h"

#include <QRegularExpression>

namespace layerscope {
namespace {

/// The build makes it from resources/python/layerscope/collector/secrets.txt, which says how it is written.
constexpr const char* secretPatternText =
#include "secret_patterns.inc"
    ;

QList<QRegularExpression> secretPatterns() {
    QList<std::pair<QString, QString>> names;
    QList<QRegularExpression> patterns;
    for (const QString& written : QString(secretPatternText).remove(QRegularExpression("(?m)^#.*\n")).split("\n\n")) {
        QString paragraph = written.trimmed();
        for (const auto& [name, meaning] : std::as_const(names))
            paragraph.replace(name, meaning);
        if (paragraph.startsWith('<'))
            names.emplace_back(paragraph.section(" = ", 0, 0), paragraph.section(" = ", 1));
        else if (!paragraph.isEmpty())
            patterns.emplace_back(paragraph, QRegularExpression::ExtendedPatternSyntaxOption |
                                                 QRegularExpression::CaseInsensitiveOption);
    }
    return patterns;
}

} // namespace

std::string maskedText(const std::string& text) {
    static const QList<QRegularExpression> patterns = secretPatterns();
    QString masked = QString::fromStdString(text);
    for (const QRegularExpression& pattern : patterns) {
        const QString before = std::exchange(masked, {});
        qsizetype copied = 0;
        for (const QRegularExpressionMatch& match : pattern.globalMatch(before)) {
            masked += before.mid(copied, match.capturedStart(u"secret") - copied) + secretMask;
            copied = match.capturedEnd(u"secret");
        }
        masked += before.mid(copied);
    }
    return masked.toStdString();
}

std::vector<std::string> maskedCommand(const std::vector<std::string>& words) {
    std::string joined;
    for (const std::string& word : words)
        joined += '\0' + word;
    const std::string masked = maskedText(joined);
    const auto parts = split(masked, '\0');
    return words.empty() ? words : std::vector<std::string>(parts.begin() + 1, parts.end());
}

} // namespace layerscope
