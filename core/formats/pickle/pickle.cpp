#include "core/formats/pickle/pickle.h"

#include "core/base/text.h"
#include "core/formats/io/byte_source.h"
#include "core/formats/io/limits.h"
#include "core/formats/pickle/pickle_text.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <unordered_map>

namespace layerscope {

namespace {

using Kind = PickleValue::Kind;
using Items = std::vector<const PickleValue*>;

/// Under the names of Python's pickletools.
// clang-format off
enum class Opcode : unsigned char {
    Mark = '(', EmptyTuple = ')', Stop = '.', Pop = '0', PopMark = '1', Dup = '2', BinBytes = 'B', ShortBinBytes = 'C',
    Float = 'F', BinFloat = 'G', Int = 'I', BinInt = 'J', BinInt1 = 'K', Long = 'L', BinInt2 = 'M', None = 'N',
    PersId = 'P', BinPersId = 'Q', Reduce = 'R', String = 'S', BinString = 'T', ShortBinString = 'U', Unicode = 'V',
    BinUnicode = 'X', EmptyList = ']', Append = 'a', Build = 'b', Global = 'c', Dict = 'd', Appends = 'e', Get = 'g',
    BinGet = 'h', Inst = 'i', LongBinGet = 'j', List = 'l', Obj = 'o', Put = 'p', BinPut = 'q', LongBinPut = 'r',
    SetItem = 's', Tuple = 't', SetItems = 'u', EmptyDict = '}', Proto = 0x80, NewObj = 0x81, Ext1 = 0x82, Ext2 = 0x83,
    Ext4 = 0x84, Tuple1 = 0x85, Tuple2 = 0x86, Tuple3 = 0x87, NewTrue = 0x88, NewFalse = 0x89, Long1 = 0x8a,
    Long4 = 0x8b, ShortBinUnicode = 0x8c, BinUnicode8 = 0x8d, BinBytes8 = 0x8e, EmptySet = 0x8f, AddItems = 0x90,
    FrozenSet = 0x91, NewObjEx = 0x92, StackGlobal = 0x93, Memoize = 0x94, Frame = 0x95, ByteArray8 = 0x96,
    NextBuffer = 0x97, ReadOnlyBuffer = 0x98,
};
// clang-format on

[[noreturn]] void reject(std::string_view cause) {
    throw Error(fmt::format("Its pickled index is damaged: {}. Save or copy the file again.", cause));
}

[[noreturn]] void rejectSize(std::size_t limitFactor) {
    throw Error(fmt::format("Its pickled index is past the limit of {} million values or {} million steps.",
                            limits::pickledValues * limitFactor / 1'000'000,
                            limits::pickleOpcodes * limitFactor / 1'000'000));
}

} // namespace

class Pickle::Machine {
public:
    explicit Machine(Pickle& pickle) : m_pickle(pickle) {}

    const PickleValue* run() {
        for (auto opcode = nextOpcode(); opcode != Opcode::Stop; opcode = nextOpcode()) {
            if (!keepBooks(opcode) && !pushLiteral(opcode) && !fillContainer(opcode) && !construct(opcode))
                reject(fmt::format("it has the unknown opcode 0x{:02x}", static_cast<int>(opcode)));
        }
        return pop();
    }

private:
    void spend(std::size_t steps) {
        if ((m_steps += steps) > limits::pickleOpcodes * m_pickle.m_limitFactor)
            rejectSize(m_pickle.m_limitFactor);
    }

    std::string_view take(std::uint64_t count) {
        if (count > m_pickle.m_rest.size())
            throw PickleCutOff();
        const auto bytes = m_pickle.m_rest.substr(0, count);
        m_pickle.m_rest.remove_prefix(count);
        return bytes;
    }

    std::uint64_t takeUnsigned(std::size_t count) { return littleEndian(take(count), count); }

    std::string_view takeLine() {
        const auto line = take(m_pickle.m_rest.find('\n'));
        take(1);
        return line;
    }

    Opcode nextOpcode() {
        spend(1);
        return static_cast<Opcode>(takeUnsigned(1));
    }

    PickleValue& push(Kind kind) {
        if (m_pickle.m_values.size() >= limits::pickledValues * m_pickle.m_limitFactor)
            rejectSize(m_pickle.m_limitFactor);
        m_stack.push_back(&m_pickle.m_values.emplace_back(PickleValue{.kind = kind}));
        return *m_stack.back();
    }

