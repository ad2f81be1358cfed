// Everything in a model file's index besides the layer tree: its values, its imports, and where its tensors lie.
#pragma once

#include "core/model/tensors/tensor_spec.h"
#include "core/platform/file_identity.h"

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace layerscope {

/// Where a tensor's values lie.
struct StoredTensor {
    TensorSpec spec;
    Shape strides;
    /// In elements.
    std::int64_t offset = 0;
    /// The name of its storage; "" for a tensor that has no plain one, such as a meta tensor.
    std::string storage;
    /// Index in FileContents::files.
    int file = 0;
    /// Where it was when it was saved.
    std::string device = "cpu";
    bool requiresGrad = true;
    bool wrappedAsParameter = false;
    /// For a tensor that is made of `parts`: "sparse_coo", "sparse_csr" and so on, "nested" or a subclass's name, each
    /// with its values first and any indices from the innermost on; or "chunked", as in a distributed checkpoint.
    std::string form;
    std::vector<StoredTensor> parts;
    /// Of a chunk: where it starts in each dimension of the whole.
    Shape corner;
    /// Of a tensor that is quantized as a whole: a value is (integer - zeroPoint) × scale.
    std::optional<double> scale;
    std::int64_t zeroPoint = 0;
    /// The size in bytes, set only where it does not follow from the shape and dtype.
    std::optional<std::int64_t> packedBytes;

    bool savedOnHost() const { return device.starts_with("cpu") || device == "meta"; }
    bool isSparse() const { return form.starts_with("sparse_"); }
    bool isChunked() const { return form == "chunked"; }
    std::int64_t bytes() const;
    /// How many elements its storage must hold; -1 if its strides or offset are impossible.
    std::int64_t storageElements() const;
    /// Equal for two names of one tensor, but not for different views of one storage. "" without a storage.
    std::string identity() const;
};

/// One node of the tree of what the file holds.
struct FileValue {
    enum class Role {
        Plain,
        /// A dict, a sequence or an object.
        Group,
        /// A dict that Module.state_dict() made.
        StateDict,
        Optimizer,
        Module,
        /// A tensor that the file marks as neither a parameter nor a buffer.
        Tensor,
        Parameter,
        Buffer,
    };

    std::string name;
    std::string type;
    /// Its value in words, cut short if it is long.
    std::string text;
    Role role = Role::Plain;
    int parent = -1;
    /// Its children are next to each other.
    int firstChild = 0;
    int childCount = 0;
    /// Index in FileContents::tensors, or -1.
    int tensor = -1;
    /// For a second reference to an object, the index of the first, which has the children; else -1.
    int sameAs = -1;
    /// Its parent is a module, and has it as a layer rather than as a plain attribute.
    bool isLayer = false;
};

struct SourceFile {
    struct Storage {
        /// In the file; -1 for an entry of a zip archive.
        std::int64_t start = -1;
        std::int64_t bytes = 0;
        /// Those bytes are a whole file of torch.save's, with one tensor. Its strides are known only from that.
        bool isArchive = false;
    };

    std::string path;
    std::int64_t bytes = 0;
    FileIdentity identity;
    bool bigEndian = false;
    std::unordered_map<std::string, Storage> storages;
};

/// One of the models in a file.
struct FilePart {
    /// Its dotted key; "" for the top of the file.
    std::string key;
    std::int64_t params = 0;
    /// Index in FileContents::values.
    int value = 0;
};

struct PythonImport {
    std::string name;
    /// Whether torch.load(weights_only=True) allows it.
    bool safe = false;
};

/// What a file's bytes are spent on. The parts add up to its size.
struct ByteShares {
    std::int64_t weights = 0;
    std::int64_t otherModels = 0;
    std::int64_t optimizer = 0;
    std::int64_t rest = 0;

    std::int64_t total() const { return weights + otherModels + optimizer + rest; }
};

struct FileContents {
    /// "zip archive from torch.save", "safetensors" and so on.
    std::string container;
    /// In words; "" if the format has none.
    std::string version;
    /// Several for a sharded model.
    std::vector<SourceFile> files;
    /// Breadth first from the root at index 0.
    std::vector<FileValue> values;
    std::vector<StoredTensor> tensors;
    /// The main one first.
    std::vector<FilePart> parts;
    /// What loading the file in Python would import, by name.
    std::vector<PythonImport> imports;
    ByteShares shares;

    /// The dotted path of a value.
    std::string pathOf(int value) const;
    std::vector<std::string> unsafeImports() const;
};

} // namespace layerscope
