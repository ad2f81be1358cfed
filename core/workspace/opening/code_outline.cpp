#include "core/workspace/opening/code_outline.h"

#include "core/base/text.h"
#include "core/model/layers/file_contents.h"

#include <QRegularExpression>

namespace layerscope {
namespace {

struct Definition {
    bool isClass = false;
    QString name;
    /// From after its name to the next definition.
    QString body;
};

/// Comments and strings go, so that nothing in them is taken for code.
std::vector<Definition> definitionsIn(QString source) {
    static const QRegularExpression noCode(R"py("""[\s\S]*?"""|'{3}[\s\S]*?'{3}|"[^"\n]*"|'[^'\n]*'|#.*)py");
    static const QRegularExpression start(R"(^(class|def)\s+(\w+))", QRegularExpression::MultilineOption);
    source.replace(noCode, " ");
    std::vector<Definition> found;
    qsizetype from = 0;
    for (const QRegularExpressionMatch& match : start.globalMatch(source)) {
        if (!found.empty())
            found.back().body = source.mid(from, match.capturedStart() - from);
        found.push_back({match.captured(1) == "class", match.captured(2)});
        from = match.capturedEnd();
    }
    if (!found.empty())
        found.back().body = source.mid(from);
    return found;
}

/// What is in the first brackets of `text`, split at their commas.
QStringList bracketedIn(const QString& text) {
    static const QRegularExpression brackets(R"(^\s*(\((?:[^()]++|(?1))*\)))");
    const std::string inside = brackets.match(text).captured(1).mid(1).toStdString();
    QStringList parts;
    for (const std::string_view part : splitOutsideBrackets(std::string_view(inside).substr(0, inside.size() - 1), ','))
        parts << QString::fromUtf8(part.data(), std::ssize(part)).trimmed();
    return parts;
}

std::vector<Builder::Parameter> parametersOf(const Definition& definition, const std::vector<Definition>& all) {
    static const QRegularExpression constructor(R"(def\s+__init__)");
    static const QRegularExpression named(R"(^\w+)");
    const auto init = constructor.match(definition.body);
    if (definition.isClass && !init.hasMatch()) { // it has that of its base, which comes earlier in the file
        const auto base = std::ranges::find(all, bracketedIn(definition.body).value(0), &Definition::name);
        return base != all.end() && &*base < &definition ? parametersOf(*base, all) : std::vector<Builder::Parameter>();
    }
    std::vector<Builder::Parameter> parameters;
    for (const QString& part : bracketedIn(definition.body.mid(definition.isClass ? init.capturedEnd() : 0))) {
        if (const QString name = named.match(part).captured(); !name.isEmpty() && name != "self")
            parameters.push_back({name, part.contains('=')});
    }
    return parameters;
}

int layersMadeBy(const Definition& definition, const Model& checkpoint) {
    static const QRegularExpression attribute(R"(self\.(\w+)\s*(?::[^=\n]+)?=)");
    int count = 0;
    for (const QRegularExpressionMatch& match : attribute.globalMatch(definition.body))
        count += checkpoint.tree.find(match.captured(1).toStdString()) ? 1 : 0;
    return count;
}

/// As Python would write it; "" for a value that is no plain one, or whose text was cut short.
QString literalOf(const FileValue& value) {
    QString text = QString::fromStdString(value.text);
    if (value.role != FileValue::Role::Plain || text.contains(u'\u2026') || text.contains("..."))
        return {};
    if (value.type == "str")
        return "'" + text.replace('\\', "\\\\").replace('\'', "\\'").replace('\n', "\\n") + "'";
    static const QRegularExpression plain(R"(^(?:True|False|None|'[^']*'|[-+\d.e,\[\]() ])+$)");
    return plain.match(text).hasMatch() ? text : QString();
}

/// The outermost with this name, outside the model's and the optimizer's state.
QString savedSetting(const FileContents& contents, const std::string& name) {
    for (const FileValue& value : contents.values) {
        bool isSetting = value.name == name;
        for (int above = value.parent; isSetting && above > 0; above = contents.values[above].parent)
            isSetting = contents.values[above].role == FileValue::Role::Group;
        if (QString literal = isSetting ? literalOf(value) : QString(); !literal.isEmpty())
            return literal;
    }
    return {};
}

} // namespace

std::vector<Builder> buildersIn(const QString& source, const Model& checkpoint) {
    static const QRegularExpression ofTorch(R"(Module|Sequential|Model\b|Net\b)");
    static const QRegularExpression makesOne(R"(\bnn\.\w+\(|\bmodels\.\w+|create_model)");
    const std::vector<Definition> all = definitionsIn(source);
    QStringList classes;
    std::vector<std::pair<int, Builder>> ranked;
    for (const Definition& each : all) {
        const QStringList bases = each.isClass ? bracketedIn(each.body) : QStringList();
        const auto isModule = [&](const QString& base) { return classes.contains(base) || base.contains(ofTorch); };
        if (std::ranges::any_of(bases, isModule) || (each.isClass && each.body.contains("def forward"))) {
            classes << each.name;
            ranked.emplace_back(layersMadeBy(each, checkpoint), Builder{each.name, parametersOf(each, all)});
        }
    }
    for (const Definition& each : all) {
        const auto isMade = [&](const QString& name) { return each.body.contains(name + '('); };
        if (!each.isClass && each.body.contains("return") &&
            (std::ranges::any_of(classes, isMade) || each.body.contains(makesOne)))
            ranked.emplace_back(-1, Builder{each.name, parametersOf(each, all)});
    }
    std::ranges::stable_sort(ranked, {}, &std::pair<int, Builder>::first);
    std::vector<Builder> builders;
    for (auto each = ranked.rbegin(); each != ranked.rend(); ++each)
        builders.push_back(std::move(each->second));
    return builders;
}

SuggestedArguments argumentsFor(const Builder& builder, const Model& checkpoint) {
    const auto& contents = checkpoint.builtFrom ? checkpoint.builtFrom->contents : checkpoint.contents;
    QStringList given;
    SuggestedArguments suggested;
    for (const auto& [name, hasDefault] : builder.parameters) {
        if (const QString value = contents ? savedSetting(*contents, name.toStdString()) : QString(); !value.isEmpty())
            given << name + '=' + value;
        else if (!hasDefault)
            suggested.missing << name;
    }
    suggested.text = given.join(", ");
    return suggested;
}

} // namespace layerscope
