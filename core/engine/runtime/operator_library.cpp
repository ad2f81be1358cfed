#include "core/engine/runtime/operator_library.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/model/layers/model.h"
#include "core/platform/system.h"

#include <torch/csrc/jit/runtime/operator.h>
#include <torch/version.h>

#include <filesystem>

namespace layerscope {
namespace {

bool touchesFiles(const c10::FunctionSchema& schema) {
    const auto namesAFile = [](std::string_view name) { return contains(name, "file") || contains(name, "path"); };
    const auto& arguments = schema.arguments();
    return std::any_of(arguments.begin(), arguments.end(), [&](const c10::Argument& argument) {
        // Some libraries declare no argument names, as in image::write_file(str _0, ...), so check the operator's name
        // too.
        return argument.type()->kind() == c10::StringType::Kind &&
               (namesAFile(argument.name()) || schema.name().ends_with("_file"));
    });
}

} // namespace

void loadLibraries(const std::vector<std::string>& paths) {
    for (const auto& path : paths) {
        if (path.ends_with(".py")) // for the Python engine
            continue;
        if (!std::filesystem::exists(path))
            throw Error("Cannot load the library " + path + ": there is no such file.");
        if (const auto cause = loadSharedLibrary(std::filesystem::absolute(path))) {
            throw Error("Cannot load the library " + fileName(path) + ": " + *cause +
                            ". It must be built for this LibTorch (" TORCH_VERSION ").",
                        Remedy::LoadLibrary);
        }
    }
}

void blockFileOperators() {
    // Both interpreters find their operators in this registry.
    for (const auto& existing : torch::jit::getAllOperators()) {
        if (!touchesFiles(existing->schema()))
            continue;
        const c10::FunctionSchema schema = existing->schema();
        const auto refuse = [name = schema.name()](torch::jit::Stack&) {
            throw Error("It calls " + name +
                        ", which reads or writes files. Layerscope does not let a model do that; "
                        "remove the call and save the model again.");
        };
        torch::jit::deregisterOperator(schema);
        torch::jit::registerOperator(
            torch::jit::Operator(c10::toString(schema), refuse, c10::AliasAnalysisKind::FROM_SCHEMA));
    }
}

Error missingOperator(const std::string& file, const std::string& name) {
    const std::string start = fileName(file) + " uses " + name + ", which LibTorch " TORCH_VERSION " does not have. ";
    if (name.starts_with("aten::") || name.starts_with("prim::"))
        return Error({NoticeCode::NeedsPython,
                      start + "It may come from a newer PyTorch; choose a Python that has that one.",
                      Remedy::ChoosePython});
    if (contains(name, "xnnpack") || contains(name, "vulkan") || contains(name, "metal") ||
        name.starts_with("prepacked"))
        return Error(start + "The model was optimized for mobile; open it as it was before optimize_for_mobile.");
    if (name.starts_with("torchvision::"))
        return Error({NoticeCode::NeedsTorchvision,
                      start + "No Python here has a torchvision that it could use. Install one (pip install "
                              "torchvision); a forecast needs that with PyTorch " TORCH_VERSION ".",
                      Remedy::ChoosePython});
    return Error({NoticeCode::NeedsPython,
                  start + "Load the library that defines it, or the .py file if it is written in Python.",
                  Remedy::LoadLibrary});
}

} // namespace layerscope
