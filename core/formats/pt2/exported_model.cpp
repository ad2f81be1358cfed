#include "core/formats/pt2/exported_model.h"

#include "core/base/text.h"
#include "core/formats/checkpoint/checkpoint.h"
#include "core/formats/checkpoint/torch_save.h"
#include "core/formats/io/helper_notes.h"
#include "core/formats/pickle/safe_imports.h"
#include "core/formats/pickle/value_tree.h"
#include "core/formats/pt2/export_payloads.h"
#include "core/formats/pt2/exported_program.h"

#include <algorithm>

namespace layerscope {
namespace {

using Kind = ExportValue::Kind;

bool holdsPositiveInteger(const ExportValue& value) {
    constexpr std::int64_t openEnd = std::numeric_limits<std::int64_t>::max(); // the end of x[1:]
    return (value.kind == Kind::Int && value.integer > 0 && value.integer != openEnd) ||
           std::any_of(value.items.begin(), value.items.end(), holdsPositiveInteger);
}

/// Whether a number in this argument may have been read off the example's shape.
bool mayBeABakedSize(std::string_view operatorName, std::string_view argument) {
    if (argument == "output_size")
        return !contains(operatorName, "adaptive");
    return isOneOf(argument, "size sizes shape repeats end length steps n split_size split_sizes") ||
           (argument == "index" && operatorName.starts_with("select"));
}

/// Why the graph is right only at the example's size, or "".
std::string whyFixed(const ExportGraph& graph) {
    std::string recurrent;
    std::string baked;
    forEachNode(graph, [&](const ExportNode& node) {
        const std::string name(lastName(parentPath(node.target)));
        if (isOneOf(name, "lstm gru rnn_tanh rnn_relu mkldnn_rnn_layer _cudnn_rnn"))
            recurrent = "the graph has a recurrent operator (" + name + ")";
        for (const auto& [argument, value] : node.arguments) {
            if (baked.empty() && !name.starts_with("_assert") && mayBeABakedSize(name, argument) &&
                holdsPositiveInteger(value))
                baked = "the graph has sizes written into it (first in " + name + ")";
        }
    });
    return recurrent.empty() ? baked : recurrent;
}

std::shared_ptr<const FileContents> contentsOf(const std::string& path, const Archive& archive,
                                               const ExportedProgram& program) {
    using Role = FileValue::Role;
    FileContents contents{.container = "zip archive from torch.export.save", .version = program.version};
    addValue(contents, -1, {.role = Role::Group});
    for (const auto& [input, name, role, tensor, identity] : program.weights)
        addTensorValue(contents, 0, name, tensor,
                       role == ExportWeight::Role::Parameter ? Role::Parameter
                       : role == ExportWeight::Role::Buffer  ? Role::Buffer
                                                             : Role::Tensor);
    for (const auto& entry : archive.names()) {
        constexpr std::int64_t longest = 2000;
        if (entry.starts_with("extra/") || entry.starts_with("extra_files/"))
            addValue(contents, 0,
                     {.name = entry, .type = "extra file", .text = archive.stream(entry)->readUpTo(0, longest)});
    }
    addImports(contents, exportImports(archive, exportLayout(archive)));
    addArchiveFile(contents, path, archive);
    return withWeightsOnly(std::move(contents));
}

Model exportedModel(const ExportedProgram& program) {
    Model model{.kind = FileKind::ExportedProgram, .savedOnHost = program.savedOnHost, .signature = program.signature};
    for (const auto& path : program.modules)
        model.tree.add(path);
    forEachNode(program.graph, [&](const ExportNode& node) {
        for (const auto& scope : node.scopes) {
            if (const LayerIndex layer = model.tree.add(scope.path); !scope.type.empty())
                model.tree.setType(layer, scope.type);
        }
    });
    for (const auto& path : program.untraced)
        model.tree.markUntraced(model.tree.add(path));
    if (!program.untraced.empty())
        model.notes.push_back(
            {NoticeCode::Unattributed,
             "This export does not say what ran inside some of its modules. There, operators are placed by the weights "
             "that they read, and a layer with no weights has unknown costs. An export with strict=False says more."});
    for (const auto& weight : program.weights) {
        if (weight.role != ExportWeight::Role::Constant) {
            model.tree.addWeight(weight.name, weight.tensor.spec, weight.role == ExportWeight::Role::Buffer,
                                 weight.identity, !weight.tensor.requiresGrad);
        }
    }
    model.signature.fixedBecause =
        model.signature.dynamicSizes.empty() ? whyFixed(program.graph) : "it was not marked as dynamic in the export";
    return model;
}

} // namespace

Model readExportedModel(const std::string& path, const Archive& archive) {
    if (const std::string weights = exportLayout(archive).weights; weights == "serialized_state_dict.json") {
        Model model = checkpointModel(zipCheckpointContents(path, archive, weights + "!"), std::nullopt);
        model.notes.push_back({NoticeCode::PartOfModel,
                               "This export is from PyTorch 2.2 or older, whose graph cannot be read, so only its "
                               "weights are shown. Export it again with a current PyTorch."});
        return model;
    }
    const ExportedProgram program = readExportedProgram(archive);
    Model model = exportedModel(program);
    model.contents = contentsOf(path, archive, program);
    HelperNotes(archive).applyTo(model);
    return model;
}

} // namespace layerscope
