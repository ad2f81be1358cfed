// What a file's index says about a model: its layer tree, its tensors and its inputs. No weights.
#pragma once

#include "core/base/notice.h"
#include "core/model/settings/quantization.h"
#include "core/model/settings/training.h"
#include "core/model/tensors/indices.h"
#include "core/model/tensors/input_spec.h"
#include "core/platform/file_identity.h"

#include <limits>
#include <map>
#include <memory>
#include <unordered_map>

namespace layerscope {

struct FileContents;

/// A live model was seen inside a recorded script, and has no file. A blueprint only says how to build one. A lent
/// module is in the Python that has called Layerscope, and its "file" is only a name.
enum class FileKind { TorchScript, ExportedProgram, StateDict, PickledModule, Live, Blueprint, Lent };

constexpr auto namesOf(FileKind /*kind*/) {
    return std::to_array<EnumName>({{"torchscript", "TorchScript"},
                                    {"exported program"},
                                    {"state dict"},
                                    {"pickled module"},
                                    {"recorded script"},
                                    {"model without weights"},
                                    {"live module"}});
}

struct Weight {
    std::string name;
    TensorSpec spec;
    bool buffer = false;
    /// The file says that it gets no gradient.
    bool frozen = false;
    /// The dotted name under which this tensor is counted, if it is a second name for it.
    std::string sharedWith;
    /// The size in bytes, set only where it does not follow from the shape and dtype, as for a sparse tensor.
    std::optional<std::int64_t> storedBytes;
    /// In a checkpoint, its index in FileContents::tensors; else -1.
    int tensor = -1;
    /// It stays as in its file at any precision: it is quantized, or an adapter's. `spec` has the size that it stands
    /// for.
    bool packed = false;
    /// How many of its elements a mask sets to zero, or a sparse layout leaves out.
    std::int64_t pruned = 0;
};

struct Layer {
    /// PyTorch's dotted path; "" for the whole model.
    std::string path;
    /// The class name; "" where the file does not say.
    std::string type;
    LayerIndex parent;
    std::vector<Weight> weights;
    /// A pickled module's plain attributes: "in_features=3, out_features=5".
    std::string settings;
    /// Its graph does not say what ran in it, so its costs are unknown unless its weights tell.
    bool untraced = false;
};

using Layers = IndexedList<LayerIndex, Layer>;

/// Layers in a list where a parent comes before its children. The first is the whole model.
class LayerTree {
public:
    LayerTree();
    /// From what layers() gave; their parents are found again by path.
    explicit LayerTree(std::vector<Layer> layers);

    /// The index of the layer at `path`, adding it and its ancestors where missing.
    LayerIndex add(std::string_view path);
    void setType(LayerIndex layer, std::string type);
    void setSettings(LayerIndex layer, std::string settings);
    void markUntraced(LayerIndex layer) { m_layers[layer].untraced = true; }
    /// Tensors with the same non-empty `identity` are one tensor, which is counted under its first name.
    Weight& addWeight(std::string_view dottedName, const TensorSpec& spec, bool buffer, const std::string& identity,
                      bool frozen = false);

    /// To change what is known of them. Their shapes must stay possible.
    std::vector<Weight>& weightsOf(LayerIndex layer) { return m_layers[layer].weights; }

    /// Makes `layer` another name for `first`, with its weights as shared ones and without its children.
    void addAsSecondName(LayerIndex layer, LayerIndex first);
    /// Among layers of one parent whose names differ only in their numbers, puts 2 before 10.
    void sortNumberedLayers();

    /// None if there is no such layer.
    LayerIndex find(std::string_view path) const;
    /// Counts a shared parameter once.
    std::int64_t params() const;
    /// The bytes of all parameters and buffers, counting a shared one once.
    std::int64_t weightBytes() const;
    const Layers& layers() const { return m_layers; }

private:
    /// Throws Error once the tree is larger than any real model's.
    void spend(std::size_t bytes);

    std::size_t m_spent = 0;
    std::int64_t m_elements = 0;
    Layers m_layers;
    std::unordered_map<std::string, LayerIndex> m_indexByPath;
    std::unordered_map<std::string, std::string> m_firstNameByIdentity;
};

/// A dynamic size of an exported program's input: scale × symbol + offset, with the symbol in [min, max].
struct DynamicSize {
    std::size_t input = 0;
    std::size_t dimension = 0;
    std::string symbol;
    std::int64_t scale = 1;
    std::int64_t offset = 0;
    std::int64_t min = 0;
    std::int64_t max = std::numeric_limits<std::int64_t>::max();
};

enum class InputSource { File, Guess, User };

constexpr auto namesOf(InputSource /*source*/) {
    return std::to_array<EnumName>({{"file"}, {"guess"}, {"user"}});
}

/// What the model takes, as far as the file tells.
struct Signature {
    /// The names of the forward method's arguments, optional ones included.
    std::vector<std::string> arguments;
    /// The leaves of the inputs, under their full dotted names.
    Inputs inputs;
    InputSource source = InputSource::File;
    /// Further guesses, to try in order if the first does not run.
    std::vector<Inputs> otherGuesses;
    /// Why sizes that are not dynamic cannot change; "" if they can.
    std::string fixedBecause;
    std::vector<DynamicSize> dynamicSizes;
    /// The archive entry with the values of the example inputs, or "".
    std::string examplesEntry;
    /// The most tokens that its configuration allows; 0 if it does not say.
    std::int64_t longestText = 0;
    /// The argument of a scripted model that takes labels or targets, or ""; and whether its loss takes real numbers.
    std::string target;
    bool targetIsReal = false;

