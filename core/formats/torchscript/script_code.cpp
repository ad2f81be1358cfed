#include "core/formats/torchscript/script_code.h"

#include "core/base/text.h"

#include <algorithm>

namespace layerscope {
namespace {

/// From `__parameters__ = ["weight", "bias", ]`.
std::set<std::string> quotedNames(std::string_view line) {
    std::set<std::string> names;
    const auto parts = split(line, '"');
    for (std::size_t i = 1; i < parts.size(); i += 2)
        names.emplace(parts[i]);
    return names;
}

/// From `mask: Optional[Tensor]=None`.
ScriptArgument parseArgument(std::string_view text) {
    const auto colon = std::min(text.find(':'), text.size());
    const auto typeAndDefault = split(text.substr(std::min(colon + 1, text.size())), '=');
    return {std::string(trimmed(text.substr(0, colon))), std::string(trimmed(typeAndDefault[0])),
            typeAndDefault.size() > 1};
}

/// `method` is the text after "def forward(", to the end of its body.
void parseForward(std::string_view method, ScriptClass& declared) {
    const auto close = std::min(method.find(") -> "), method.size());
    // TorchScript prints one argument a line, which is safer to split on than commas: defaults may hold them.
    const auto lines = split(method.substr(0, close), '\n');
    for (std::size_t i = 1; i < lines.size(); ++i) {
        const auto line = lines[i];
        declared.arguments.push_back(parseArgument(line.ends_with(',') ? line.substr(0, line.size() - 1) : line));
    }
    declared.forwardBody = method.substr(close);
}

/// `text` is what follows "class ", up to the next declaration.
ScriptClass parseClass(std::string_view text) {
    const auto lines = split(text.substr(0, text.find("\n  def ")), '\n');
    ScriptClass declared{.isModule = contains(lines[0], "(Module)")};
    for (std::size_t i = 1; i < lines.size(); ++i) {
        const auto line = trimmed(lines[i]);
        if (line.starts_with("__parameters__"))
            declared.parameters = quotedNames(line);
        else if (line.starts_with("__buffers__"))
            declared.buffers = quotedNames(line);
        else if (contains(lines[0], "(NamedTuple)") && contains(line, " : "))
            declared.fields.push_back(parseArgument(line));
    }
    constexpr std::string_view forward = "\n  def forward(";
    if (const auto start = text.find(forward); start != std::string_view::npos) {
        const auto method = text.substr(start + forward.size());
        parseForward(method.substr(0, method.find("\n  def ")), declared);
    }
    return declared;
}

} // namespace

const ScriptClass* ScriptCode::find(const std::string& qualifiedName) {
    const std::string package(parentPath(qualifiedName));
    std::string file = package;
    std::replace(file.begin(), file.end(), '.', '/');
    file = "code/" + file + ".py";
    if (m_archive.has(file) && m_parsedFiles.insert(file).second) {
        const std::string source = "\n" + m_archive.read(file);
        constexpr std::string_view keyword = "\nclass ";
        for (auto start = source.find(keyword); start != std::string::npos;) {
            start += keyword.size();
            const auto end = source.find(keyword, start);
            auto text = std::string_view(source).substr(start, end - start);
            text = text.substr(0, text.find("\ndef "));
            m_classes.emplace(childPath(package, text.substr(0, text.find_first_of("(:"))), parseClass(text));
            start = end;
        }
    }
    const auto found = m_classes.find(qualifiedName);
    return found == m_classes.end() ? nullptr : &found->second;
}

} // namespace layerscope
