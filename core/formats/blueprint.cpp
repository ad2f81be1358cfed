#include "core/formats/blueprint.h"

#include "core/base/error.h"
#include "core/base/json_form.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/formats/checkpoint/packed_weights.h"
#include "core/formats/checkpoint/pipeline.h"
#include "core/formats/io/byte_source.h"
#include "core/formats/io/settings_file.h"
#include "core/model/layers/size_limits.h"

#include <filesystem>

namespace layerscope {
namespace {

constexpr std::string_view codeMark = ".py:";

bool namesLibrary(const std::string& text) {
    return text.starts_with("timm:") || text.starts_with("torchvision:");
}

void checkSyntax(const std::string& config) {
    try {
        if (settingsIn(config).empty())
            parseJson(openFile(config)->readUpTo(0, 1 << 22));
    } catch (const nlohmann::json::exception& error) {
        const std::string_view cause = error.what();
        throw Error("The config is not valid JSON:" + std::string(cause.substr(cause.find(']') + 1)) +
                    ". Mend it there.");
    }
}

/// Such as num_hidden_layers, n_layer, decoder_layers and depths.
bool countsLayers(std::string_view key) {
    const auto words = split(key, '_');
    if (contains(key, "_per_") || contains(key, "window") || words.empty())
        return false;
    return isOneOf(words.back(), "layers depth depths") ||
           (isOneOf(words.front(), "n num") && isOneOf(words.back(), "layer blocks"));
}

void checkLayerCounts(const nlohmann::json& value, const std::string& key, int depth) {
    constexpr int deepest = 8;
    if (value.is_number() && countsLayers(key) && value.get<double>() > mostConfiguredLayers)
        throw Error("Its config has " + value.dump() + " as " + key + ". The limit is " +
                    groupedText(mostConfiguredLayers) + " layers.");
    if (!value.is_structured() || depth > deepest)
        return;
    for (const auto& [name, item] : value.items())
        checkLayerCounts(item, value.is_array() ? key : name, depth + 1);
}

} // namespace

void checkConfigSizes(const std::string& config) {
    checkLayerCounts(settingsIn(config), "", 0);
}

bool isModelName(const std::string& text) {
    std::error_code ignored;
    return (namesLibrary(text) || text.starts_with(lentPrefix) || contains(text, codeMark)) &&
           !std::filesystem::exists(text, ignored);
}

bool isModelConfig(const std::string& path) {
    constexpr std::int64_t largestBytes = 1 << 22; // with the names of 21,000 classes
    std::error_code ignored;
    if (lastName(lowercase(path)) != "json" || !std::filesystem::is_regular_file(path, ignored) ||
        std::filesystem::file_size(path, ignored) > largestBytes)
        return false;
    try {
        const std::string text = openFile(path)->readUpTo(0, largestBytes);
        if (!contains(text, R"("model_type")") && !contains(text, R"("pretrained_cfg")") &&
            !contains(text, R"("_class_name")"))
            return false;
        const nlohmann::json config = settingsIn(path);
        if (config.empty()) // readBlueprint() says what is wrong with it
            return fileName(path) == "config.json";
        if (config.contains("_class_name")) // diffusers' pipelines and schedulers have one too
            return fileName(path) != pipelineIndexName && fileName(path) != "scheduler_config.json";
        return config.at(config.contains("architecture") ? "architecture" : "model_type").is_string();
    } catch (const std::exception&) {
        return false;
    }
}

Blueprint blueprintOf(const std::string& text) {
    if (namesLibrary(text))
        return {.architecture = text};
    // A file that is dropped must never be taken for code, whatever its name.
    return lastName(lowercase(text)) == "json" ? Blueprint{.config = text} : Blueprint{.code = text};
}

Model readBlueprint(const std::string& text) {
    if (text.starts_with(lentPrefix) && isModelName(text))
        return {.file = text.substr(lentPrefix.size()), .kind = FileKind::Lent};
    const bool isLibrarys = namesLibrary(text) && isModelName(text);
    const auto mark = isModelName(text) && !isLibrarys ? text.find(codeMark) : std::string::npos;
    const std::string file = mark == std::string::npos ? text : text.substr(0, mark + codeMark.size() - 1);
    const Source source = sourceAt(file);
    if (std::error_code ignored; !isLibrarys && !std::filesystem::is_regular_file(file, ignored))
        throw Error("There is no file " + source.path + ". Check the path to the model's code.");
    if (text.ends_with(':'))
        throw Error("A name must follow the colon, as in timm:resnet50 or net.py:Net.");
    Model model{.file = isLibrarys ? text : source.path + text.substr(file.size()),
                .kind = FileKind::Blueprint,
                .sources = {source}};
    if (!isModelName(text)) {
        checkSyntax(file);
        readQuantization(model, file);
    }
    return model;
}

} // namespace layerscope