    PickleValue& top() {
        if (m_stack.size() <= (m_marks.empty() ? 0 : m_marks.back()))
            reject("it uses a value that is not there");
        return *m_stack.back();
    }

    /// The value to add items to. Number values are shared, so adding to one is an error.
    PickleValue& container() {
        if (top().kind < Kind::List)
            reject("it adds to a value that can hold nothing");
        return top();
    }

    PickleValue* pop() {
        PickleValue* value = &top();
        m_stack.pop_back();
        return value;
    }

    Items popCount(std::size_t count) {
        Items items(count);
        while (count-- > 0)
            items[count] = pop();
        return items;
    }

    Items popToMark() {
        if (m_marks.empty())
            reject("it closes a group that was never opened");
        auto items = popCount(m_stack.size() - m_marks.back());
        m_marks.pop_back();
        return items;
    }

    void pushText(Kind kind, std::size_t lengthBytes) { push(kind).text = take(takeUnsigned(lengthBytes)); }

    void pushEscaped(std::string_view text, bool isRepr) {
        push(Kind::String).text = m_pickle.m_unescaped.emplace_back(
            unescaped(isRepr && text.size() > 1 ? text.substr(1, text.size() - 2) : text, isRepr));
    }

    /// The sizes and strides of a model are the same few numbers over and over.
    void pushInteger(std::int64_t number) {
        PickleValue*& known = m_integers[static_cast<std::uint64_t>(number) % m_integers.size()];
        if (known && known->integer == number) {
            m_stack.push_back(known);
        } else {
            known = &push(Kind::Int);
            known->integer = number;
        }
    }

    /// A two's-complement integer. One beyond 64 bits, such as a random seed, is kept as its bytes.
    void pushLong(std::uint64_t length) {
        const auto unused = (sizeof(std::int64_t) - length) * 8;
        if (length > sizeof(std::int64_t))
            push(Kind::Bytes).text = take(length);
        else
            pushInteger(length == 0 ? 0 : static_cast<std::int64_t>(takeUnsigned(length) << unused) >> unused);
    }

    void pushDigits(std::string_view digits) {
        digits.remove_suffix(digits.ends_with('L') ? 1 : 0);
        if (digits == "00" || digits == "01")
            push(Kind::Bool).integer = digits == "01" ? 1 : 0;
        else if (const auto number = parseInteger(digits))
            pushInteger(*number);
        else
            push(Kind::String).text = digits;
    }

    bool pushLiteral(Opcode opcode) {
        // clang-format off
        switch (opcode) {
        case Opcode::None: case Opcode::NextBuffer: push(Kind::None); break;
        case Opcode::NewTrue: push(Kind::Bool).integer = 1; break;
        case Opcode::NewFalse: push(Kind::Bool); break;
        case Opcode::Int: case Opcode::Long: pushDigits(takeLine()); break;
        case Opcode::BinInt: pushLong(4); break;
        case Opcode::BinInt1: pushInteger(static_cast<std::int64_t>(takeUnsigned(1))); break;
        case Opcode::BinInt2: pushInteger(static_cast<std::int64_t>(takeUnsigned(2))); break;
        case Opcode::Long1: pushLong(takeUnsigned(1)); break;
        case Opcode::Long4: pushLong(takeUnsigned(4)); break;
        case Opcode::Float: push(Kind::Float).real = parseReal(takeLine()).value_or(0); break;
        case Opcode::BinFloat: push(Kind::Float).real = std::bit_cast<double>(__builtin_bswap64(takeUnsigned(8))); break;
        case Opcode::String: case Opcode::Unicode: pushEscaped(takeLine(), opcode == Opcode::String); break;
        case Opcode::ShortBinString: case Opcode::ShortBinUnicode: pushText(Kind::String, 1); break;
        case Opcode::BinString: case Opcode::BinUnicode: pushText(Kind::String, 4); break;
        case Opcode::BinUnicode8: pushText(Kind::String, 8); break;
        case Opcode::ShortBinBytes: pushText(Kind::Bytes, 1); break;
        case Opcode::BinBytes: pushText(Kind::Bytes, 4); break;
        case Opcode::BinBytes8: case Opcode::ByteArray8: pushText(Kind::Bytes, 8); break;
        case Opcode::EmptyList: case Opcode::EmptySet: push(Kind::List); break;
        case Opcode::EmptyDict: push(Kind::Dict); break;
        default: return false;
        }
        // clang-format on
        return true;
    }

