#include "core/base/error.h"
#include "core/base/text.h"
#include "core/engine/program/program.h"
#include "core/engine/runtime/operator_library.h"
#include "core/engine/runtime/tensors.h"
#include "core/engine/torchscript/script_arguments.h"
#include "core/engine/torchscript/script_placement.h"
#include "core/engine/torchscript/script_segments.h"
#include "core/engine/torchscript/weightless_file.h"
#include "core/formats/io/helper_notes.h"

#include <torch/csrc/jit/ir/constants.h>
#include <torch/csrc/jit/runtime/interpreter.h>
#include <torch/csrc/jit/serialization/import.h>

namespace layerscope {
namespace {

namespace jit = torch::jit;

/// The text between `before` and the next of the characters in `until`; "" if `before` is absent.
std::string textAfter(std::string_view text, std::string_view before, std::string_view until) {
    const auto start = text.find(before);
    if (start == std::string_view::npos)
        return {};
    text.remove_prefix(start + before.size());
    return std::string(text.substr(0, text.find_first_of(until)));
}

jit::Module loadModule(const std::string& file, bool withValues) {
    if (Archive::open(file).isWrapped())
        throw Error("Cannot run " + fileName(file) + " from inside another zip. Unzip it first.");
    try {
        // The source ranges in the debug files serve only tracebacks, which we do not show.
        return withValues ? jit::load(file, c10::kCPU, /*load_debug_files=*/false)
                          : jit::load(openWeightless(file), c10::kCPU, /*load_debug_files=*/false);
    } catch (const c10::OutOfMemoryError&) {
        throw;
    } catch (const Error& refusal) {
        throw Error(fileName(file) + " was stopped as it loaded. " + refusal.what());
    } catch (const std::exception& error) {
        const std::string_view message = trimmed(error.what());
        for (const auto& missing : {textAfter(message, "Unknown builtin op: ", ".\n"),
                                    textAfter(message, "Unknown type name '__torch__.", "'")}) {
            if (!missing.empty())
                throw missingOperator(file, missing);
        }
        const std::string cause(message.substr(0, message.find('\n')));
        throw Error("LibTorch cannot load " + fileName(file) + ": " + cause +
                    (contains(cause, "PytorchStreamReader") ? " The file is damaged; download or copy it again." : ""));
    }
}

jit::Function& forwardOf(const jit::Module& module, const std::string& file) {
    if (jit::Function* forward = module.type()->findMethod("forward"))
        return *forward;
    throw Error(fileName(file) + " has no forward method, so there is nothing to run. Wrap the method that you want to "
                                 "profile in a module whose forward calls it.");
}

/// Scripted code reads its module's `training` attribute. A trace has the flag baked in as a constant.
TrainingMode scriptTrainingMode(jit::Graph& graph) {
    TrainingMode mode = TrainingMode::Unknown;
    for (const jit::Node* node : allNodes(graph.block())) {
        if (node->kind() == c10::prim::GetAttr && node->s(c10::attr::name) == "training")
            return TrainingMode::Faithful;
        const c10::FunctionSchema* schema = node->kind().is_aten() ? node->maybeSchema() : nullptr;
        for (std::size_t i = 0; schema && i < std::min(schema->arguments().size(), node->inputs().size()); ++i) {
            if (!isTrainingFlag(schema->arguments()[i].name()))
                continue;
            if (jit::constant_as<bool>(node->input(i)) != false)
                return TrainingMode::Faithful;
            mode = TrainingMode::Switched;
        }
    }
    return mode;
}

class ScriptProgram : public Program {
public:
    ScriptProgram(const Model& model, const Placement& placement, Purpose purpose)
        : m_module(loadModule(model.file, !placement.device().is_meta())), m_forward(forwardOf(m_module, model.file)),
          m_notes(Archive::open(model.file)), m_placement(placement), m_blocks(model.tree), m_paths(model.tree) {
        m_module.train(purpose == Purpose::Training);
        for (const auto& [path, module] : m_module.named_modules())
            m_paths.add(*module._ivalue(), m_notes.pathFor(path));
        m_graph = markedGraph(m_forward);
        m_mode = scriptTrainingMode(*m_graph);
        const Placement training = placement.forTraining(m_mode);
        placeScript(m_module._ivalue(), *m_graph, purpose == Purpose::Training ? training : placement);
        m_marked = jit::Code(m_graph, "forward");
        m_plain = jit::Code(withoutMarkers(m_graph), "forward");
    }

    std::vector<c10::IValue> arguments(const std::vector<Input>& inputs) const override {
        auto stack = scriptArguments(m_forward.getSchema(), inputs);
        stack.insert(stack.begin(), m_module._ivalue());
        return stack;
    }

    c10::IValue run(std::vector<c10::IValue> stack, LayerStack* layers) override {
        std::optional<MarkerListener> listener;
        if (layers)
            listener.emplace(m_paths, *layers);
        const bool recomputes = layers && m_placement.interventions().recomputesBlocks && c10::GradMode::is_enabled();
        jit::InterpreterState(recomputes ? checkpointing() : layers ? m_marked : m_plain).run(stack);
        return std::move(stack.back());
    }

    std::vector<at::Tensor> weights() const override {
        auto tensors = tensorsIn(m_module._ivalue());
        for (const auto& constant : m_plain.constant_table()) {
            for (auto& tensor : tensorsIn(constant))
                tensors.push_back(std::move(tensor));
        }
        return tensors;
    }

    std::vector<std::pair<std::string, at::Tensor>> parameters() const override {
        std::vector<std::pair<std::string, at::Tensor>> named;
        for (const auto& [name, tensor] : m_module.named_parameters())
            named.emplace_back(m_notes.pathFor(name), tensor);
        return named;
    }

    TrainingMode trainingMode() const override { return m_mode; }

    bool isRecurrent() const override {
        const auto nodes = allNodes(m_graph->block());
        return std::any_of(nodes.begin(), nodes.end(),
                           [](const jit::Node* node) { return isRecurrentOperator(node->kind().toQualString()); });
    }

private:
    const jit::Code& checkpointing() {
        if (!m_checkpointing) {
            if (const auto graph =
                    withCheckpoints(m_graph, m_module._ivalue(), m_paths, m_blocks, m_placement.device().type()))
                m_checkpointing = jit::Code(graph, "forward");
        }
        m_placement.interventions().recomputed = static_cast<bool>(m_checkpointing);
        return m_checkpointing ? m_checkpointing : m_marked;
    }

    jit::Module m_module;
    jit::Function& m_forward;
    const HelperNotes m_notes;
    const Placement m_placement;
    const Blocks m_blocks;
    ModulePaths m_paths;
    ScriptGraph m_graph;
    jit::Code m_marked;
    jit::Code m_plain;
    /// Made when it is first needed.
    jit::Code m_checkpointing;
    TrainingMode m_mode = TrainingMode::Unknown;
};

} // namespace

std::unique_ptr<Program> loadScriptProgram(const Model& model, const Placement& placement, Purpose purpose) {
    // Exceptions keep their type and their plain message, rather than becoming a TorchScript traceback.
    FLAGS_torch_jit_enable_rethrow_caught_exception = true;
    return std::make_unique<ScriptProgram>(model, placement, purpose);
}

} // namespace layerscope
