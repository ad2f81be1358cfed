#include "core/analysis/tuning/recipe_code.h"

#include "core/analysis/values/cure_code.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {
namespace {

using enum Speeding;

constexpr const char* cast = R"(def cast(values, dtype):
    return tree_map_only(torch.Tensor, lambda t: t.to(dtype) if t.is_floating_point() else t, values)
)";

constexpr const char* isKept = R"(def is_kept(path):
    return any(f"{path}.".startswith(f"{kept}.") for kept in KEEP)
)";

constexpr const char* nodesOf = R"(def nodes_of(model, *operators):
    return [node for node in (model.graph.nodes if hasattr(model, "graph") else ()) if node.target in operators]
)";

constexpr const char* argumentsOf = R"(def arguments_of(node):
    schema = node.target._schema.arguments
    return {**{each.name: each.default_value for each in schema}, **dict(zip([each.name for each in schema], node.args)), **node.kwargs}
)";

constexpr const char* weightOf = R"(def weight_of(model, node):
    """None unless the node is one of the model's own tensors."""
    return operator.attrgetter(node.target)(model) if node is not None and node.op == "get_attr" else None
)";

constexpr const char* foldModules = R"(def fold_batch_norm(model):
    for parent in list(model.modules()):
        children = list(parent.named_children())
        for (name, conv), (next_name, norm) in zip(children, children[1:]):
            is_pair = type(conv) is torch.nn.Conv2d and isinstance(norm, torch.nn.BatchNorm2d)
            if is_pair and conv.out_channels == norm.num_features and norm.running_mean is not None:
                setattr(parent, name, torch.nn.utils.fuse_conv_bn_eval(conv, norm))
                setattr(parent, next_name, torch.nn.Sequential(*norm.children()))  # timm's have an activation
)";

constexpr const char* foldGraph = R"(def fold_batch_norm(model):
    for node in nodes_of(model, aten.batch_norm.default):
        norm = arguments_of(node)
        conv = norm["input"]
        if conv.target != aten.conv2d.default or len(conv.users) > 1 or norm["training"]:
            continue
        given = arguments_of(conv)
        weights = [weight_of(model, given[name]) for name in ("weight", "bias")]
        mean, var, scale, shift = (weight_of(model, norm[name]) for name in ("running_mean", "running_var", "weight", "bias"))
        if weights[0] is None or (given["bias"] and weights[1] is None):
            continue
        folded = torch.nn.utils.fuse_conv_bn_weights(*weights, mean, var, norm["eps"], scale, shift)
        for name, tensor in zip(("weight", "bias"), folded):
            model.register_parameter(f"{conv.name}_{name}", tensor)
            with model.graph.inserting_before(conv):
                given[name] = model.graph.get_attr(f"{conv.name}_{name}")
        conv.args, conv.kwargs = tuple(given.values()), {}
        node.replace_all_uses_with(conv)
        model.graph.erase_node(node)
)";

constexpr const char* fuseAttention = R"(def fuse_attention(model):
    """Replaces softmax(query @ key * scale + mask) @ value."""
    for softmax in nodes_of(model, aten.softmax.int):
        scores, weights, scale, mask, is_filled = softmax.args[0], softmax, 1.0, None, False
        if scores.target in (aten.add.Tensor, aten.masked_fill.Scalar):
            is_filled, (scores, mask) = scores.target == aten.masked_fill.Scalar, scores.args[:2]
        if scores.target in (aten.mul.Tensor, aten.div.Tensor) and isinstance(scores.args[1], (int, float)):
            scale, scores = scores.args[1] ** (1 if scores.target == aten.mul.Tensor else -1), scores.args[0]
        while len(weights.users) == 1 and next(iter(weights.users)).target in (aten.dropout.default, aten.to.dtype):
            weights = next(iter(weights.users))
        result = next(iter(weights.users), weights)
        if scores.target == result.target == aten.matmul.default and result.args[0] is weights:
            with model.graph.inserting_before(result):
                key = model.graph.call_function(aten.transpose.int, (scores.args[1], -2, -1))
                mask = model.graph.call_function(aten.logical_not.default, (mask,)) if is_filled else mask
                given = (scores.args[0], key, result.args[1], mask)
                fused = model.graph.call_function(aten.scaled_dot_product_attention.default, given, {"scale": scale})
            result.replace_all_uses_with(fused)
)";