    bool locked() const { return !fixedBecause.empty() && dynamicSizes.empty(); }
};

/// What a model keeps of one sequence while it generates, beside the keys and values of its attention.
struct KeptTensor {
    Shape shape;
    DType dtype = DType::Float32;
    /// It keeps one for each so many tokens, as an indexer does. A recurrent state has 0, since it never grows.
    std::int64_t tokens = 0;
};

/// How Python built the model of a checkpoint.
struct BuildRecord {
    /// In a sentence.
    std::string how;
    /// As "library:name": the architecture that was used, and then the others that match the weights.
    std::vector<std::string> architectures;
    std::vector<std::string> missingKeys;
    std::vector<std::string> unexpectedKeys;
    /// By the path of each attention layer that looks back only so many tokens.
    std::map<std::string, std::int64_t> windows;
    std::vector<KeptTensor> kept;
    /// Runs of earlier versions have these in place of `kept`: recurrent states, in the model's precision.
    std::vector<Shape> states;
    /// Positions by features, for each kind of rotary embedding that its text has.
    std::vector<Shape> rotaryTables;
    std::int64_t longestText = 0;
    /// Its code calls torch.utils.checkpoint.
    bool recomputes = false;
    /// What the helper has made up or assumed, in sentences.
    std::vector<std::string> assumptions;
};

/// The L2 norm of the difference between a layer's own parameters in two checkpoints, over that of the first.
struct WeightMove {
    std::string path;
    double distance = 0;
    /// It is of all parameters together.
    bool isWhole = false;
};

/// What a PEFT folder says of its weights.
struct Adapter {
    /// A path, or a name on Hugging Face.
    std::string base;
    Lora lora;
    /// Its alpha over its rank.
    double scale = 1;
};

struct Model {
    std::string file;
    FileKind kind = FileKind::StateDict;
    bool traced = false;
    /// Known only for a graph that the Python helper made.
    bool capturedInTraining = false;
    /// False if the weights were on an accelerator when the file was written.
    bool savedOnHost = true;
    /// It is a saved run's record of a file, which may have changed since, or be on another machine.
    bool fromSavedRun = false;
    /// The key under which a checkpoint holds this model; "" for its top.
    std::string part;
    /// Every file that it was read or built from.
    std::vector<Source> sources;
    /// Null for a saved run and a blueprint.
    std::shared_ptr<const FileContents> contents;
    LayerTree tree;
    Signature signature;
    /// Things that the user should know about this file.
    Notices notes;
    /// Set if the tree is that of a graph that Python has built. The checkpoint as it was read is then kept, to build
    /// again.
    std::optional<BuildRecord> build;
    std::shared_ptr<const Model> builtFrom;

    /// What its config.json names.
    Quantization quantization = Quantization::None;
    bool nestedScales = false;
    QuantizationLayout quantizationLayout;
    std::optional<Adapter> adapter;

    bool hasGraph() const { return kind == FileKind::TorchScript || kind == FileKind::ExportedProgram; }
    /// It has no contents, and no layers until Python has described it.
    bool isOnlyNamed() const { return kind == FileKind::Blueprint || kind == FileKind::Lent; }
    /// It is a checkpoint with weights in it, a blueprint, or a module that is still lent.
    bool needsPython() const {
        if (kind == FileKind::Lent)
            return !fromSavedRun;
        return !hasGraph() && kind != FileKind::Live &&
               (tree.layers().size() > 1 || !tree.layers()[0].weights.empty() || kind == FileKind::PickledModule ||
                kind == FileKind::Blueprint);
    }
    bool runnable() const { return hasGraph() || needsPython(); }
    /// The first of its sources that is no longer as it was read; null if all are.
    const Source* changedSource() const;
    /// The floating type that holds most of the weights, else that of the inputs, else float32.
    DType savedPrecision() const;
};

/// The last part of a file's path.
std::string fileName(std::string_view path);

/// The same, but the folder's name for a file that every model's folder has, such as config.json.
std::string modelName(std::string_view path);

/// What to call the model under this key.
std::string partName(const std::string& key);

} // namespace layerscope
