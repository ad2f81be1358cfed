#include "core/formats/torchscript/input_guess.h"

#include "core/base/text.h"

#include <algorithm>
#include <span>

namespace layerscope {
namespace {

using Guesses = std::vector<InputSpec>;

Guesses shapes(std::initializer_list<Shape> candidates) {
    Guesses guesses;
    for (const auto& shape : candidates)
        guesses.push_back({.shape = shape});
    return guesses;
}

/// The usual sizes of ImageNet, CIFAR, MNIST and their relatives.
Guesses images(std::int64_t channels) {
    const Shape sides = channels == 1   ? Shape{28, 32, 64, 224, 256}
                        : channels <= 4 ? Shape{224, 32, 64, 96, 128, 256, 299, 384, 512, 640}
                                        : Shape{32, 16, 8, 64};
    Guesses guesses;
    for (const auto side : sides)
        guesses.push_back({.shape = {1, channels, side, side}});
    return guesses;
}

/// Empty if the weight says nothing of its layer's input.
Guesses guessFromWeight(const std::string& type, const Weight& weight) {
    const Shape& shape = weight.spec.shape;
    if (contains(lowercase(type), "embed") && shape.size() == 2)
        return {{.shape = {1, 128}, .dtype = DType::Int64}, {.shape = {1, 8}, .dtype = DType::Int64}};
    if ((weight.name.starts_with("weight_ih_l") || weight.name == "in_proj_weight") && shape.size() == 2)
        return shapes({{1, 32, shape[1]}});
    if (!weight.name.starts_with("weight") || shape.size() < 2 || contains(type, "Norm"))
        return {};
    const bool transposed = contains(type, "ConvTranspose");
    const std::int64_t channels = shape[transposed ? 0 : 1];
    switch (shape.size()) {
    case 2:
        return shapes({{1, channels}, {1, 32, channels}});
    case 3:
        return shapes({{1, channels, 1024}, {1, channels, 16000}, {1, 16000}, {1, 128, channels}});
    case 4:
        return transposed ? shapes({{1, channels, 16, 16}, {1, channels, 1, 1}}) : images(channels);
    case 5:
        return shapes({{1, channels, 16, 112, 112}, {1, channels, 32, 32, 32}});
    default:
        return {};
    }
}

bool isSampleRate(const ScriptArgument& argument) {
    return argument.type == "int" && isOneOf(argument.name, "sr sample_rate sampling_rate");
}

/// Expands one argument into its leaves by its declared type, with `tensor` for each tensor.
class LeafWriter {
public:
    LeafWriter(const ScriptClass& root, ScriptCode& code, InputSpec tensor)
        : m_root(root), m_code(code), m_tensor(std::move(tensor)) {}

    Inputs write() {
        for (const auto& argument : m_root.arguments) {
            if (isSampleRate(argument) && !argument.hasDefault)
                m_leaves.push_back({.name = argument.name, .kind = InputKind::Int, .value = "16000"});
            else if (!argument.hasDefault)
                add(argument.name, argument.type, 0);
        }
        return std::move(m_leaves);
    }

private:
    void addTensor(const std::string& name) {
        InputSpec leaf = m_tensor;
        leaf.name = name;
        // Detection models take a list of single images.
        if (name == "images.0" && leaf.shape.size() == 4)
            leaf.shape.erase(leaf.shape.begin());
        m_leaves.push_back(std::move(leaf));
    }

    /// The keys that the forward method looks up, as in `batch["image"]`.
    std::vector<std::string> keysOf(const std::string& name) const {
        const std::string& body = m_root.forwardBody;
        const std::string lookup = name + "[\"";
        std::vector<std::string> keys;
        for (auto at = body.find(lookup); at != std::string::npos; at = body.find(lookup, at + 1)) {
            const auto start = at + lookup.size();
            std::string key = body.substr(start, body.find('"', start) - start);
            if (std::find(keys.begin(), keys.end(), key) == keys.end())
                keys.push_back(std::move(key));
        }
        return keys.empty() ? std::vector<std::string>{"input"} : keys;
    }

