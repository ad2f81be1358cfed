#include "core/formats/checkpoint/safetensors.h"

#include "core/base/json_form.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/formats/checkpoint/torch_save.h"
#include "core/formats/io/byte_source.h"
#include "core/formats/io/limits.h"
#include "core/formats/pickle/value_tree.h"

#include <fmt/format.h>

namespace layerscope {

namespace {

using nlohmann::json;

constexpr const char* metadataKey = "__metadata__";

DType dtypeOf(const std::string& code) {
    static const std::map<std::string, DType> unlikePyTorchs{{"U16", DType::UInt16},
                                                             {"U32", DType::UInt32},
                                                             {"U64", DType::UInt64},
                                                             {"C64", DType::Complex64},
                                                             {"F8_E4M3", DType::Float8E4M3FN},
                                                             {"F8_E5M2", DType::Float8E5M2},
                                                             {"F8_E4M3FNUZ", DType::Float8E4M3FNUZ},
                                                             {"F8_E5M2FNUZ", DType::Float8E5M2FNUZ},
                                                             {"F8_E8M0", DType::Float8E8M0FNU},
                                                             {"F4", DType::Float4E2M1FNx2}};
    const auto found = unlikePyTorchs.find(code);
    return found != unlikePyTorchs.end() ? found->second : parseDType(code).value_or(DType::Unknown);
}

[[noreturn]] void rejectHeader(std::string_view cause) {
    throw Error(fmt::format("Its safetensors header is damaged: {}. Download or save it again.", cause));
}

StoredTensor readTensor(const std::string& name, const json& entry, std::int64_t dataStart, SourceFile& file) {
    StoredTensor tensor{.spec = {.dtype = dtypeOf(entry.at("dtype"))}, .storage = name};
    Shape offsets;
    fromJson(entry.at("shape"), tensor.spec.shape);
    fromJson(entry.at("data_offsets"), offsets);
    if (offsets.size() != 2 || offsets[0] < 0 || offsets[1] < offsets[0] || tensor.spec.shape.size() > 64)
        rejectHeader(fmt::format("'{}' has an impossible place or shape", name));
    if (offsets[1] > file.bytes - dataStart)
        throw Error(fmt::format("It is cut off: its header promises more than its {}. Download or copy it again.",
                                bytesText(file.bytes)));
    const std::int64_t bytes = offsets[1] - offsets[0];
    if (tensor.spec.dtype == DType::Float4E2M1FNx2 && !tensor.spec.shape.empty()) // PyTorch counts pairs
        tensor.spec.shape.back() /= 2;
    if (tensor.spec.bytes() != bytes && tensor.spec.dtype != DType::Unknown)
        rejectHeader(fmt::format("the shape of '{}' does not fit its bytes", name));
    if (tensor.spec.dtype == DType::Unknown)
        tensor.packedBytes = bytes;
    tensor.strides.assign(tensor.spec.shape.size(), 1);
    for (auto i = std::ssize(tensor.strides) - 1; i > 0 && tensor.spec.elements() > 0; --i)
        tensor.strides[i - 1] = tensor.strides[i] * tensor.spec.shape[i];
    file.storages[name] = {dataStart + offsets[0], bytes};
    return tensor;
}

FileContents headerContents(const json& header, std::int64_t dataStart, SourceFile file) {
    const json metadata = header.value(metadataKey, json::object());
    std::vector<std::pair<std::string, std::string>> names; // with the name that each is stored under
    for (const auto& [name, entry] : header.items()) {
        if (name != metadataKey)
            names.emplace_back(name, name);
    }
    std::sort(names.begin(), names.end(),
              [](const auto& a, const auto& b) { return isNaturallyBefore(a.first, b.first); });
    // save_model keeps one name of tied weights, and notes the others here.
    for (const auto& [name, value] : metadata.items()) {
        if (value.is_string() && value != metadataKey && header.contains(value) && !header.contains(name) &&
            contains(name, "."))
            names.emplace_back(name, value);
    }
    FileContents contents{.container = "safetensors"};
    addValue(contents, -1,
             {.type = "dict", .text = groupedText(std::ssize(names)) + " tensors", .role = FileValue::Role::StateDict});
    const int notes =
        metadata.empty() ? -1
                         : addValue(contents, 0, {.name = metadataKey, .type = "dict", .role = FileValue::Role::Group});
    for (const auto& [name, stored] : names)
        addTensorValue(contents, 0, name, readTensor(stored, header.at(stored), dataStart, file));
    constexpr std::size_t longest = 2000;
    for (const auto& [name, value] : metadata.items())
        addValue(contents, notes,
                 {.name = name,
                  .type = "str",
                  .text = (value.is_string() ? value.get<std::string>() : jsonText(value)).substr(0, longest)});
    contents.files.push_back(std::move(file));
    return contents;
}

} // namespace

FileContents safetensorsContents(const std::string& path) {
    const auto file = openFile(path);
    const std::uint64_t length = littleEndian(file->readUpTo(0, 8).append(8, '\0'), 8);
    if (length > limits::safetensorsHeaderBytes)
        throw Error("Its safetensors header claims more than the format's limit of 100 MB, so it is damaged. Download "
                    "or save it again.");
    const std::string header = file->readUpTo(8, static_cast<std::int64_t>(length));
    if (header.size() < length)
        throw Error("It is cut off: it ends within its safetensors header. Download or copy it again.");
    try {
        return headerContents(parseJson(header), 8 + std::ssize(header), sourceFile(path));
    } catch (const json::parse_error&) {
        rejectHeader("it is not JSON");
    } catch (const json::exception&) {
        rejectHeader("a tensor lacks its dtype, shape or place");
    }
}

} // namespace layerscope
