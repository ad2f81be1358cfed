#include "core/formats/pickle/value_tree.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/formats/io/limits.h"
#include "core/formats/pickle/pickled_tensor.h"
#include "core/formats/pickle/value_text.h"

#include <unordered_map>

namespace layerscope {

namespace {

using Kind = PickleValue::Kind;
using Role = FileValue::Role;

/// The most plain values listed for one dict or list, which may hold a loss for every step.
constexpr int mostPlainChildren = 1000;

/// The dict of an object's attributes, wherever its class has put it; null if it has none.
const PickleValue* attributesOf(const PickleValue& object) {
    const PickleValue* state =
        object.text.ends_with(".reduce_graph_module") && !object.items.empty() ? object.items[0] : object.state;
    if (state && state->kind == Kind::Tuple && state->items.size() == 2 && state->items[0]->kind == Kind::Dict)
        state = state->items[0]; // the state is (__dict__, slots)
    return state && state->kind == Kind::Dict ? state : nullptr;
}

class TreeBuilder {
public:
    explicit TreeBuilder(FileContents& contents) : m_contents(contents) {}

    void build(const std::vector<PickledRoot>& roots) {
        if (roots.size() != 1)
            addValue(m_contents, -1, {.role = Role::Group});
        for (const auto& root : roots) {
            m_open = {.node = roots.size() == 1 ? -1 : 0, .folder = &root.folder};
            add(root.name, *root.value, Role::Tensor);
        }
        for (; !m_waiting.empty(); m_waiting.pop_front()) {
            m_open = m_waiting.front();
            if (m_open.depth > limits::nesting)
                throw Error("Its values nest deeper than the limit of 1,000, far more than any real file's.");
            open(*m_open.value);
        }
    }

private:
    struct Waiting {
        const PickleValue* value = nullptr;
        int node = -1;
        int depth = 0;
        const std::string* folder = nullptr;
    };

    /// Charges all work to one budget, because shared references let a small pickle expand into a vast tree in too many
    /// ways to check one by one.
    void spend(std::size_t bytes) {
        constexpr std::size_t budget = std::size_t{400} << 20;
        if ((m_spent += bytes) > budget)
            throw Error("Its values would take more than the limit of 400 MiB to list, far more than any real file's.");
    }

    Role roleOf(const PickleValue& value, Role given) {
        const PickleValue* attributes = attributesOf(value);
        spend(value.entries.size() + (attributes ? attributes->entries.size() : 0));
        if (given == Role::Module || (value.kind == Kind::Object && attributes && attributes->find("_modules")))
            return Role::Module;
        if (value.find("param_groups") || (attributes && attributes->find("param_groups")))
            return Role::Optimizer;
        return !value.entries.empty() && attributes && attributes->find("_metadata") ? Role::StateDict : Role::Group;
    }

    /// `given` is the role that the value has from its place in its parent.
    void add(std::string name, const PickleValue& value, Role given) {

        spend(name.size() + 8);
        if (auto tensor = asTensor(value, *m_open.folder)) {
            spend((1 + tensor->parts.size()) *
                  (500 + 20 * tensor->strides.size() + tensor->storage.size() + tensor->device.size()));
            addTensorValue(m_contents, m_open.node, std::move(name), std::move(*tensor),
                           given == Role::Module ? Role::Tensor : given);
            return;
        }
        const auto first = m_nodes.find(&value);
        const auto text = given == Role::Module && value.kind == Kind::Object ? std::nullopt : plainText(value);
        spend(text ? text->size() : 0);
        if ((text || first != m_nodes.end()) && given != Role::Module && ++m_plainChildren > mostPlainChildren)
            return;
        FileValue node{.name = std::move(name),
                       .type = typeText(value),
                       .text = text.value_or(""),
                       .isLayer = given == Role::Module};
        if (!text && first != m_nodes.end()) {
            node.sameAs = first->second;
            node.text =
                "the same as " + (first->second == 0 ? "the top of the file" : m_contents.pathOf(first->second));
        } else if (!text) {
            node.role = roleOf(value, given);
            m_nodes.emplace(&value, m_contents.values.size());
            m_waiting.push_back({&value, static_cast<int>(m_contents.values.size()), m_open.depth + 1, m_open.folder});
        }
        spend(200 + node.type.size() + node.text.size());
        addValue(m_contents, m_open.node, std::move(node));
    }

