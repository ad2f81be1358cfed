#include "core/formats/pickle.h"

#include "core/model/error.h"
#include "core/model/text.h"

#include <fmt/format.h>

#include <bit>
#include <unordered_map>

namespace layerscope {
namespace {

using Kind = PickleValue::Kind;

/// The binary opcodes of protocols 2 to 5, under the names of Python's pickletools.
enum class Opcode : unsigned char {
    Mark = '(',
    EmptyTuple = ')',
    Stop = '.',
    Pop = '0',
    PopMark = '1',
    Dup = '2',
    BinBytes = 'B',
    ShortBinBytes = 'C',
    BinFloat = 'G',
    BinInt = 'J',
    BinInt1 = 'K',
    BinInt2 = 'M',
    None = 'N',
    BinPersId = 'Q',
    Reduce = 'R',
    BinString = 'T',
    ShortBinString = 'U',
    BinUnicode = 'X',
    EmptyList = ']',
    Append = 'a',
    Build = 'b',
    Global = 'c',
    Appends = 'e',
    BinGet = 'h',
    LongBinGet = 'j',
    BinPut = 'q',
    LongBinPut = 'r',
    SetItem = 's',
    Tuple = 't',
    SetItems = 'u',
    EmptyDict = '}',
    Proto = 0x80,
    NewObj = 0x81,
    Tuple1 = 0x85,
    Tuple2 = 0x86,
    Tuple3 = 0x87,
    NewTrue = 0x88,
    NewFalse = 0x89,
    Long1 = 0x8a,
    Long4 = 0x8b,
    ShortBinUnicode = 0x8c,
    BinUnicode8 = 0x8d,
    BinBytes8 = 0x8e,
    EmptySet = 0x8f,
    AddItems = 0x90,
    FrozenSet = 0x91,
    NewObjEx = 0x92,
    StackGlobal = 0x93,
    Memoize = 0x94,
    Frame = 0x95,
    ByteArray8 = 0x96,
};

class Machine {
public:
    Machine(std::string_view bytes, std::deque<PickleValue>& values) : m_rest(bytes), m_values(values) {}

    const PickleValue* run() {
        for (auto opcode = nextOpcode(); opcode != Opcode::Stop; opcode = nextOpcode()) {
            if (!pushLiteral(opcode) && !fillContainer(opcode) && !construct(opcode) && !keepBooks(opcode))
                reject(fmt::format("it has the unknown opcode 0x{:02x}", static_cast<int>(opcode)));
        }
        return pop();
    }

private:
    [[noreturn]] static void reject(std::string_view cause) {
        throw Error(fmt::format("Its pickled index is damaged: {}. Save or copy the file again.", cause));
    }

    std::string_view take(std::uint64_t count) {
        if (count > m_rest.size())
            reject("it ends too early");
        const auto bytes = m_rest.substr(0, count);
        m_rest.remove_prefix(count);
        return bytes;
    }

    std::uint64_t takeUnsigned(std::size_t count) {
        const auto bytes = take(count);
        std::uint64_t value = 0;
        for (std::size_t i = count; i-- > 0;)
            value = value << 8 | static_cast<unsigned char>(bytes[i]);
        return value;
    }

    std::string_view takeLine() {
        const auto line = take(m_rest.find('\n'));
        take(1);
        return line;
    }

    Opcode nextOpcode() { return static_cast<Opcode>(takeUnsigned(1)); }

    PickleValue& push(Kind kind) {
        m_stack.push_back(&m_values.emplace_back(PickleValue{.kind = kind}));
        return *m_stack.back();
    }

    PickleValue& top() {
        if (m_stack.size() <= (m_marks.empty() ? 0 : m_marks.back()))
            reject("it uses a value that is not there");
        return *m_stack.back();
    }

    PickleValue* pop() {
        PickleValue* value = &top();
        m_stack.pop_back();
        return value;
    }

    std::vector<const PickleValue*> popCount(std::size_t count) {
        std::vector<const PickleValue*> items(count);
        while (count-- > 0)
            items[count] = pop();
        return items;
    }

    std::vector<const PickleValue*> popToMark() {
        if (m_marks.empty())
            reject("it closes a group that was never opened");
        auto items = popCount(m_stack.size() - m_marks.back());
        m_marks.pop_back();
        return items;
    }

    void pushText(Kind kind, std::size_t lengthBytes) { push(kind).text = take(takeUnsigned(lengthBytes)); }

    /// A two's-complement integer. One beyond 64 bits, such as a random seed, is kept as its bytes.
    void pushLong(std::uint64_t length) {
        if (length > sizeof(std::int64_t)) {
            push(Kind::Bytes).text = take(length);
            return;
        }
        const auto unused = (sizeof(std::int64_t) - length) * 8;
        push(Kind::Int).integer = length == 0 ? 0 : static_cast<std::int64_t>(takeUnsigned(length) << unused) >> unused;
    }