    void pushSequence(Items items, Kind kind = Kind::Tuple) { push(kind).items = std::move(items); }

    void append(const Items& items) { container().items.insert(top().items.end(), items.begin(), items.end()); }

    void setItems(const Items& items, bool ofNewDict = false) {
        if (items.size() % 2 != 0)
            reject("a dict has a key without a value");
        PickleValue& dict = ofNewDict ? push(Kind::Dict) : container();
        for (std::size_t i = 0; i < items.size(); i += 2)
            dict.entries.emplace_back(items[i], items[i + 1]);
    }

    bool fillContainer(Opcode opcode) {
        // clang-format off
        switch (opcode) {
        case Opcode::EmptyTuple: pushSequence({}); break;
        case Opcode::Tuple1: pushSequence(popCount(1)); break;
        case Opcode::Tuple2: pushSequence(popCount(2)); break;
        case Opcode::Tuple3: pushSequence(popCount(3)); break;
        case Opcode::Tuple: case Opcode::FrozenSet: pushSequence(popToMark()); break;
        case Opcode::List: pushSequence(popToMark(), Kind::List); break;
        case Opcode::Dict: setItems(popToMark(), true); break;
        case Opcode::Append: append(popCount(1)); break;
        case Opcode::Appends: case Opcode::AddItems: append(popToMark()); break;
        case Opcode::SetItem: setItems(popCount(2)); break;
        case Opcode::SetItems: setItems(popToMark()); break;
        default: return false;
        }
        // clang-format on
        return true;
    }

    void pushGlobal(std::string name) {
        spend(name.size() / 4);
        push(Kind::Global).text = *m_pickle.m_imports.insert(std::move(name)).first;
    }

    void pushNamedGlobal() {
        const auto module = takeLine();
        pushGlobal(modernName(module, takeLine()));
    }

    /// Python 2 passes OrderedDict a list of pairs; later versions create it empty and fill it afterwards.
    void pushOrderedDict(const Items& arguments) {
        PickleValue& dict = push(Kind::Dict);
        for (std::size_t i = 0; arguments.size() == 1 && i < arguments[0]->items.size(); ++i) {
            spend(2);
            if (const Items& pair = arguments[0]->items[i]->items; pair.size() == 2)
                dict.entries.emplace_back(pair[0], pair[1]);
        }
    }

    void pushCall(const PickleValue& callee, const Items& arguments) {
        spend(arguments.size()); // a shared tuple is copied at each call
        const std::string_view name = callee.text.substr(0, 1001);
        if (name == "collections.OrderedDict" || name == "collections.defaultdict") {
            pushOrderedDict(arguments);
        } else if (name.starts_with("torch.jit._pickle.") && !arguments.empty()) {
            // TorchScript wraps containers in calls that only tag their type. The cast is safe: we own every value.
            m_stack.push_back(const_cast<PickleValue*>(arguments[0]));
        } else if ((name == "copyreg._reconstructor" || name == "copyreg.__newobj__") && !arguments.empty()) {
            push(Kind::Object).text = arguments[0]->text.substr(0, 1001);
        } else {
            PickleValue& object = push(Kind::Object);
            object.text = name;
            object.items = arguments;
        }
    }

    void pushPersistent(const PickleValue* id) {
        // Before version 1.6 a module's class was saved as ("module", class, file, source).
        if (id->items.size() > 1 && id->items[0]->text == "module") {
            m_stack.push_back(const_cast<PickleValue*>(id->items[1]));
        } else {
            pushSequence({id}, Kind::Persistent);
            m_pickle.m_persistentIds.push_back(id);
        }
    }

