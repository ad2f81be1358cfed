#include "core/workspace/opening/code_outline.h"

#include "core/base/text.h"
#include "core/imports/scripts/secrets.h"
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
    for (const json& parameter : definition["parameters"]) {
        builder.parameters.push_back({QString::fromStdString(parameter["name"]), parameter["has_default"]});
        for (const std::string name : parameter["reads"])
            builder.parameters.back().settings << QString::fromStdString(name);
    }
    return builder;
}

/// A parameter whose attributes are read is of the class that takes most of those names, or else a plain namespace.
void findHolders(Builder& builder, const std::vector<Builder>& others) {
    for (Builder::Parameter& parameter : builder.parameters) {
        const QStringList read = parameter.settings;
        parameter.holder = read.isEmpty() ? "" : "Namespace";
        std::ptrdiff_t most = 0;
        for (const Builder& other : others) {
            const auto shared =
                std::ranges::count_if(other.parameters, [&](const auto& it) { return read.contains(it.name); });
            if (shared <= most || 2 * shared < read.size())
                continue;
            most = shared;
            parameter.holder = other.name;
            parameter.settings.clear();
            for (const Builder::Parameter& field : other.parameters)
                parameter.settings << field.name;
        }
    }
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

/// "n_layer=6, bias=False": the plain values in the group that has most of them, of those whose names pass the test.
QString fullestGroup(const FileContents& contents,
                     const std::function<bool(const FileValue&, const FileValue&)>& passes) {
    QStringList fullest;
    for (const FileValue& group : contents.values) {
        QStringList found;
        for (int child = 0; group.role == FileValue::Role::Group && child < group.childCount; ++child) {
            const FileValue& value = contents.values[group.firstChild + child];
            if (const QString literal = passes(group, value) ? literalOf(value) : QString(); !literal.isEmpty())
                found << QString::fromStdString(value.name) + '=' + literal;
        }
        fullest = found.size() > fullest.size() ? found : fullest;
    }
    return fullest.join(", ");
}

QString savedSettings(const FileContents& contents, const QStringList& names) {
    return fullestGroup(contents, [&](const FileValue& /*group*/, const FileValue& value) {
        return names.contains(QString::fromStdString(value.name));
    });
}

} // namespace

Notice withSavedArguments(Notice failure, const Model& checkpoint) {
    constexpr qsizetype mostLetters = 400;
    if (failure.remedy != Remedy::NameCode || !checkpoint.contents)
        return failure;
    const QString saved = fullestGroup(*checkpoint.contents, [](const FileValue& group, const FileValue& /*value*/) {
        return isOneOf(group.name, "model_args model_config model_kwargs model_cfg hyper_parameters");
    });
    if (!saved.isEmpty() && saved.size() <= mostLetters)
        failure.text +=
            " The checkpoint has saved these arguments: " + maskedText(saved.toStdString()) +
            ". Your class can take them as they are, or in its configuration object, as in GPT(GPTConfig(n_layer=6)).";
    return failure;
}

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
    std::erase_if(earlier, [&](const Builder& it) { return classes.contains(it.name); });
    std::vector<Builder> builders;
    for (auto each = ranked.rbegin(); each != ranked.rend(); ++each)
        findHolders(builders.emplace_back(std::move(each->second)), earlier);
    return builders;
}

SuggestedArguments argumentsFor(const Builder& builder, const Model& checkpoint) {
    const auto& contents = checkpoint.builtFrom ? checkpoint.builtFrom->contents : checkpoint.contents;
    QStringList given;
    SuggestedArguments suggested;
    for (const auto& [name, hasDefault, holder, settings] : builder.parameters) {
        const QString object = contents && !holder.isEmpty() ? savedSettings(*contents, settings) : QString();
        if (const QString value = contents ? savedSetting(*contents, name.toStdString()) : QString(); !value.isEmpty())
            given << name + '=' + value;
        else if (!object.isEmpty())
            given << name + '=' + holder + '(' + object + ')';
        else if (!hasDefault)
            suggested.missing << name;
    }
    suggested.text = given.join(", ");
    return suggested;
}

} // namespace layerscope