constexpr const char* extractLinear = R"(def extract_linear_layers(model):
    """An export has only operators, and quantizing needs modules."""
    for node in nodes_of(model, aten.linear.default):
        given = arguments_of(node)
        weight, bias = weight_of(model, given["weight"]), weight_of(model, given["bias"])
        path, _, name = str(given["weight"].target).rpartition(".")
        if weight is None or name != "weight" or (given["bias"] and bias is None) or is_kept(path):
            continue
        layer = torch.nn.Linear(*weight.shape[::-1], device="meta")
        layer.weight, layer.bias = (None if each is None else torch.nn.Parameter(each) for each in (weight, bias))
        model.add_module(f"{node.name}_layer", layer)
        with model.graph.inserting_before(node):
            node.replace_all_uses_with(model.graph.call_module(f"{node.name}_layer", (given["input"],)))
        model.graph.erase_node(node)
)";

constexpr const char* quantize = R"(def quantize(model):
    """Dynamic int8, with a scale for each channel."""
    torch.backends.mha.set_fastpath_enabled(False)  # it needs weights in float32
    for path, layer in list(model.named_modules()):
        if path and type(layer) is torch.nn.Linear and not is_kept(path):
            layer.qconfig = torch.ao.quantization.per_channel_dynamic_qconfig
            parent, _, name = path.rpartition(".")
            setattr(model.get_submodule(parent), name, torch.ao.nn.quantized.dynamic.Linear.from_float(layer))
)";

constexpr const char* keepInGraph = R"(def keep_in_float32(model):
    def exactly(function):
        def call_in_float32(*args, **kwargs):
            with torch.autocast(DEVICE, enabled=False):
                return function(*cast(args, torch.float32), **cast(kwargs, torch.float32))

        return call_in_float32

    for node in list(model.graph.nodes):
        is_operator = hasattr(node.target, "_schema") and not node.target._schema.is_mutable
        if is_operator and any(is_kept(path) for path, _ in node.meta.get("nn_module_stack", {}).values()):
            node.target = exactly(node.target)
)";

constexpr const char* keepInModules = R"(def keep_in_float32(model):
    for layer in map(model.get_submodule, KEEP):
        layer.forward = torch.autocast(DEVICE, enabled=False)(layer.forward)
        layer.register_forward_pre_hook(lambda _, *inputs: cast(inputs, torch.float32), with_kwargs=True)
)";

