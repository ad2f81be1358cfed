#include "core/jobs/python/text_inputs.h"

#include "core/base/error.h"
#include "core/base/json_form.h"
#include "core/base/text.h"
#include "core/model/layers/file_contents.h"
#include "core/store/own_folders.h"

#include <QCryptographicHash>
#include <QDir>
#include <QTextStream>
#include <QTimer>

#include <algorithm>

namespace layerscope {
namespace {

constexpr const char* sampleText =
    "The committee met on Tuesday to discuss the new bridge, which will cost 40 million dollars and open in May. Two "
    "members asked why the old one could not be repaired. The engineer said that its steel had rusted through.";

QDir folderOf(const Model& model) {
    const QFileInfo file(QString::fromStdString(model.file));
    return file.isDir() ? QDir(file.absoluteFilePath()) : file.absoluteDir();
}

std::string textIn(const InputSpec& input) {
    constexpr qint64 mostBytes = 1 << 22;
    if (input.kind == InputKind::Text)
        return input.value;
    QFile file(QString::fromStdString(input.value));
    if (!QFileInfo(file).isFile() || !file.open(QIODevice::ReadOnly))
        throw Error("The text " + input.value + " cannot be read.", Remedy::EnterInput);
    if (file.size() > mostBytes)
        throw Error("The text " + input.value + " is over 4 MiB. Give a part of it.", Remedy::EnterInput);
    return QTextStream(&file).readAll().replace("\r\n", "\n").trimmed().toStdString();
}

/// A graph's inputs of integers, with the sizes that it has fixed.
nlohmann::json tokenInputsOf(const Model& model, const RunSettings& settings) {
    const Signature& signature = model.signature;
    nlohmann::json inputs = nlohmann::json::array();
    for (std::size_t place = 0; model.hasGraph() && place < signature.inputs.size(); ++place) {
        const InputSpec& input = signature.inputs[place];
        const auto isFixed = [&](int dimension) {
            const auto isIt = [&](const DynamicSize& it) {
                return std::cmp_equal(it.input, place) && std::cmp_equal(it.dimension, dimension);
            };
            return signature.source != InputSource::Guess && std::ranges::none_of(signature.dynamicSizes, isIt);
        };
        const bool isGiven = std::ranges::any_of(
            settings.inputs, [&](const InputSpec& it) { return it.name == input.name && !isTextInput(it); });
        if (input.shape.size() == 2 && isIntegral(input.dtype.value_or(DType::Float32)) && !isGiven)
            inputs.push_back({{"name", input.name},
                              {"dtype", dtypeName(input.dtype.value_or(DType::Int64))},
                              {"batch", isFixed(0) ? input.shape[0] : 0},
                              {"length", isFixed(1) ? input.shape[1] : 0}});
    }
    if (model.hasGraph() && inputs.empty())
        throw Error("It has no input of tokens, so it takes no text.", Remedy::EnterInput);
    return inputs;
}

nlohmann::json tokenizingRequest(const Model& model, const RunSettings& settings) {
    const QFileInfo tokenizer(folderOf(model), "tokenizer.json");
    if (!tokenizer.isFile())
        throw Error("A text needs a tokenizer.json beside the model. The tokenizer's save_pretrained() writes one.",
                    Remedy::EnterInput);
    nlohmann::json request{{"tokenizer", tokenizer.filePath().toStdString()},
                           {"modified", tokenizer.lastModified().toMSecsSinceEpoch()},
                           {"config", folderOf(model).filePath("config.json").toStdString()},
                           {"inputs", tokenInputsOf(model, settings)},
                           {"batch", settings.batch.value_or(1)},
                           {"tokens", settings.tokens.value_or(0)}};
    for (const InputSpec& input : settings.inputs) {
        if (isTextInput(input) && request["texts"].contains(input.name))
            throw Error(
                "It takes one text for each input. Join them, or name the second, as in decoder_input_ids=text:...");
        if (isTextInput(input))
            request["texts"][input.name] = textIn(input);
    }
    return request;
}

} // namespace

bool isTextInput(const InputSpec& input) {
    return input.kind == InputKind::Text || (input.kind == InputKind::File && isTextName(input.value));
}

std::optional<InputSpec> sampleTextFor(const Model& model) {
    QFile file(folderOf(model).filePath("config.json"));
    if (model.hasGraph() || !folderOf(model).exists("tokenizer.json") || !file.exists() ||
        !file.open(QIODevice::ReadOnly))
        return std::nullopt;
    const auto config = nlohmann::json::parse(file.read(1 << 22).toStdString(), nullptr, false);
    for (const char* key : {"vision_config", "num_mel_bins", "conv_dim", "image_size"}) {
        if (config.contains(key))
            return std::nullopt;
    }
    return config.contains("vocab_size") ? std::optional(InputSpec{.kind = InputKind::Text, .value = sampleText})
                                         : std::nullopt;
}

TextInputs::TextInputs(const Model& model, RunSettings settings, const std::string& python)
    : m_settings(std::move(settings)) {
    try {
        nlohmann::json request = tokenizingRequest(model, m_settings);
        // The same text keeps its file, so that a checkpoint's graph is found in the cache again.
        const QByteArray digest =
            QCryptographicHash::hash(QByteArray::fromStdString(jsonText(request)), QCryptographicHash::Sha256);
        const QString folder = cacheFolder() + "/texts/" + digest.toHex().left(32);
        if (!makePrivateFolder(folder))
            throw Error("Its tokens cannot be written to " + folder.toStdString() + ".");
        const QString output = folder + "/text.pt";
        request["output"] = output.toStdString();
        m_request = jsonText(request);
        std::erase_if(m_settings.inputs, isTextInput);
        m_settings.inputs.insert(m_settings.inputs.begin(), {.kind = InputKind::File, .value = output.toStdString()});
        m_settings.tokens.reset();
        if (QFile::exists(output)) {
            QTimer::singleShot(0, this, [this] { emit converted(m_settings); });
            return;
        }
    } catch (const Error& error) {
        QTimer::singleShot(0, this, [this, why = error.notice()] { emit failed(why); });
        return;
    }
    m_search = std::make_unique<PythonSearch>(Login{.python = python}, QList<QStringList>{{"tokenizers"}});
    connect(m_search.get(), &PythonSearch::failed, this, &TextInputs::failed);
    connect(m_search.get(), &PythonSearch::found, this, [this](const QList<Interpreter>& found) {
        if (found.first().packages.contains("tokenizers"))
            return tokenize(found.first().path);
        emit failed({.text = "A text needs a Python with the package tokenizers (pip install tokenizers).",
                     .remedy = Remedy::ChoosePython});
    });
}

void TextInputs::tokenize(const QString& python) {
    m_python = std::make_unique<LocalLauncher>(
        Invocation{"Python", python, {"-B", resourcePath("python/tokenize_text.py")}, "Choose another Python."});
    connect(m_python.get(), &Launcher::ended, this, [this](const ProcessEnd& end) {
        if (end.how == ProcessEnd::How::Exited && end.code == 0)
            emit converted(m_settings);
        else
            emit failed(
                {.text = "Its text cannot be turned into tokens: " + end.detail + ".", .remedy = Remedy::EnterInput});
    });
    m_python->start();
    m_python->write(m_request);
    m_python->closeInput();
}

} // namespace layerscope
