#include "core/formats/pickle/pickled_tensor.h"

#include "core/base/text.h"

#include <fmt/format.h>

namespace layerscope {

namespace {

using Kind = PickleValue::Kind;

[[noreturn]] void rejectTensor() {
    throw Error("One of its tensors is described in a form that Layerscope does not know. If PyTorch loads the file, "
                "save it again with plain tensors; if not, copy it again.");
}

const PickleValue& item(const PickleValue& value, std::size_t index) {
    if (index >= value.items.size())
        rejectTensor();
    return *value.items[index];
}

Shape integers(const PickleValue& value) {
    // torch.Size is pickled as a call around a tuple.
    const PickleValue& sequence = value.kind == Kind::Object ? item(value, 0) : value;
    constexpr std::size_t mostDimensions = 64;
    if (!sequence.isSequence() || sequence.items.size() > mostDimensions)
        rejectTensor();
    Shape numbers;
    numbers.reserve(sequence.items.size());
    for (const auto* number : sequence.items) {
        if (number->kind != Kind::Int)
            rejectTensor();
        numbers.push_back(number->integer);
    }
    return numbers;
}

/// pickle.dump keeps a storage as the bytes of a whole legacy file, whose start names its class.
DType dtypeOfEmbeddedStorage(const PickleValue& call) {
    const PickleValue& bytes = item(call, 0).kind == Kind::Object ? item(item(call, 0), 0) : item(call, 0);
    const auto start = bytes.text.substr(0, 400);
    const auto name = start.substr(0, start.rfind("Storage\n"));
    return dtypeNamed(name.substr(name.rfind('\n') + 1));
}

class TensorReader {
public:
    explicit TensorReader(const std::string& folder) : m_folder(folder) {}

    std::optional<StoredTensor> read(const PickleValue& value) {
        return value.kind == Kind::Object ? rebuild(value.text, value, value.state) : std::nullopt;
    }

private:
    StoredTensor required(const PickleValue& value) {
        auto tensor = read(value);
        if (!tensor)
            rejectTensor();
        return std::move(*tensor);
    }

    /// The arguments are (storage, offset, sizes, strides, ...). The storage's id is (_, type, key, device, size), and
    /// in legacy files also a view (key, offset, size) or None.
    StoredTensor strided(const PickleValue& call) const {
        // With bare braces for the spec, GCC 12 frees it twice if a later member throws.
        StoredTensor tensor{.spec = TensorSpec{integers(item(call, 2))},
                            .strides = integers(item(call, 3)),
                            .offset = item(call, 1).integer,
                            .requiresGrad = call.items.size() <= 4 || call.items[4]->integer != 0};
        const PickleValue& storage = item(call, 0);
        if (storage.kind != Kind::Persistent) {
            tensor.spec.dtype = storage.kind == Kind::Object ? dtypeOfEmbeddedStorage(storage) : DType::Float32;
            return tensor;
        }
        const PickleValue& id = item(storage, 0);
        tensor.spec.dtype = dtypeNamed(item(id, 1).text);
        tensor.storage = m_folder + item(id, 2).keyText();
        tensor.device = item(id, 3).keyText();
        if (id.items.size() > 5 && id.items[5]->isSequence() &&
            __builtin_add_overflow(tensor.offset, item(*id.items[5], 1).integer, &tensor.offset))
            rejectTensor();
        return tensor;
    }

    /// Its parameters are (scheme, scale, zero point), or for each channel tensors of them.
    StoredTensor quantized(const PickleValue& call) const {
        StoredTensor tensor = strided(call);
        if (const PickleValue& parameters = item(call, 4); parameters.items.size() == 3) {
            tensor.scale = parameters.items[1]->real;
            tensor.zeroPoint = parameters.items[2]->integer;
        }
        if (const int perByte = tensor.spec.dtype == DType::QUInt4x2 ? 2 : tensor.spec.dtype == DType::QUInt2x4 ? 4 : 0)
            tensor.packedBytes = (tensor.spec.elements() + perByte - 1) / perByte;
        return tensor;
    }

    /// torch.save writes (layout, (indices..., values, size, ...)), and TorchScript (layout's number, size,
    /// requires_grad, indices..., values).
    StoredTensor sparse(const PickleValue& call) {
        const PickleValue& layout = item(call, 0);
        const bool ofScript = layout.kind == Kind::Int;
        const PickleValue& data = ofScript ? call : item(call, 1);
        StoredTensor tensor;
        for (std::size_t next = ofScript ? 3 : 0; next < data.items.size(); ++next) {
            auto part = read(*data.items[next]);
            if (!part)
                break;
            tensor.parts.insert(tensor.parts.begin(), std::move(*part));
        }
        if (tensor.parts.size() < 2)
            rejectTensor();
        tensor.form = tensor.parts.size() == 2 ? "sparse_coo" : "sparse_csr";
        if (!layout.items.empty() && layout.items[0]->text.starts_with("torch.sparse_"))
            tensor.form = lastName(layout.items[0]->text.substr(0, 40));
        tensor.spec = {integers(ofScript ? item(call, 1) : item(data, tensor.parts.size())),
                       tensor.parts[0].spec.dtype};
        tensor.device = tensor.parts[0].device;
        return tensor;
    }

