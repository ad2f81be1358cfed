#include "core/formats/torchscript/torchscript.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/formats/checkpoint/checkpoint.h"
#include "core/formats/checkpoint/torch_save.h"
#include "core/formats/io/helper_notes.h"
#include "core/formats/pickle/pickled_tensor.h"
#include "core/formats/pickle/saved_values.h"
#include "core/formats/pickle/value_tree.h"
#include "core/formats/torchscript/input_guess.h"

#include <unordered_set>

namespace layerscope {
namespace {

using Kind = PickleValue::Kind;

class ModuleReader {
public:
    ModuleReader(Model& model, ScriptCode& code, const HelperNotes& notes)
        : m_model(model), m_code(code), m_notes(notes) {}

    void readModule(const PickleValue& module, const ScriptClass& declared, const std::string& path) {
        const LayerIndex layer = m_model.tree.add(m_notes.pathFor(path));
        if (!m_notes.isWrapper(path) && m_model.tree.layers()[layer].type.empty())
            m_model.tree.setType(layer, std::string(lastName(module.text)));
        if (!module.state)
            return;
        constexpr std::size_t mostVisits = 5'000'000; // a module shared at every level makes the walk exponential
        if ((m_visits += 1 + module.state->entries.size()) > mostVisits)
            throw Error(
                "Its modules have more than the limit of 5 million attributes, far more than any real model's.");
        if (module.state->kind != Kind::Dict)
            readPacked(*module.state, childPath(path, "weight"));
        for (const auto& [key, value] : module.state->entries) {
            if (key->text.empty())
                continue;
            const std::string name = childPath(path, key->text);
            const ScriptClass* child = value->kind == Kind::Object ? m_code.find(value->keyText()) : nullptr;
            const bool buffer = declared.buffers.contains(key->keyText());
            if (child && child->isModule)
                readModule(*value, *child, name);
            else if (buffer || declared.parameters.contains(key->keyText()))
                addWeight(name, *value, buffer);
            else if (value->text.starts_with("__torch__.torch.classes."))
                readPacked(*value, name);
        }
    }

    /// Freezing turns every weight into a constant of the one remaining graph.
    void readConstants(const PickleValue& constants) {
        m_folder = "constants/";
        for (std::size_t i = 0; i < constants.items.size(); ++i)
            readPacked(*constants.items[i], "weight" + std::to_string(i));
    }

private:
    void addWeight(const std::string& name, const PickleValue& value, bool buffer) {
        if (const auto tensor = asTensor(value, m_folder)) {
            m_model.savedOnHost &= tensor->savedOnHost();
            Weight& weight = m_model.tree.addWeight(m_notes.pathFor(name), tensor->spec, buffer, tensor->identity(),
                                                    !tensor->requiresGrad);
            if (tensor->bytes() != tensor->spec.bytes())
                weight.storedBytes = tensor->bytes();
        }
    }

    /// Quantized layers and others with __getstate__ keep their weights in nested tuples, without names.
    void readPacked(const PickleValue& packed, const std::string& name) {
        std::vector<const PickleValue*> queue{&packed};
        int count = 0;
        for (std::size_t next = 0; next < queue.size(); ++next) {
            const PickleValue& value = *queue[next];
            if (!m_seenPacked.insert(&value).second)
                continue;
            if (const auto tensor = asTensor(value, m_folder)) {
                // Scalars and integer tensors here are settings, such as a scale or the strides.
                if (!tensor->spec.shape.empty() && !isIntegral(tensor->spec.dtype))
                    addWeight(count++ == 0 ? name : name + "_" + std::to_string(count), value, false);
                continue;
            }
            queue.insert(queue.end(), value.items.begin(), value.items.end());
            if (value.state)
                queue.push_back(value.state);
        }
    }

    Model& m_model;
    ScriptCode& m_code;
    const HelperNotes& m_notes;
    std::string m_folder = "data/";
    std::size_t m_visits = 0;
    std::unordered_set<const PickleValue*> m_seenPacked;
};

/// The example inputs that tracing recorded, if the file is recent enough to have them.
std::optional<Inputs> tracedInputs(const Archive& archive, const ScriptClass& root) {
    if (!archive.has("traced_inputs.pkl"))
        return std::nullopt;
    const Pickle pickle(archive.read("traced_inputs.pkl"));
    const PickleValue* examples = pickle.root().find("forward");
    if (!examples || examples->items.size() != root.arguments.size())
        return std::nullopt;
    Inputs inputs;
    for (std::size_t i = 0; i < root.arguments.size(); ++i) {
        for (auto& leaf : savedValues(*examples->items[i], root.arguments[i].name))
            inputs.push_back(std::move(leaf.spec));
    }
    return inputs;
}

std::shared_ptr<const FileContents> contentsOf(const std::string& path, const Archive& archive,
                                               const PickleValue& module, const PickleValue& constants) {
    FileContents contents{.container = archive.has("bytecode.pkl") ? "zip archive with bytecode for mobile"
                                                                   : "zip archive from torch.jit.save"};
    std::vector<PickledRoot> roots{{"module", &module, "data/"}};
    if (!constants.items.empty())
        roots.push_back({"constants", &constants, "constants/"});
    addValueTree(contents, roots);
    addArchiveFile(contents, path, archive);
    return withWeightsOnly(std::move(contents));
}

} // namespace

Model readTorchScript(const std::string& path, const Archive& archive) {
    const Pickle data(archive.read("data.pkl"));
    const Pickle constants(archive.read("constants.pkl"));
    const PickleValue& module = data.root();
    ScriptCode code(archive);
    const ScriptClass* root = code.find(module.keyText());
    if (!root)
        throw Error("The code of its top module is missing. Save it again with torch.jit.save.");

    Model model{.kind = FileKind::TorchScript, .contents = contentsOf(path, archive, module, constants.root())};
    const HelperNotes notes(archive);
    ModuleReader reader(model, code, notes);
    reader.readModule(module, *root, "");
    const bool frozen = module.state && module.state->kind == Kind::Dict && !module.state->find("training");
    if (frozen) {
        reader.readConstants(constants.root());
        model.notes.push_back({NoticeCode::PartOfModel,
                               "This module is frozen: its layers are merged into one graph, and its constants are "
                               "counted as parameters. For costs by layer, save it before torch.jit.freeze."});
    }

    Signature& signature = model.signature;
    for (const auto& argument : root->arguments)
        signature.arguments.push_back(argument.name);
    if (auto inputs = tracedInputs(archive, *root)) {
        model.traced = true;
        signature.inputs = std::move(*inputs);
    } else {
        auto guesses = guessInputs(model.tree, *root, code);
        signature.inputs = guesses.front();
        signature.otherGuesses.assign(guesses.begin() + 1, guesses.end());
        signature.source = signature.inputs.empty() ? InputSource::File : InputSource::Guess;
        findTarget(*root, signature);
    }
    notes.applyTo(model);
    return model;
}

} // namespace layerscope
