#include "core/workspace/opening/code_outline.h"

#include "core/jobs/launch/launcher.h"
#include "core/jobs/launch/python_query.h"
#include "core/model/layers/file_contents.h"

#include <QRegularExpression>

#include <nlohmann/json.hpp>

namespace layerscope {
namespace {

using nlohmann::json;

bool anyNameIn(const json& names, const auto& isWanted) {
    return std::any_of(names.begin(), names.end(),
                       [&](const std::string& name) { return isWanted(QString::fromStdString(name)); });
}

/// A class with no constructor has that of its base, if that is among the `earlier`.
Builder builderOf(const json& definition, const std::vector<Builder>& earlier) {
    Builder builder{QString::fromStdString(definition["name"])};
    for (const Builder& base : earlier) {
        if (definition["parameters"].is_null() &&
            anyNameIn(definition["bases"], [&](const QString& it) { return it == base.name; }))
            builder.parameters = base.parameters;
    }
    for (const json& parameter : definition["parameters"])
        builder.parameters.push_back({QString::fromStdString(parameter["name"]), parameter["has_default"]});
    return builder;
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

void startOutline(QProcess& parser, const QString& file) {
    parser.start(PythonQuery::usualPaths().value(0), {"-I", resourcePath("python/outline.py"), file},
                 QIODevice::ReadOnly);
}

std::vector<Builder> buildersIn(const QByteArray& outline, const Model& checkpoint) {
    static const QRegularExpression ofTorch(R"(Module|Sequential|Model\b|Net\b)");
    static const QRegularExpression makesOne(R"(\bnn\.\w+$|\bmodels\.\w+|create_model)");
    const json all = json::parse(outline.toStdString(), nullptr, false);
    if (!all.is_array())
        return {};
    QStringList classes;
    std::vector<Builder> earlier;
    std::vector<std::pair<int, Builder>> ranked;
    const auto isModule = [&](const QString& name) { return classes.contains(name) || name.contains(ofTorch); };
    const auto isLayer = [&](const std::string& name) { return static_cast<bool>(checkpoint.tree.find(name)); };
    for (const json& each : all) {
        earlier.push_back(builderOf(each, earlier));
        if (each["is_class"] && (each["has_forward"] || anyNameIn(each["bases"], isModule))) {
            classes << earlier.back().name;
            ranked.emplace_back(std::count_if(each["attributes"].begin(), each["attributes"].end(), isLayer),
                                earlier.back());
        }
    }
    const auto makesModule = [&](const QString& name) { return classes.contains(name) || name.contains(makesOne); };
    for (const json& each : all) {
        if (!each["is_class"] && each["returns"] && anyNameIn(each["calls"], makesModule))
            ranked.emplace_back(-1, builderOf(each, {}));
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