    void addEntries(const PickleValue& dict, Role given) {
        for (const auto& [key, value] : dict.entries) {
            if (given != Role::Tensor && value->kind == Kind::None) // such as a bias that is switched off
                spend(8);
            else
                add(key->kind == Kind::String ? key->keyText() : plainText(*key).value_or(typeText(*key)), *value,
                    given);
        }
    }

    void addItems(const PickleValue& sequence) {
        for (std::size_t i = 0; i < sequence.items.size(); ++i)
            add(std::to_string(i), *sequence.items[i], Role::Tensor);
    }

    /// With its parameters, buffers and layers as children of its own, and without its many empty tables of hooks.
    void addModule(const PickleValue& attributes) {
        for (const auto& [key, value] : attributes.entries) {
            spend(8);
            if (key->text == "_parameters" || key->text == "_buffers")
                addEntries(*value, key->text == "_buffers" ? Role::Buffer : Role::Parameter);
            else if (!key->text.starts_with('_') || (key->text != "_modules" && !plainText(*value)))
                add(key->keyText(), *value, Role::Tensor);
        }
        if (const PickleValue* modules = attributes.find("_modules"))
            addEntries(*modules, Role::Module);
    }

    void open(const PickleValue& value) {
        m_plainChildren = 0;
        const PickleValue* attributes = attributesOf(value);
        if (m_contents.values[m_open.node].role == Role::Module && attributes) {
            addModule(*attributes);
        } else {
            addItems(value);
            addEntries(value, Role::Tensor);
            if (attributes && value.entries.empty())
                addEntries(*attributes, Role::Tensor);
            else if (!attributes && value.state && value.state->isSequence())
                addItems(*value.state);
            else if (!attributes && value.state)
                add("state", *value.state, Role::Tensor);
        }
        const auto count = std::ssize(value.items) + std::ssize(value.entries);
        if (value.kind != Kind::Object)
            m_contents.values[m_open.node].text = groupedText(count) + (count == 1 ? " item" : " items");
        if (m_plainChildren > mostPlainChildren)
            addValue(m_contents, m_open.node,
                     {.name = "\u2026", .text = groupedText(m_plainChildren - mostPlainChildren) + " more"});
    }

    FileContents& m_contents;
    std::unordered_map<const PickleValue*, int> m_nodes;
    std::deque<Waiting> m_waiting;
    Waiting m_open;
    int m_plainChildren = 0;
    std::size_t m_spent = 0;
};

} // namespace

void addValueTree(FileContents& contents, const std::vector<PickledRoot>& roots) {
    TreeBuilder(contents).build(roots);
}

int addValue(FileContents& contents, int parent, FileValue value) {
    const int index = static_cast<int>(contents.values.size());
    value.parent = parent;
    contents.values.push_back(std::move(value));
    if (parent >= 0 && contents.values[parent].childCount++ == 0)
        contents.values[parent].firstChild = index;
    return index;
}

int addTensorValue(FileContents& contents, int parent, std::string name, StoredTensor tensor, Role role) {
    role = role == Role::Tensor && tensor.wrappedAsParameter ? Role::Parameter : role;
    FileValue value{.name = std::move(name),
                    .type = role == Role::Parameter ? "parameter"
                            : role == Role::Buffer  ? "buffer"
                                                    : "tensor",
                    .text = tensorText(tensor),
                    .role = role,
                    .tensor = static_cast<int>(contents.tensors.size())};
    contents.tensors.push_back(std::move(tensor));
    return addValue(contents, parent, std::move(value));
}

} // namespace layerscope
