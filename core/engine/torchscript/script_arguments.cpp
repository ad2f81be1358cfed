#include "core/engine/torchscript/script_arguments.h"

#include "core/base/error.h"
#include "core/base/text.h"

namespace layerscope {
namespace {

class ArgumentBuilder {
public:
    explicit ArgumentBuilder(const std::vector<Input>& inputs) : m_inputs(inputs) {}

    bool isGiven(const std::string& name) const { return leaf(name) || !keysUnder(name).empty(); }

    c10::IValue build(const std::string& name, const c10::TypePtr& type) {
        if (const Input* input = leaf(name))
            return checkedLeaf(*input, type);
        const auto keys = keysUnder(name);
        if (const auto optional = type->cast<c10::OptionalType>())
            return keys.empty() ? c10::IValue() : build(name, optional->getElementType());
        if (const auto list = type->cast<c10::ListType>()) {
            c10::impl::GenericList items(list->getElementType());
            for (std::size_t i = 0; i < keys.size(); ++i)
                items.push_back(build(childPath(name, std::to_string(i)), list->getElementType()));
            return items;
        }
        if (const auto tuple = type->cast<c10::TupleType>())
            return buildTuple(name, tuple);
        if (const auto dict = type->cast<c10::DictType>())
            return buildDict(name, *dict);
        throw Error("The input '" + name + "' (" + type->annotation_str() + ") is missing. Give it as " + name +
                    (type->kind() == c10::TensorType::Kind ? "=SHAPE." : "=" + type->annotation_str() + ":VALUE."));
    }

    void checkAllUsed() const {
        for (const auto& input : m_inputs) {
            if (!m_used.contains(&input))
                throw Error("The model has no place for the input " + inputText(input.spec) + ".");
        }
    }

private:
    const Input* leaf(const std::string& name) const {
        const auto found =
            std::find_if(m_inputs.begin(), m_inputs.end(), [&](const Input& input) { return input.spec.name == name; });
        return found == m_inputs.end() ? nullptr : &*found;
    }

    /// The distinct keys directly under `name` in the inputs' dotted names. With `whole`, a key is all the rest of the
    /// name.
    std::vector<std::string> keysUnder(const std::string& name, bool whole = false) const {
        std::vector<std::string> keys;
        for (const auto& input : m_inputs) {
            if (!input.spec.name.starts_with(name + "."))
                continue;
            const auto rest = std::string_view(input.spec.name).substr(name.size() + 1);
            if (const auto key = whole ? rest : firstName(rest); std::find(keys.begin(), keys.end(), key) == keys.end())
                keys.emplace_back(key);
        }
        return keys;
    }

    c10::IValue checkedLeaf(const Input& input, const c10::TypePtr& type) {
        m_used.insert(&input);
        if (input.value.type()->isSubtypeOf(*type))
            return input.value;
        if (input.value.isInt() && c10::FloatType::get()->isSubtypeOf(*type))
            return static_cast<double>(input.value.toInt());
        const bool nested = !type->containedTypes().empty() && type->kind() != c10::OptionalType::Kind;
        throw Error("The input '" + input.spec.name + "' must be of type " + type->annotation_str() + ", but is " +
                    inputText(input.spec) + ". " +
                    (nested
                         ? "Name its parts, as in " + input.spec.name + ".0=SHAPE or " + input.spec.name + ".KEY=SHAPE."
                         : "Write a tensor as 1x3x224x224, and a plain value as int:1, float:0.5 or bool:true."));
    }

    c10::IValue buildTuple(const std::string& name, const c10::TupleTypePtr& type) {
        std::vector<c10::IValue> items;
        for (std::size_t i = 0; i < type->elements().size(); ++i) {
            std::string item = childPath(name, std::to_string(i));
            if (type->schema() && !isGiven(item))
                item = childPath(name, type->schema()->arguments()[i].name());
            items.push_back(build(item, type->elements()[i]));
        }
        return c10::ivalue::Tuple::createNamed(std::move(items), type);
    }

    c10::IValue buildDict(const std::string& name, const c10::DictType& type) {
        c10::impl::GenericDict dict(type.getKeyType(), type.getValueType());
        // Where the values cannot nest, a dot is part of the key.
        for (const auto& key : keysUnder(name, type.getValueType()->containedTypes().empty())) {
            const auto number = parseInteger(key);
            const bool numbered = type.getKeyType()->kind() == c10::IntType::Kind;
            if (numbered ? !number : type.getKeyType()->kind() != c10::StringType::Kind)
                throw Error("The keys of the input '" + name + "' must be of type " + type.getKeyType()->str() + ".");
            dict.insert(numbered ? c10::IValue(*number) : c10::IValue(key),
                        build(childPath(name, key), type.getValueType()));
        }
        return dict;
    }

    const std::vector<Input>& m_inputs;
    std::unordered_set<const Input*> m_used;
};

} // namespace

std::vector<c10::IValue> scriptArguments(const c10::FunctionSchema& schema, const std::vector<Input>& inputs) {
    ArgumentBuilder builder(inputs);
    std::vector<c10::IValue> values;
    for (std::size_t i = 1; i < schema.arguments().size(); ++i) {
        const c10::Argument& argument = schema.arguments()[i];
        const auto& fallback = argument.default_value();
        values.push_back(fallback && !builder.isGiven(argument.name())
                             ? *fallback
                             : builder.build(argument.name(), argument.type()));
    }
    builder.checkAllUsed();
    return values;
}

} // namespace layerscope