constexpr const char* wrapper = R"(class Wrapper(torch.nn.Module):
    """TorchScript takes no hooks."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, *args, **kwargs):
        return self.model(*args, **kwargs)
)";

constexpr const char* replayed = R"(class Replayed(torch.nn.Module):
    """Captures a CUDA graph for each shape of the inputs, and replays it."""

    def __init__(self, model):
        super().__init__()
        self.model, self.graphs = model, {}

    @torch.no_grad()
    def forward(self, *args, **kwargs):
        given = tree_leaves((args, kwargs))
        key = tuple(each.shape if torch.is_tensor(each) else each for each in given)
        if key not in self.graphs:
            args, kwargs = tree_map_only(torch.Tensor, torch.clone, (args, kwargs))
            graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                for _ in range(3):
                    self.model(*args, **kwargs)
            with torch.cuda.graph(graph, stream=stream):
                result = self.model(*args, **kwargs)
            self.graphs[key] = graph, tree_leaves((args, kwargs)), result
        graph, fixed, result = self.graphs[key]
        for place, value in zip(fixed, given):
            if torch.is_tensor(place):
                place.copy_(value)
        graph.replay()
        return tree_map_only(torch.Tensor, torch.clone, result)
)";

/// Gathers the definitions and the body of optimize(), and adds whatever they use.
class CodeWriter {
public:
    CodeWriter(const Recipe& recipe, const CodeSubject& subject) : m_recipe(recipe), m_subject(subject) {
        for (const std::string& path : recipe.keep)
            m_keep.push_back(subject.liveNames.contains(path) ? subject.liveNames.at(path) : path);
    }

    std::string write() {
        if (m_recipe.has(Threads))
            line(fmt::format("torch.set_num_threads({})", m_recipe.threads));
        if (m_recipe.has(Tf32))
            line("torch.backends.cuda.matmul.allow_tf32 = True");
        if (isScript())
            changeScript();
        else if (m_subject.kind == FileKind::ExportedProgram)
            changeGraph();
        else
            changeModules();
        if (m_recipe.has(ChannelsLast) && !isScript())
            line("model.to(memory_format=torch.channels_last)");
        if (m_recipe.has(Int8) && !isScript())
            call("quantize", quantize);
        castAtTheEdges();
        if (m_recipe.has(Compile) && m_subject.deviceType == "cpu")
            line("model = torch.compile(model, options={\"freezing\": True})  # the first call compiles");
        else if (m_recipe.has(Compile))
            line("model = torch.compile(model)  # the first call compiles");
        if (m_recipe.has(CudaGraphs))
            wrapIn("Replayed", replayed);
        return text();
    }

private:
    bool isScript() const { return m_subject.kind == FileKind::TorchScript; }
    bool autocasts() const { return m_recipe.has(AutocastFloat16) || m_recipe.has(AutocastBFloat16); }
    bool halves() const { return m_recipe.has(Float16) || m_recipe.has(BFloat16); }
    const char* type() const {
        return m_recipe.has(Float16) || m_recipe.has(AutocastFloat16) ? "torch.float16" : "torch.bfloat16";
    }

    void line(const std::string& text) { m_body += "    " + text + '\n'; }
    void call(const std::string& name, const char* definition) {
        m_definitions.emplace_back(definition);
        line(name + "(model)");
    }
    void wrapIn(const std::string& name, const char* definition) {
        m_definitions.emplace_back(definition);
        line("model = " + name + "(model)");
    }

    void changeModules() {
        if (m_recipe.has(FoldBatchNorm))
            call("fold_batch_norm", foldModules);
        if (m_recipe.has(FusedAttention))
            line("model.set_attn_implementation(\"sdpa\")");
        if (autocasts() && !m_keep.empty())
            call("keep_in_float32", keepInModules);
    }

    void changeGraph() {
        line("model = model.module() if isinstance(model, torch.export.ExportedProgram) else model");
        const std::size_t before = m_body.size();
        if (autocasts() || halves() || m_recipe.has(FusedAttention)) {
            line("for node in nodes_of(model, aten._assert_tensor_metadata.default):");
            line("    model.graph.erase_node(node)");
        }
        if (m_recipe.has(FoldBatchNorm))
            call("fold_batch_norm", foldGraph);
        if (m_recipe.has(FusedAttention))
            call("fuse_attention", fuseAttention);
        if (m_recipe.has(Int8))
            call("extract_linear_layers", extractLinear);
        if (autocasts() && !m_keep.empty())
            call("keep_in_float32", keepInGraph);
        if (m_body.size() == before)
            return;
        line("if hasattr(model, \"graph\"):");
        line("    model.graph.eliminate_dead_code()");
        line("    model.recompile()");
    }

    void changeScript() {
        if (m_recipe.has(ChannelsLast))
            line("model.to(memory_format=torch.channels_last)");
        if (halves())
            line(fmt::format("model.to({})", type()));
        if (m_recipe.has(Int8)) {
            line("chosen = {\"\": torch.ao.quantization.per_channel_dynamic_qconfig, **dict.fromkeys(KEEP)}");
            line("model = torch.ao.quantization.quantize_dynamic_jit(model, chosen)");
        }
        if (m_recipe.has(FoldBatchNorm))
            line("model = torch.jit.freeze(model)  # which folds batch norm");
        if (autocasts() || halves())
            wrapIn("Wrapper", wrapper);
    }

    void castAtTheEdges() {
        if (autocasts())
            line(fmt::format("model.forward = torch.autocast(DEVICE, {}, cache_enabled=False)(model.forward)", type()));
        if (halves() && !isScript())
            line(m_keep.empty() ? fmt::format("model.to({})", type()) : "convert(model)");
        if (halves())
            line(fmt::format("model.register_forward_pre_hook(lambda _, *inputs: cast(inputs, {}), with_kwargs=True)",
                             type()));
        if (autocasts() || halves())
            line("model.register_forward_hook(lambda _, inputs, result: cast(result, torch.float32))");
    }

    std::string text() {
        const char* given = isScript() ? "what torch.jit.load() returns, in eval mode"
                            : m_subject.kind == FileKind::ExportedProgram ? "torch.export.load(file).module()"
                                                                          : "the model in eval mode";
        m_definitions.push_back(fmt::format("def optimize(model):\n    \"\"\"Takes {}, on its device. Call the result "
                                            "inside torch.no_grad().\"\"\"\n{}    return model\n",
                                            given, m_body));
        const bool converts = halves() && !m_keep.empty();
        const auto uses = [this](std::string_view name) {
            return std::ranges::any_of(m_definitions, [&](const std::string& it) { return contains(it, name); });
        };
        for (const auto& [name, definition] : {std::pair("weight_of(", weightOf),
                                               {"arguments_of(", argumentsOf},
                                               {"nodes_of(", nodesOf},
                                               {"is_kept(", isKept}}) {
            if (uses(name))
                m_definitions.insert(m_definitions.begin(), definition);
        }
        if (converts) // without its imports, and with its own list and cast()
            m_definitions.insert(m_definitions.begin(), m_subject.conversion.substr(m_subject.conversion.find("KEEP")));
        else if (uses(" cast(") || uses("*cast("))
            m_definitions.insert(m_definitions.begin(), cast);
        std::string head = uses("operator.") ? "import operator\n\nimport torch\n" : "import torch\n";
        if (uses("tree_map_only"))
            head += fmt::format("from torch.utils._pytree import {}tree_map_only\n",
                                uses("tree_leaves") ? "tree_leaves, " : "");
        std::string constants = uses("aten.") ? "aten = torch.ops.aten\n" : "";
        constants += uses("DEVICE") ? "DEVICE = " + pythonString(m_subject.deviceType) + '\n' : "";
        if (uses("KEEP") && !converts)
            constants += m_keep.empty() ? "KEEP = []  # layers to leave in float32\n"
                                        : "# These stay in float32.\n" + pythonList("KEEP", m_keep);
        return std::string(tunedCodeMark) + recipeText(m_recipe) + ".\n" + head +
               (constants.empty() ? "" : "\n" + constants) + "\n\n" + join(m_definitions, "\n\n");
    }

    const Recipe& m_recipe;
    const CodeSubject& m_subject;
    std::vector<std::string> m_keep;
    std::vector<std::string> m_definitions;
    std::string m_body;
};

} // namespace

std::string recipeCode(const Recipe& recipe, const CodeSubject& subject) {
    return CodeWriter(recipe, subject).write();
}

bool canKeepLayers(Speeding change, FileKind kind) {
    const bool isModule = kind != FileKind::TorchScript && kind != FileKind::ExportedProgram;
    return change == Int8 ||
           ((change == AutocastFloat16 || change == AutocastBFloat16) && kind != FileKind::TorchScript) ||
           ((change == Float16 || change == BFloat16) && isModule);
}

} // namespace layerscope
