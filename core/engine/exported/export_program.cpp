#include "core/base/error.h"
#include "core/base/text.h"
#include "core/engine/exported/export_interpreter.h"
#include "core/engine/exported/export_segments.h"
#include "core/engine/program/program.h"
#include "core/engine/runtime/tensors.h"

#include <ATen/ops/empty_strided.h>

namespace layerscope {
namespace {

at::Tensor readWeight(const Archive& archive, const ExportWeight& weight, bool onMeta) {
    const StoredTensor& stored = weight.tensor;
    if (onMeta)
        return at::empty_strided(stored.spec.shape, stored.strides,
                                 at::device(at::kMeta).dtype(toScalarType(stored.spec.dtype)));
    if (stored.storage.empty() && stored.device != "meta")
        throw Error("Its weight '" + weight.name + "' is a tensor subclass, which only Python can load.");
    if (stored.storage.empty()) {
        throw Error("It holds no values for its weights, as when a model is built on the meta device. A dry run and "
                    "a forecast work without them; to time it, export it with real weights.",
                    Remedy::DryRun);
    }
    return readTensor(archive, stored.storage, stored);
}

TrainingMode trainingModeOf(const ExportGraph& graph) {
    bool anyOn = false;
    bool anyOff = false;
    forEachNode(graph, [&](const ExportNode& node) {
        for (const auto& [name, value] : node.arguments) {
            if (isTrainingFlag(name))
                (value.integer != 0 ? anyOn : anyOff) = true;
        }
    });
    return anyOn ? TrainingMode::Faithful : anyOff ? TrainingMode::Switched : TrainingMode::Unknown;
}

ExportedProgram programFor(const Archive& archive, const Model& model, Purpose purpose) {
    ExportedProgram program = readExportedProgram(archive);
    if (purpose == Purpose::Training)
        wrapSegmentes(program.graph, Blocks(model.tree));
    return program;
}

class ExportProgram : public Program {
public:
    ExportProgram(const Archive& archive, const Placement& placement, const Model& model, Purpose purpose)
        : m_program(programFor(archive, model, purpose)), m_mode(trainingModeOf(m_program.graph)),
          m_interpreter(m_program.graph, purpose == Purpose::Training ? placement.forTraining(m_mode) : placement,
                        model.file),
          m_graphInputs(m_program.graph.inputs.size()) {
        std::unordered_map<std::string, at::Tensor> loaded; // tied weights are read once
        try {
            for (const auto& weight : m_program.weights) {
                at::Tensor& tensor = loaded[weight.identity];
                if (!tensor.defined())
                    tensor = placement.place(readWeight(archive, weight, placement.device().is_meta()));
                m_graphInputs[weight.input] = tensor;
            }
        } catch (const Error& error) {
            throw error.withPrefix("Cannot run " + fileName(model.file) + ": ");
        }
    }

    std::vector<c10::IValue> arguments(const std::vector<Input>& inputs) const override {
        auto values = m_graphInputs;
        for (std::size_t i = 0; i < m_program.userInputs.size(); ++i) {
            for (const auto& input : inputs) {
                if (input.spec.name == m_program.signature.inputs[i].name)
                    values[m_program.userInputs[i]] = input.value;
            }
        }
        return values;
    }

    c10::IValue run(std::vector<c10::IValue> arguments, LayerStack* layers) override {
        ScopeFollower scopes(layers);
        auto outputs = m_interpreter.run(std::move(arguments), scopes);
        scopes.leaveAll();
        std::vector<c10::IValue> returned;
        for (const auto index : m_program.userOutputs)
            returned.push_back(std::move(outputs[index]));
        return c10::ivalue::Tuple::create(std::move(returned));
    }

    std::vector<at::Tensor> weights() const override {
        std::vector<at::Tensor> tensors;
        for (const auto& weight : m_program.weights)
            tensors.push_back(m_graphInputs[weight.input].toTensor());
        return tensors;
    }

    std::vector<std::pair<std::string, at::Tensor>> parameters() const override {
        std::vector<std::pair<std::string, at::Tensor>> named;
        for (const auto& weight : m_program.weights) {
            if (weight.role == ExportWeight::Role::Parameter)
                named.emplace_back(weight.name, m_graphInputs[weight.input].toTensor());
        }
        return named;
    }

    TrainingMode trainingMode() const override { return m_mode; }

    bool isRecurrent() const override {
        bool found = false;
        forEachNode(m_program.graph, [&](const ExportNode& node) {
            found |= isRecurrentOperator("aten::" + std::string(lastName(parentPath(node.target))));
        });
        return found;
    }

private:
    const ExportedProgram m_program;
    const TrainingMode m_mode;
    const ExportInterpreter m_interpreter;
    /// With the weights in their places, and None for the user's inputs.
    std::vector<c10::IValue> m_graphInputs;
};

} // namespace

std::unique_ptr<Program> loadExportProgram(const Model& model, const Placement& placement, Purpose purpose) {
    return std::make_unique<ExportProgram>(Archive::open(model.file), placement, model, purpose);
}

} // namespace layerscope
