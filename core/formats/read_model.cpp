#include "core/formats/read_model.h"

#include "core/formats/exported_model.h"
#include "core/formats/state_dict.h"
#include "core/formats/torchscript.h"
#include "core/model/error.h"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

namespace layerscope {
namespace {

constexpr std::string_view supportedKinds =
    "This version opens TorchScript, exported programs (.pt2) and state dicts that torch.save wrote as a zip.";

std::string firstBytes(const std::string& path) {
    std::error_code ignored;
    const auto status = std::filesystem::status(path, ignored);
    if (std::filesystem::is_directory(status))
        throw Error("It is a folder. Choose a model file in it.");
    if (std::filesystem::exists(status) && !std::filesystem::is_regular_file(status))
        throw Error("It is not a regular file. Save it to disk first.");
    std::ifstream file(path, std::ios::binary);
    if (!file)
        throw Error(std::string(std::strerror(errno)) + ".");
    std::string bytes(64, '\0');
    file.read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
    bytes.resize(file.gcount());
    return bytes;
}

std::string whatItIsInstead(std::string_view start) {
    constexpr std::size_t safetensorsLengthBytes = 8;
    if (start.empty())
        return "It is empty. Download or save it again.";
    if (start.starts_with("version https://git-lfs"))
        return "It is a Git LFS pointer, not the model itself. Run 'git lfs pull' to fetch it.";
    if (start.size() > safetensorsLengthBytes && start[safetensorsLengthBytes] == '{')
        return "It is a safetensors file. " + std::string(supportedKinds);
    if (start.starts_with('\x80'))
        return "It is a plain pickle, as PyTorch wrote before version 1.6. " + std::string(supportedKinds);
    return "It is not a PyTorch file. " + std::string(supportedKinds) +
           " For a training log, use 'layerscope-cli log'.";
}

Model readArchive(const Archive& archive) {
    if (archive.has("archive_format"))
        return exportedModel(readExportedProgram(archive));
    if (archive.has("data.pkl"))
        return archive.has("constants.pkl") ? readTorchScript(archive) : readStateDict(archive);
    if (archive.has("model.json"))
        throw Error("It is TorchScript from 2019, too old to load. Trace or script it again with a current PyTorch.");
    if (archive.has("serialized_exported_program.json"))
        throw Error("It is an exported program in an old layout. Export it again with a current PyTorch.");
    throw Error("It is a zip archive with no PyTorch model at its top. " + std::string(supportedKinds));
}

} // namespace

Archive openTorchArchive(const std::string& path) {
    const std::string start = firstBytes(path);
    if (!start.starts_with("PK"))
        throw Error(whatItIsInstead(start));
    return Archive::open(path);
}

Model readModel(const std::string& path) {
    try {
        Model model = readArchive(openTorchArchive(path));
        model.file = path;
        return model;
    } catch (const Error& error) {
        throw Error("Cannot open " + (fileName(path).empty() ? path : fileName(path)) + ": " + error.what());
    }
}

} // namespace layerscope