    bool construct(Opcode opcode) {
        if (opcode == Opcode::Reduce || opcode == Opcode::NewObj || opcode == Opcode::NewObjEx) {
            const auto parts = popCount(opcode == Opcode::NewObjEx ? 3 : 2); // without the keyword arguments
            pushCall(*parts[0], parts[1]->items);
        } else if (opcode == Opcode::BinPersId) {
            pushPersistent(pop());
        } else if (opcode == Opcode::Build) {
            const PickleValue* state = pop();
            container().state = state;
        } else if (opcode == Opcode::Global) {
            pushNamedGlobal();
        } else if (opcode == Opcode::StackGlobal) {
            const auto names = popCount(2);
            const bool plain = names[0]->kind == Kind::String && names[1]->kind == Kind::String;
            pushGlobal(plain ? modernName(names[0]->text, names[1]->text)
                             : "(a name that is worked out while loading)");
        } else if (opcode == Opcode::Inst) {
            const auto arguments = popToMark();
            pushNamedGlobal();
            pushCall(*pop(), arguments);
        } else if (opcode == Opcode::Obj) {
            const auto parts = popToMark();
            if (parts.empty())
                reject("an object has no class");
            pushCall(*parts[0], {parts.begin() + 1, parts.end()});
        } else if (opcode == Opcode::PersId) {
            push(Kind::Persistent).text = takeLine();
        } else if (opcode >= Opcode::Ext1 && opcode <= Opcode::Ext4) {
            pushGlobal(fmt::format("(registered extension {})", takeUnsigned(opcode == Opcode::Ext1   ? 1
                                                                             : opcode == Opcode::Ext2 ? 2
                                                                                                      : 4)));
        } else {
            return false;
        }
        return true;
    }

    /// Stores in the memo. Python numbers memo slots in order, from 0 or 1, and a vector is far quicker than a map.
    void remember(std::uint64_t slot) {
        if (slot <= m_memo.size() + 1) {
            m_memo.resize(std::max<std::size_t>(m_memo.size(), slot + 1));
            m_memo[slot] = &top();
        } else {
            spend(8);
            m_scatteredMemo[slot] = &top();
        }
    }

    void recall(std::uint64_t slot) {
        PickleValue* value = slot < m_memo.size() && m_memo[slot] ? m_memo[slot] : m_scatteredMemo[slot];
        if (!value)
            reject("it refers to a value that it never stored");
        m_stack.push_back(value);
    }

    /// The POP opcode, which in protocol 0 can also discard a mark.
    void discard() {
        if (!m_marks.empty() && m_marks.back() == m_stack.size())
            m_marks.pop_back();
        else
            pop();
    }

    bool keepBooks(Opcode opcode) {
        // clang-format off
        switch (opcode) {
        case Opcode::Proto: m_pickle.m_protocol = static_cast<int>(takeUnsigned(1)); break;
        case Opcode::Frame: take(8); break;
        case Opcode::ReadOnlyBuffer: break;
        case Opcode::Mark: m_marks.push_back(m_stack.size()); break;
        case Opcode::Pop: discard(); break;
        case Opcode::PopMark: popToMark(); break;
        case Opcode::Dup: m_stack.push_back(&top()); break;
        case Opcode::Put: remember(parseInteger(takeLine()).value_or(-1)); break;
        case Opcode::BinPut: remember(takeUnsigned(1)); break;
        case Opcode::LongBinPut: remember(takeUnsigned(4)); break;
        case Opcode::Memoize: remember(m_memo.size()); break;
        case Opcode::Get: recall(parseInteger(takeLine()).value_or(-1)); break;
        case Opcode::BinGet: recall(takeUnsigned(1)); break;
        case Opcode::LongBinGet: recall(takeUnsigned(4)); break;
        default: return false;
        }
        // clang-format on
        return true;
    }

    Pickle& m_pickle;
    std::size_t m_steps = 0;
    std::vector<PickleValue*> m_stack;
    std::vector<std::size_t> m_marks;
    std::vector<PickleValue*> m_memo;
    std::unordered_map<std::uint64_t, PickleValue*> m_scatteredMemo;
    std::array<PickleValue*, 1021> m_integers{};
};

const PickleValue* PickleValue::find(std::string_view key) const {
    for (const auto& [candidate, value] : entries) {
        if (candidate->kind == Kind::String && candidate->text == key)
            return value;
    }
    return nullptr;
}

std::string PickleValue::keyText() const {
    constexpr std::size_t longest = 4000;
    return kind == Kind::Int ? std::to_string(integer) : std::string(text.substr(0, longest));
}

Pickle::Pickle(std::string bytes, std::size_t limitFactor)
    : m_bytes(std::move(bytes)), m_rest(m_bytes), m_limitFactor(limitFactor) {
    readNext();
}

const PickleValue& Pickle::readNext() {
    m_root = Machine(*this).run();
    return *m_root;
}

} // namespace layerscope
