#include "core/formats/pt2/export_payloads.h"

#include "core/base/json_form.h"
#include "core/base/text.h"
#include "core/formats/pickle/pickled_tensor.h"
#include "core/formats/pt2/export_graph.h"

namespace layerscope {

namespace {

using nlohmann::json;
using Payloads = std::unordered_map<std::string, StoredTensor>;

void readConfig(const Archive& archive, const std::string& entry, Payloads& payloads) {
    const json config = parseJson(archive.read(entry));
    for (const auto& [name, payload] : config.at("config").items()) {
        if (payload.at("tensor_meta").is_null())
            continue;
        StoredTensor tensor = parseTensorMeta(payload.at("tensor_meta"));
        if (!payload.at("use_pickle"))
            tensor.storage = entry.substr(0, entry.rfind('/') + 1) + payload.at("path_name").get<std::string>();
        // PyTorch puts all tensors that have no values in one empty entry, whether or not they are tied.
        if (!tensor.storage.empty() && tensor.spec.elements() > 0 && archive.size(tensor.storage) == 0) {
            tensor.storage.clear();
            tensor.device = "meta";
        }
        payloads.emplace(name, std::move(tensor));
    }
}

void readPickled(const Archive& archive, const std::string& entry, Payloads& payloads) {
    const Pickle pickle(archive.read(entry + "!data.pkl"));
    for (const auto& [name, value] : pickle.root().entries) {
        if (auto tensor = asTensor(*value, entry + "!data/"))
            payloads.emplace(name->keyText(), std::move(*tensor));
    }
}

bool isThere(const Archive& archive, const std::string& entry) {
    return archive.has(entry) && archive.size(entry) > 0;
}

} // namespace

ExportLayout exportLayout(const Archive& archive) {
    if (archive.has("serialized_exported_program.json")) {
        const char* suffix = archive.has("serialized_state_dict.json") ? ".json" : ".pt"; // either is a zip
        return {"serialized_exported_program.json", "serialized_state_dict" + std::string(suffix),
                "serialized_constants" + std::string(suffix), "serialized_example_inputs.pt"};
    }
    constexpr std::string_view folder = "models/";
    const auto graph = std::find_if(archive.names().begin(), archive.names().end(), [&](const auto& entry) {
        return entry.starts_with(folder) && entry.ends_with(".json");
    });
    if (graph == archive.names().end())
        throw Error("It holds no exported graph; an AOTInductor package has only compiled code. Save the program with "
                    "torch.export.save instead.");
    const std::string name(parentPath(graph->substr(folder.size())));
    const bool pickled = archive.has("data/weights/" + name + ".pt");
    return {*graph, "data/weights/" + name + (pickled ? ".pt" : "_weights_config.json"),
            "data/constants/" + name + (pickled ? ".pt" : "_constants_config.json"),
            "data/sample_inputs/" + name + ".pt"};
}

Payloads readPayloads(const Archive& archive, const ExportLayout& layout) {
    Payloads payloads;
    for (const auto& entry : {layout.weights, layout.constants}) {
        if (isThere(archive, entry))
            (entry.ends_with("_config.json") ? readConfig : readPickled)(archive, entry, payloads);
    }
    return payloads;
}

std::set<std::string> exportImports(const Archive& archive, const ExportLayout& layout) {
    std::set<std::string> names;
    std::set<std::string> pickled;
    for (const auto& entry : {layout.weights, layout.constants, layout.examples}) {
        if (!isThere(archive, entry) || !entry.ends_with("_config.json")) {
            pickled.insert(entry);
            continue;
        }
        const json config = parseJson(archive.read(entry)).at("config");
        for (const auto& payload : config) {
            if (payload.at("use_pickle"))
                pickled.insert(entry.substr(0, entry.rfind('/') + 1) + payload.at("path_name").get<std::string>());
        }
    }
    for (const auto& entry : pickled) {
        try {
            if (isThere(archive, entry))
                names.merge(std::set(Pickle(archive.read(entry + "!data.pkl")).imports()));
        } catch (const Error&) {
            names.insert("(whatever " + entry + " names; it cannot be read)");
        }
    }
    return names;
}

std::int64_t exampleSize(const json& size) {
    return size.contains("as_int") ? size.at("as_int") : size.at("as_expr").at("hint").at("as_int");
}

StoredTensor parseTensorMeta(const json& meta) {
    StoredTensor tensor{.spec = {.dtype = exportDType(meta.at("dtype"))},
                        .offset = exampleSize(meta.at("storage_offset")),
                        .device = meta.at("device").at("type"),
                        .requiresGrad = meta.at("requires_grad")};
    for (const auto& size : meta.at("sizes"))
        tensor.spec.shape.push_back(exampleSize(size));
    for (const auto& stride : meta.at("strides"))
        tensor.strides.push_back(exampleSize(stride));
    return tensor;
}

} // namespace layerscope
