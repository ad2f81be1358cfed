#include "core/formats/io/sniff.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/formats/io/byte_source.h"

#include <array>
#include <filesystem>

namespace layerscope {

namespace {

using namespace std::string_view_literals;

struct ForeignSign {
    std::size_t offset;
    std::string_view bytes;
    std::string_view advice;
};

constexpr std::string_view unpackIt = "It is a compressed archive, not a model. Unpack it, and open the model inside.";

constexpr auto foreignSigns = std::to_array<ForeignSign>({
    {0, "version https://git-lfs", "It is a Git LFS pointer, not the model itself. Run 'git lfs pull' to fetch it."},
    {0, "GGUF",
     "It is a GGUF file for llama.cpp, not a PyTorch file. Open the safetensors or checkpoint that it was converted "
     "from."},
    {0, "././@PaxHeader",
     "It is in the tar format that PyTorch wrote until 2017. Load it with torch.load(path, weights_only=False), if you "
     "trust it, and save it again."},
    {257, "ustar",
     "It is a tar archive. If it holds a model, unpack it. If PyTorch wrote it, before 2017, load it with "
     "torch.load(path, weights_only=False) and save it again."},
    {0, "\x89HDF", "It is an HDF5 file, as Keras writes, not a PyTorch file. Netron can show it."},
    {4, "TFL3", "It is a TensorFlow Lite model, not a PyTorch file. Netron can show it."},
    {4, "ET12", "It is an ExecuTorch program. Open the .pt2 file that it was lowered from."},
    {4, "PTMF", "It is a mobile model in the flatbuffer format. Open the TorchScript file that it was made from."},
    {0, "\x93NUMPY",
     "It is a NumPy array, not a PyTorch file. Save it with torch.save(torch.from_numpy(array), path)."},
    {0, "\x1f\x8b\x08", unpackIt},
    {0, "7z\xbc\xaf", unpackIt},
    {0, "Rar!\x1a", unpackIt},
    {0, "\xfd\x37zXZ", unpackIt},
    {0, "\x28\xb5\x2f\xfd", unpackIt},
    {4, "1AY&SY", unpackIt},
});

/// A protobuf that starts with a small ir_version, and goes on with another field of ModelProto.
bool isOnnx(std::string_view start) {
    return start.size() > 3 && start[0] == '\x08' && start[1] > 0 && start[1] < 32 &&
           contains("\x12\x1a\x22\x28\x32\x3a\x42", start.substr(2, 1));
}

/// Without a byte-order mark and leading space.
std::string_view textOf(std::string_view start) {
    return trimmed(start.substr(start.starts_with("\xef\xbb\xbf") ? 3 : 0));
}

bool isWebPage(std::string_view start) {
    const std::string text = lowercase(textOf(start).substr(0, 2000));
    return text.starts_with('<') && (contains(text, "<html") || contains(text, "<!doctype html") ||
                                     contains(text, "<head") || contains(text, "<error>"));
}

Container containerOf(std::string_view start) {
    // Safetensors is tested first, because its header length can begin with any other format's magic bytes.
    if (start.size() > 8 && start[8] == '{' && start.substr(5, 3) == "\0\0\0"sv)
        return Container::Safetensors;
    if (start.starts_with("PK\x03\x04") || start.starts_with("PK\x05\x06"))
        return Container::Zip;
    const bool isPickle = start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5;
    if (start.starts_with("L119547037146038801333356L") ||
        (isPickle && contains(start.substr(0, 32), "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19")))
        return Container::Legacy;
    if (isPickle)
        return Container::PlainPickle;
    if (textOf(start).starts_with('{') && contains(start, "\"weight_map\""))
        return Container::ShardIndex;
    // A safetensors header with an absurd length is better reported as damaged safetensors than as an unknown file.
    return start.size() > 8 && start[8] == '{' && static_cast<unsigned char>(start[7]) - 9U > 118
               ? Container::Safetensors
               : Container::Unknown;
}

} // namespace

bool isEventFile(std::string_view start) {
    return start.size() > 12 && start.substr(2, 6) == "\0\0\0\0\0\0"sv &&
           contains(start.substr(12, 32), "brain.Event:");
}

Sign sniff(const std::string& path) {
    const std::string start = openFile(path)->readUpTo(0, 1 << 15);
    if (isEventFile(start))
        return {Container::Unknown, "It is a TensorBoard event file: a log, not a model.", Remedy::OpenAsLog};
    if (const Container container = containerOf(start); container != Container::Unknown)
        return {container};
    if (start.empty())
        return {Container::Foreign, "It is empty. Download or save it again."};
    for (const auto& [offset, bytes, advice] : foreignSigns) {
        if (start.size() > offset && std::string_view(start).substr(offset).starts_with(bytes))
            return {Container::Foreign, std::string(advice)};
    }
    if (isOnnx(start))
        return {
            Container::Foreign,
            "It is an ONNX model, not a PyTorch file. Open the model that it was exported from, or view it in Netron."};
    if (isWebPage(start))
        return {Container::Foreign, "It is an HTML page, not a model: the download fetched a login, error or preview "
                                    "page. Download it again from the link to the raw file."};
    if (start.find_first_not_of('\0') == std::string::npos)
        return {Container::Foreign,
                "It starts with nothing but zeros, as a download does that has not finished. Download it again."};
    return {Container::Unknown,
            "It is not a PyTorch file. Layerscope opens checkpoints, safetensors, TorchScript and "
            "exported programs.",
            Remedy::OpenAsLog};
}

bool isMeantAsModel(const std::string& path) {
    try {
        return std::filesystem::is_directory(path) || sniff(path).container != Container::Unknown;
    } catch (const std::exception&) {
        return true;
    }
}

} // namespace layerscope