    static StoredTensor madeOf(std::string form, StoredTensor values) {
        return {.spec = values.spec, .device = values.device, .form = std::move(form), .parts = {std::move(values)}};
    }

    /// The arguments are (function, class, its arguments, state). A wrapper's values are the tensors in its state.
    std::optional<StoredTensor> subclass(const PickleValue& call) {
        auto tensor = rebuild(item(call, 0).text, item(call, 2), nullptr);
        constexpr std::size_t mostAttributes = 64;
        const auto& attributes = item(call, 3).entries;
        for (std::size_t i = 0; tensor && tensor->storage.empty() && i < std::min(attributes.size(), mostAttributes);
             ++i) {
            if (auto inner = read(*attributes[i].second))
                tensor->parts.push_back(std::move(*inner));
        }
        return tensor;
    }

    std::optional<StoredTensor> parameter(const PickleValue* data, const PickleValue* requiresGrad) {
        auto tensor = data ? read(*data) : std::nullopt;
        if (tensor) {
            tensor->wrappedAsParameter = true;
            tensor->requiresGrad = !requiresGrad || requiresGrad->integer != 0;
        }
        return tensor;
    }

    /// Before version 0.4 a tensor or a parameter was made empty, and then given a state.
    std::optional<StoredTensor> oldObject(std::string_view name, const PickleValue& call, const PickleValue* state) {
        if (name == "Parameter" || name == "Variable") {
            const PickleValue* first = state && !state->items.empty() ? state->items[0] : nullptr;
            return parameter(first && first->kind == Kind::Object ? first
                             : call.items.empty()                 ? nullptr
                                                                  : call.items[0],
                             nullptr);
        }
        if (!name.ends_with("Tensor") || !state || state->items.size() != 4 || state->items[1]->kind != Kind::Int)
            return std::nullopt;
        StoredTensor tensor = strided(*state);
        if (tensor.spec.shape.empty()) // there were no scalars yet
            tensor.spec.shape = tensor.strides = {0};
        return tensor;
    }

    std::optional<StoredTensor> rebuild(std::string_view function, const PickleValue& call, const PickleValue* state) {
        if (!function.starts_with("torch."))
            return std::nullopt;
        constexpr int mostCalls = 200; // a tensor may be made of itself
        if (++m_calls > mostCalls)
            rejectTensor();
        const auto name = lastName(function);
        if (name == "_rebuild_tensor_v2" || name == "_rebuild_tensor")
            return strided(call);
        if (name == "_rebuild_tensor_v3") {
            StoredTensor tensor = strided(call);
            tensor.spec.dtype = dtypeNamed(item(call, 6).text);
            return tensor;
        }
        if (name.starts_with("_rebuild_parameter"))
            return parameter(&item(call, 0), &item(call, 1));
        if (name == "_rebuild_qtensor")
            return quantized(call);
        if (name.starts_with("_rebuild_sparse"))
            return sparse(call);
        if (name == "_rebuild_nested_tensor")
            return madeOf("nested", required(item(call, 0)));
        if (name == "_rebuild_njt" && item(call, 0).find("values"))
            return madeOf("nested", required(*item(call, 0).find("values")));
        if (name == "_rebuild_meta_tensor_no_storage")
            return StoredTensor{.spec = TensorSpec{integers(item(call, 1)), dtypeNamed(item(call, 0).text)},
                                .strides = integers(item(call, 2)),
                                .device = "meta"};
        if (name == "_rebuild_wrapper_subclass")
            return StoredTensor{.spec = {integers(item(call, 2)), dtypeNamed(item(call, 1).text)},
                                .form = std::string(lastName(item(call, 0).text))};
        if (name.starts_with("_rebuild_from_type"))
            return subclass(call);
        if (isOneOf(name, "_rebuild_device_tensor_from_cpu_tensor _rebuild_device_tensor_from_numpy "
                          "_rebuild_xla_tensor _rebuild_mlc_tensor"))
            return fromOtherDevice(call);
        return oldObject(name, call, state);
    }

    /// The arguments are (data, dtype, device, ...), where the data is a tensor or a NumPy array.
    StoredTensor fromOtherDevice(const PickleValue& call) {
        const PickleValue& data = item(call, 0);
        auto onHost = read(data);
        StoredTensor tensor = onHost
                                  ? std::move(*onHost)
                                  : StoredTensor{.spec = {integers(data.state ? item(*data.state, 1) : item(data, 2)),
                                                          dtypeNamed(item(call, 1).text)}};
        tensor.device = item(call, 2).keyText();
        return tensor;
    }

    const std::string& m_folder;
    int m_calls = 0;
};

} // namespace

Shape pickledShape(const PickleValue& value) {
    return integers(value);
}

DType dtypeNamed(std::string_view global) {
    std::string_view name = lastName(global.substr(0, 100));
    for (const std::string_view suffix : {"Storage", "Tensor"})
        name.remove_suffix(name.ends_with(suffix) ? suffix.size() : 0);
    return name == "Untyped" ? DType::UInt8 : parseDType(name).value_or(DType::Unknown);
}

std::optional<StoredTensor> asTensor(const PickleValue& value, const std::string& folder) {
    auto tensor = TensorReader(folder).read(value);
    if (tensor)
        tensor->spec.elements(); // rejects impossible shapes
    return tensor;
}

} // namespace layerscope