    bool pushLiteral(Opcode opcode) {
        // clang-format off
        switch (opcode) {
        case Opcode::None: push(Kind::None); break;
        case Opcode::NewTrue: push(Kind::Bool).integer = 1; break;
        case Opcode::NewFalse: push(Kind::Bool); break;
        case Opcode::BinInt: pushLong(4); break;
        case Opcode::BinInt1: push(Kind::Int).integer = static_cast<std::int64_t>(takeUnsigned(1)); break;
        case Opcode::BinInt2: push(Kind::Int).integer = static_cast<std::int64_t>(takeUnsigned(2)); break;
        case Opcode::Long1: pushLong(takeUnsigned(1)); break;
        case Opcode::Long4: pushLong(takeUnsigned(4)); break;
        case Opcode::BinFloat: push(Kind::Float).real = std::bit_cast<double>(__builtin_bswap64(takeUnsigned(8))); break;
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

    void pushTuple(std::vector<const PickleValue*> items) { push(Kind::Tuple).items = std::move(items); }

    void append(const std::vector<const PickleValue*>& items) {
        top().items.insert(top().items.end(), items.begin(), items.end());
    }

    void setItems(const std::vector<const PickleValue*>& items) {
        if (items.size() % 2 != 0)
            reject("a dict has a key without a value");
        for (std::size_t i = 0; i < items.size(); i += 2)
            top().entries.emplace_back(items[i], items[i + 1]);
    }

    bool fillContainer(Opcode opcode) {
        // clang-format off
        switch (opcode) {
        case Opcode::EmptyTuple: pushTuple({}); break;
        case Opcode::Tuple1: pushTuple(popCount(1)); break;
        case Opcode::Tuple2: pushTuple(popCount(2)); break;
        case Opcode::Tuple3: pushTuple(popCount(3)); break;
        case Opcode::Tuple: case Opcode::FrozenSet: pushTuple(popToMark()); break;
        case Opcode::Append: append(popCount(1)); break;
        case Opcode::Appends: case Opcode::AddItems: append(popToMark()); break;
        case Opcode::SetItem: setItems(popCount(2)); break;
        case Opcode::SetItems: setItems(popToMark()); break;
        default: return false;
        }
        // clang-format on
        return true;
    }

    void pushCall() {
        const PickleValue* arguments = pop();
        const std::string& callee = pop()->text;
        constexpr std::size_t mostArguments = 1000; // a shared tuple is copied at each call
        if (arguments->items.size() > mostArguments || callee.size() > mostArguments)
            reject("a call has too many arguments");
        if (callee == "collections.OrderedDict" || callee == "collections.defaultdict") {
            push(Kind::Dict);
        } else if (callee.starts_with("torch.jit._pickle.") && !arguments->items.empty()) {
            // TorchScript wraps its containers in calls that only tag their type. Every value here is our own.
            m_stack.push_back(const_cast<PickleValue*>(arguments->items[0]));
        } else {
            PickleValue& object = push(Kind::Object);
            object.text = callee;
            object.items = arguments->items;
        }
    }

    bool construct(Opcode opcode) {
        if (opcode == Opcode::Global) {
            const auto module = takeLine();
            push(Kind::Global).text = childPath(module, takeLine());
        } else if (opcode == Opcode::StackGlobal) {
            const auto names = popCount(2);
            push(Kind::Global).text = childPath(names[0]->text.substr(0, 500), names[1]->text.substr(0, 500));
        } else if (opcode == Opcode::Reduce || opcode == Opcode::NewObj) {
            pushCall();
        } else if (opcode == Opcode::NewObjEx) {
            pop(); // keyword arguments
            pushCall();
        } else if (opcode == Opcode::Build) {
            const PickleValue* state = pop();
            top().state = state;
        } else if (opcode == Opcode::BinPersId) {
            const PickleValue* id = pop();
            push(Kind::Persistent).items = {id};
        } else {
            return false;
        }
        return true;
    }

    void recall(std::uint64_t slot) {
        const auto found = m_memo.find(slot);
        if (found == m_memo.end())
            reject("it refers to a value that it never stored");
        m_stack.push_back(found->second);
    }

    bool keepBooks(Opcode opcode) {
        // clang-format off
        switch (opcode) {
        case Opcode::Proto: take(1); break;
        case Opcode::Frame: take(8); break;
        case Opcode::Mark: m_marks.push_back(m_stack.size()); break;
        case Opcode::Pop: pop(); break;
        case Opcode::PopMark: popToMark(); break;
        case Opcode::Dup: m_stack.push_back(&top()); break;
        case Opcode::BinPut: m_memo[takeUnsigned(1)] = &top(); break;
        case Opcode::LongBinPut: m_memo[takeUnsigned(4)] = &top(); break;
        case Opcode::Memoize: m_memo.emplace(m_memo.size(), &top()); break;
        case Opcode::BinGet: recall(takeUnsigned(1)); break;
        case Opcode::LongBinGet: recall(takeUnsigned(4)); break;
        default: return false;
        }
        // clang-format on
        return true;
    }

    std::string_view m_rest;
    std::deque<PickleValue>& m_values;
    std::vector<PickleValue*> m_stack;
    std::vector<std::size_t> m_marks;
    std::unordered_map<std::uint64_t, PickleValue*> m_memo;
};

} // namespace

const PickleValue* PickleValue::find(std::string_view key) const {
    for (const auto& [candidate, value] : entries) {
        if (candidate->kind == Kind::String && candidate->text == key)
            return value;
    }
    return nullptr;
}

std::string PickleValue::keyText() const {
    return kind == Kind::Int ? std::to_string(integer) : text;
}

Pickle::Pickle(std::string_view bytes) : m_root(Machine(bytes, m_values).run()) {}

} // namespace layerscope
