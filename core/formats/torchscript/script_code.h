// Reads class declarations out of the source text in a TorchScript archive.
#pragma once

#include "core/formats/io/archive.h"

#include <optional>
#include <set>

namespace layerscope {

struct ScriptArgument {
    std::string name;
    /// As written: "Tensor", "List[Tensor]".
    std::string type;
    bool hasDefault = false;
};

struct ScriptClass {
    bool isModule = false;
    std::set<std::string> parameters;
    std::set<std::string> buffers;
    /// Of `forward`, without `self`.
    std::vector<ScriptArgument> arguments;
    std::string forwardBody;
    /// The fields of a named tuple.
    std::vector<ScriptArgument> fields;
};

class ScriptCode {
public:
    explicit ScriptCode(const Archive& archive) : m_archive(archive) {}

    /// By qualified name, such as "__torch__.torch.nn.modules.linear.Linear". Null if the archive has no such class.
    const ScriptClass* find(const std::string& qualifiedName);

private:
    const Archive& m_archive;
    std::set<std::string> m_parsedFiles;
    std::unordered_map<std::string, ScriptClass> m_classes;
};

} // namespace layerscope
