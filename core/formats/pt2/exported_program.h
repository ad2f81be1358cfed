// The graph, weights and inputs of a .pt2 archive as plain values, for the layer tree and for the engine alike.
#pragma once

#include "core/formats/io/archive.h"
#include "core/formats/pickle/saved_values.h"
#include "core/model/layers/model.h"

#include <functional>

namespace layerscope {

struct ExportGraph;

/// An argument or a result of a node.
struct ExportValue {
    enum class Kind {
        None,
        /// The value named `text`, made by an earlier node or passed in.
        Reference,
        Int,
        Float,
        Bool,
        String,
        /// `real` and the imaginary part in items[0].
        Complex,
        ScalarType,
        /// `integer` holds the number that the export format uses.
        MemoryFormat,
        Layout,
        /// `text` is "cpu", "cuda" and so on.
        Device,
        List,
        Graph,
        /// `text` names a kind of value that we cannot run.
        Unsupported,
    };

    Kind kind = Kind::None;
    std::int64_t integer = 0;
    double real = 0;
    DType dtype = DType::Unknown;
    std::string text;
    std::vector<ExportValue> items;
    std::shared_ptr<const ExportGraph> graph;
};

/// One level of the module calls that a node was made in.
struct ExportScope {
    /// Differs between two calls of one layer.
    std::string key;
    std::string path;
    std::string type;
};

struct ExportNode {
    /// "torch.ops.aten.conv2d.default", "torch.ops.higher_order.cond", "_operator.mul".
    std::string target;
    std::vector<std::pair<std::string, ExportValue>> arguments;
    std::vector<ExportValue> results;
    /// Outermost first, from the whole model. Empty where the file does not say.
    std::vector<ExportScope> scopes;
    /// The same for the nodes of one call of torch.utils.checkpoint, where the helper has marked them; else "".
    std::string checkpoint;
    /// The Python that it was exported from, innermost last, as Python prints a stack. "" where the file does not say.
    std::string stack;
};

struct ExportGraph {
    std::vector<ExportValue> inputs;
    std::vector<ExportNode> nodes;
    std::vector<ExportValue> outputs;
};

struct ExportWeight {
    enum class Role { Parameter, Buffer, Constant };

    /// Its index in the graph's inputs.
    std::size_t input = 0;
    std::string name;
    Role role = Role::Parameter;
    /// `storage` is the archive entry with its raw bytes; "" if it is pickled, as tensor subclasses are.
    StoredTensor tensor;
    /// Equal for tied weights, also where they have no storage.
    std::string identity;
};

struct ExportedProgram {
    ExportGraph graph;
    std::vector<ExportWeight> weights;
    /// The paths of all modules, in the order of their definition.
    std::vector<std::string> modules;
    /// Those inside a layer that the export did not look into.
    std::vector<std::string> untraced;
    /// `fixedBecause` is not set here.
    Signature signature;
    /// For each of the signature's inputs, its index in the graph's inputs.
    std::vector<std::size_t> userInputs;
    /// Indices in the graph's outputs of what the model returns, as opposed to updated buffers.
    std::vector<std::size_t> userOutputs;
    bool savedOnHost = true;
    /// The versions of the schema and of the PyTorch that wrote the file, in words.
    std::string version;
};

ExportedProgram readExportedProgram(const Archive& archive);

/// Visits the nodes of sub-graphs too.
void forEachNode(const ExportGraph& graph, const std::function<void(const ExportNode&)>& visit);

} // namespace layerscope
