#include "core/formats/pickle/safe_imports.h"

#include "core/base/text.h"

#include <algorithm>

namespace layerscope {

namespace {

std::set<std::string, std::less<>> safeNames() {
    std::set<std::string, std::less<>> names;
    const auto add = [&](std::string_view prefix, std::string_view words, std::string_view suffix = "") {
        for (const auto word : split(words, ' '))
            names.insert(std::string(prefix).append(word).append(suffix));
    };
    add("",
        "_codecs.encode builtins.bytearray builtins.complex builtins.set collections.Counter collections.OrderedDict");
    add("torch.", "Size Tensor device nn.parameter.Parameter serialization._get_layout storage.TypedStorage "
                  "storage.UntypedStorage _tensor._rebuild_from_type_v2 nested._internal.nested_tensor._rebuild_njt "
                  "nested._internal.nested_tensor.NestedTensor");
    add("torch._utils._rebuild_",
        "tensor tensor_v2 tensor_v3 parameter parameter_with_state qtensor sparse_tensor nested_tensor "
        "meta_tensor_no_storage wrapper_subclass device_tensor_from_numpy device_tensor_from_cpu_tensor");
    add("torch.per_", "tensor_affine tensor_symmetric channel_affine channel_symmetric channel_affine_float_qparams");
    add("torch.", "bool bfloat16 qint8 qint32 quint8 quint4x2 quint2x4 complex32 complex64 complex128");
    add("torch.float", "16 32 64 4_e2m1fn_x2 8_e4m3fn 8_e4m3fnuz 8_e5m2 8_e5m2fnuz 8_e8m0fnu");
    add("torch.bits", "8 16 1x8 2x4 4x2");
    for (const char* prefix : {"torch.int", "torch.uint"})
        add(prefix, "1 2 3 4 5 6 7 8 16 32 64");
    const std::string numbers = "BFloat16 Byte Char Double Float Half Int Long Short";
    for (const char* prefix : {"torch.", "torch.cuda."}) {
        add(prefix, numbers + " Bool", "Tensor");
        add(prefix, numbers + " Bool ComplexFloat ComplexDouble", "Storage");
        add(std::string(prefix) + "sparse.", numbers, "Tensor");
    }
    add("torch.", "QInt8 QInt32 QUInt8 QUInt4x2 QUInt2x4", "Storage");
    return names;
}

} // namespace

bool isSafeImport(std::string_view name) {
    static const auto names = safeNames();
    return names.contains(name);
}

void addImports(FileContents& contents, const std::set<std::string>& names) {
    auto& imports = contents.imports;
    for (const auto& name : names)
        imports.push_back({name, isSafeImport(name)});
    // The imports that most need review come first, ahead of PyTorch's many layer classes.
    const auto order = [](const PythonImport& each) {
        return std::tuple(each.safe, each.name.starts_with("torch.nn.modules."), std::string_view(each.name));
    };
    std::sort(imports.begin(), imports.end(), [&](const auto& a, const auto& b) { return order(a) < order(b); });
    imports.erase(
        std::unique(imports.begin(), imports.end(), [](const auto& a, const auto& b) { return a.name == b.name; }),
        imports.end());
}

} // namespace layerscope