    void add(const std::string& name, std::string_view type, int depth) {
        constexpr int deepest = 8;
        constexpr std::size_t mostLeaves = 256;
        if (depth > deepest || m_leaves.size() > mostLeaves)
            return;
        type = trimmed(type);
        const auto bracket = type.find('[');
        const auto outer = type.substr(0, bracket);
        const auto inner = splitOutsideBrackets(
            bracket == std::string_view::npos ? "" : type.substr(bracket + 1, type.size() - bracket - 2), ',');
        if (outer == "int" || outer == "float") {
            m_leaves.push_back(
                {.name = name, .kind = outer == "int" ? InputKind::Int : InputKind::Float, .value = "1"});
        } else if (outer == "bool") {
            m_leaves.push_back({.name = name, .kind = InputKind::Bool, .value = "false"});
        } else if (outer == "str") {
            m_leaves.push_back({.name = name, .kind = InputKind::String});
        } else if (outer == "Optional") {
            m_leaves.push_back({.name = name, .kind = InputKind::None});
        } else if (outer == "List" || outer == "Tuple") {
            for (std::size_t i = 0; i < inner.size(); ++i)
                add(childPath(name, std::to_string(i)), inner[i], depth + 1);
        } else if (outer == "Dict") {
            for (const auto& key : keysOf(name))
                add(childPath(name, key), inner.back(), depth + 1);
        } else if (const ScriptClass* tuple = m_code.find(std::string(type))) {
            for (const auto& field : tuple->fields)
                add(childPath(name, field.name), field.type, depth + 1);
        } else {
            addTensor(name);
        }
    }

    const ScriptClass& m_root;
    ScriptCode& m_code;
    InputSpec m_tensor;
    Inputs m_leaves;
};

} // namespace

std::vector<InputSpec> guessFirstInput(const LayerTree& tree) {
    for (const auto& layer : tree.layers()) {
        for (const auto& weight : layer.weights) {
            if (auto guesses = guessFromWeight(layer.type.empty() ? layer.path : layer.type, weight); !guesses.empty())
                return guesses;
        }
    }
    return images(3);
}

void findTarget(const ScriptClass& root, Signature& signature) {
    const std::string body = lowercase(root.forwardBody);
    const auto mentionsAny = [&](std::string_view words) {
        return std::ranges::any_of(split(words, ' '), [&](std::string_view word) { return contains(body, word); });
    };
    signature.targetIsReal = mentionsAny("mse l1_loss l1loss huber binary_cross_entropy bce") ||
                             !mentionsAny("cross_entropy crossentropy nll gather criterion loss_fn");
    for (const ScriptArgument& argument : std::span(root.arguments).subspan(root.arguments.empty() ? 0 : 1)) {
        // A "y" may as well be a second input.
        const bool isTarget = isOneOf(argument.name, "target targets label labels") ||
                              (argument.name == "y" && mentionsAny("loss cross_entropy criterion"));
        if (isTarget && isOneOf(trimmed(argument.type), "Tensor Optional[Tensor]") && signature.target.empty())
            signature.target = argument.name;
    }
}

std::vector<Inputs> guessInputs(const LayerTree& tree, const ScriptClass& root, ScriptCode& code) {
    // A model that takes a sample rate takes a waveform, whatever its first layer sees after the front end.
    const Guesses tensors = std::any_of(root.arguments.begin(), root.arguments.end(), isSampleRate)
                                ? shapes({{1, 16000}, {1, 512}})
                                : guessFirstInput(tree);
    std::vector<Inputs> guesses;
    for (const auto& tensor : tensors)
        guesses.push_back(LeafWriter(root, code, tensor).write());
    return guesses;
}

} // namespace layerscope
