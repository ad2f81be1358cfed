#include "core/imports/traces/event_parser.h"

#include "core/base/text.h"

#include <simdjson.h>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

namespace ondemand = simdjson::ondemand;

/// From microseconds. Digit by digit, since near 1.7e15 a double resolves only a quarter of one.
std::optional<Nanoseconds> nanosecondsOf(std::string_view text) {
    constexpr std::int64_t mostMicroseconds = 3'000'000'000'000'000; // so that sums of times do not overflow
    std::int64_t whole = 0;
    std::size_t at = 0;
    const auto isDigit = [&] { return at < text.size() && text[at] >= '0' && text[at] <= '9'; };
    for (; isDigit() && whole < mostMicroseconds; ++at)
        whole = 10 * whole + (text[at] - '0');
    std::int64_t tenthsOfNanoseconds = 0;
    if (at < text.size() && text[at] == '.') {
        ++at;
        for (int scale = 1000; isDigit(); ++at, scale /= 10)
            tenthsOfNanoseconds += scale * (text[at] - '0');
    }
    if (at > 0 && at == text.size() && whole < mostMicroseconds)
        return 1000 * whole + (tenthsOfNanoseconds + 5) / 10;
    const auto real = parseReal(text); // with a sign or an exponent
    return real && std::abs(*real) < 1e15 ? std::optional(std::llround(*real * 1000)) : std::nullopt;
}

/// A number or a string as it is written, without quotes. Anything else gives its first character.
std::string_view tokenOf(ondemand::value value) {
    std::string_view token = value.raw_json_token();
    while (!token.empty() && token.back() <= ' ' && token.back() >= 0)
        token.remove_suffix(1);
    return token.size() >= 2 && token.front() == '"' ? token.substr(1, token.size() - 2) : token;
}

std::optional<std::int64_t> integerOf(ondemand::value value) {
    constexpr std::int64_t most = std::int64_t{1} << 60;
    const auto number = parseInteger(tokenOf(value));
    return number > -most && number < most ? number : std::nullopt;
}

/// "" if it is no list.
std::string_view listOf(ondemand::value value) {
    ondemand::array list;
    std::string_view text;
    return value.get_array().get(list) || list.raw_json().get(text) ? std::string_view() : text;
}

/// Calls `take(key, value)` for each field. Returns false if the object is damaged or cut off.
template <typename Take>
bool forEachField(ondemand::object object, const Take& take) {
    for (auto result : object) {
        ondemand::field field;
        if (std::move(result).get(field))
            return false;
        const char* key = field.key().raw();
        if (!take(std::string_view(key, std::strchr(key, '"') - key), field.value()))
            return false;
    }
    return true;
}

void readArgument(std::string_view key, ondemand::value value, TraceEvent& event) {
    if (key == "correlation")
        event.correlation = integerOf(value).value_or(-1);
    else if (key == "Input Dims" || key == "Input dims")
        event.inputDimensions = listOf(value);
    else if (key == "Input type")
        event.inputTypes = listOf(value);
    else if (key == "Concrete Inputs")
        event.inputValues = listOf(value);
    else if (key == "Sequence number")
        event.sequenceNumber = integerOf(value).value_or(-1);
    else if (key == "Fwd thread id")
        event.forwardThread = integerOf(value).value_or(0);
    else if (key == "device")
        event.device = integerOf(value);
    else if (key == "stream")
        event.stream = integerOf(value);
    else if (key == "Device Type")
        event.deviceType = integerOf(value).value_or(0);
    else if (key == "Device Id")
        event.deviceId = integerOf(value).value_or(0);
    else if (key == "Bytes")
        event.bytes = integerOf(value).value_or(0);
    else if (key == "Total Allocated")
        event.totalAllocated = integerOf(value);
    else if (key == "Total Reserved")
        event.totalReserved = integerOf(value).value_or(0);
}

bool readEvent(ondemand::object object, TraceEvent& event) {
    return forEachField(object, [&](std::string_view key, ondemand::value value) {
        if (key == "ph") {
            const std::string_view phase = tokenOf(value);
            event.phase = phase.empty() ? '\0' : phase[0];
        } else if (key == "cat") {
            event.category = tokenOf(value);
        } else if (key == "name") {
            event.name = tokenOf(value);
        } else if (key == "pid") {
            event.process = tokenOf(value);
        } else if (key == "tid") {
            event.thread = tokenOf(value);
        } else if (key == "ts") {
            event.time = nanosecondsOf(tokenOf(value));
        } else if (key == "dur") {
            constexpr Nanoseconds longest = Nanoseconds{1} << 50; // 13 days; some events never ended
            event.duration = nanosecondsOf(tokenOf(value)).value_or(0);
            event.duration = event.duration < longest ? event.duration : 0;
        } else if (key == "id") {
            event.id = integerOf(value).value_or(-1);
        } else if (ondemand::object arguments; key == "args" && !value.get_object().get(arguments)) {
            return forEachField(arguments, [&](std::string_view name, ondemand::value argument) {
                readArgument(name, argument, event);
                return true;
            });
        }
        return true;
    });
}

} // namespace

struct EventParser::State {
    TraceBuilder& builder;
    ondemand::parser parser{simdjson::SIMDJSON_MAXSIZE_BYTES};

    /// The piece has been made a list of `length` bytes. Unset if it is cut inside a string, or a string is damaged.
    std::optional<Result> parseList(std::string& piece, std::size_t start, std::size_t length);
};

std::optional<EventParser::Result> EventParser::State::parseList(std::string& piece, std::size_t start,
                                                                 std::size_t length) {
    ondemand::document document;
    const auto iterate = [&] {
        return parser.iterate(piece.data() + start, length, piece.size() - start).get(document);
    };
    auto error = iterate();
    if (error == simdjson::UTF8_ERROR) { // the profiler writes names as they come
        std::replace_if(
            piece.begin() + static_cast<std::ptrdiff_t>(start),
            piece.begin() + static_cast<std::ptrdiff_t>(start + length), [](unsigned char c) { return c >= 0x80; },
            '?');
        error = iterate();
    }
    ondemand::array list;
    if (error || document.get_array().get(list))
        return std::nullopt;
    const std::size_t addedBracket = start + length - 1;
    const auto location = [&] {
        const char* place = nullptr;
        return document.current_location().get(place) ? addedBracket + 1
                                                      : static_cast<std::size_t>(place - piece.data());
    };
    Result result{start};
    for (auto item : list) {
        ondemand::object object;
        TraceEvent event;
        // An event that ends only with the added bracket was cut.
        if (item.get_object().get(object) || !readEvent(object, event) || location() > addedBracket)
            return result;
        builder.add(event);
        result.used = location() - 1;
    }
    // The loop also ends where the list is damaged, so this looks at what follows the last event.
    const auto next = piece.find_first_not_of(" \t\r\n", result.used + 1);
    return next < addedBracket && piece[next] == ']' ? Result{next, true} : result;
}

EventParser::EventParser(TraceBuilder& builder) : m_state(std::make_unique<State>(State{builder})) {}

EventParser::~EventParser() = default;

EventParser::Result EventParser::parse(std::string& piece) {
    // The bracket that opens our list takes the place of a comma, or of the space before the first event.
    const auto first = piece.find_first_not_of(" \t\r\n,", 1);
    if (first == std::string::npos)
        return {piece.size() - 1};
    if (piece[first] == ']')
        return {first, true};
    const std::size_t start = first - 1;
    const std::size_t size = piece.size();
    piece[start] = '[';
    piece.append(simdjson::SIMDJSON_PADDING + 1, '\0');
    // It is closed after its last brace. Where that is in a string, an earlier one is tried, ever further back.
    Result result{start};
    for (std::size_t back = 0, cut = size; (cut = piece.rfind('}', cut - 1)) != std::string::npos && cut > start;) {
        const char kept = std::exchange(piece[cut + 1], ']');
        const auto parsed = m_state->parseList(piece, start, cut + 2 - start);
        piece[cut + 1] = kept;
        if (parsed) {
            result = *parsed;
            break;
        }
        back = 2 * back + 16;
        cut -= std::min(back, (cut - start) / 2);
    }
    piece[start] = ' ';
    piece.resize(size);
    return result;
}

} // namespace layerscope
