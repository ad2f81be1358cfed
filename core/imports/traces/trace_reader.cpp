#include "core/imports/traces/trace_reader.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/imports/traces/event_parser.h"
#include "core/imports/traces/gzip_file.h"
#include "core/platform/machine.h"

#include <simdjson.h>

namespace layerscope {
namespace {

/// Small enough that a piece and its index stay in the processor's cache.
constexpr std::size_t pieceBytes = 1 << 18;
/// Of one event, and of all that stands before or after the events.
constexpr std::size_t longestPart = 64 << 20;

/// Reads up to the bracket that opens the events. Returns the text before it, and leaves the rest in `piece`.
std::string readHead(GzipFile& file, std::string& piece) {
    constexpr std::string_view key = R"("traceEvents")";
    for (std::size_t size = pieceBytes; piece.size() < longestPart && file.appendTo(piece, size); size = piece.size()) {
        const auto first = piece.find_first_of("[{");
        const auto bracket = first != std::string::npos && piece[first] == '['
                                 ? first
                                 : piece.find('[', std::min(piece.find(key), piece.size()));
        if (bracket != std::string::npos) {
            std::string head = piece.substr(first, bracket - first);
            piece.erase(0, bracket);
            return head;
        }
    }
    throw Error("It ends before its first event. The profiler had not finished writing it, or it was copied in part.");
}

/// Only these keys are looked at. Others can hold user names, hosts and secrets.
void readKnownKeys(const std::string& text, ProfilerTrace& trace) {
    simdjson::dom::parser parser;
    const auto root = parser.parse(text);
    const auto smallNumber = [](auto value) {
        std::int64_t number = -1;
        return !value.get(number) && number >= 0 && number < 1 << 30 ? std::optional(static_cast<int>(number))
                                                                     : std::nullopt;
    };
    trace.rank = smallNumber(root["distributedInfo"]["rank"]);
    trace.worldSize = smallNumber(root["distributedInfo"]["world_size"]);
    simdjson::dom::array devices;
    if (root["deviceProperties"].get(devices) && root["computeProperties"].get(devices))
        return;
    for (const auto properties : devices) {
        const int number = smallNumber(properties["id"]).value_or(static_cast<int>(trace.devices.size()));
        Device device{.id = "cuda:" + std::to_string(number), .kind = DeviceKind::Gpu};
        if (std::string_view name; !properties["name"].get(name))
            device.name = name.substr(0, 200);
        if (properties["totalGlobalMem"].get(device.memoryBytes) || device.memoryBytes < 0)
            device.memoryBytes = 0;
        trace.devices.emplace_back(number, std::move(device));
    }
}

} // namespace

ProfilerTrace readTrace(const std::string& path, const ReportProgress& report) {
    GzipFile file(path);
    std::string piece;
    const std::string head = readHead(file, piece);

    TraceBuilder builder;
    EventParser parser(builder);
    EventParser::Result parsed;
    auto bytesUsed = static_cast<std::int64_t>(head.size());
    bool fileEnded = false;
    for (std::int64_t round = 1; piece.size() < longestPart; ++round) {
        parsed = parser.parse(piece);
        piece.erase(0, parsed.used);
        bytesUsed += static_cast<std::int64_t>(parsed.used);
        if (parsed.listEnded || (fileEnded && parsed.used == 0))
            break;
        // An event that is longer than a piece takes ever larger ones.
        fileEnded = fileEnded || !file.appendTo(piece, std::max(pieceBytes, parsed.used == 0 ? piece.size() : 0));
        if (report)
            report(file.shareRead());
        if (constexpr std::int64_t reserve = std::int64_t{1} << 29;
            round % 1024 == 0 && availableMemoryBytes() < reserve + bytesUsed / 8)
            throw Error({NoticeCode::TooLarge, "This machine's memory is nearly full after " + bytesText(bytesUsed) +
                                                   " of it. Record fewer steps, or open it on a larger machine."});
    }

    ProfilerTrace trace;
    if (parsed.listEnded) {
        while (piece.size() < longestPart && file.appendTo(piece, pieceBytes)) {
        }
        readKnownKeys(head + "[]" + piece.substr(1), trace);
    }
    if (trace.devices.empty() && !trace.rank)
        readKnownKeys(head + "[]}", trace);
    if (!parsed.listEnded) {
        // What is left of a file that was only cut off is part of one event.
        const bool cutOff = fileEnded && piece.find("\"ph\"") == piece.rfind("\"ph\"");
        trace.notes.push_back(
            {NoticeCode::CutOff, std::string("This trace is ") + (cutOff ? "cut off" : "damaged") + " after " +
                                     bytesText(bytesUsed) +
                                     ". It is shown up to there, so its totals are too low. The profiler writes the "
                                     "GPU's events last, so those may be missing."});
    }
    std::move(builder).finish(trace);
    if (trace.timeline.spanCount() == 0) {
        throw Error(parsed.listEnded ? "It is a Chrome trace, but has no operators or kernels of PyTorch. Either "
                                       "another tool wrote it, or nothing ran while the profiler was active."
                                     : "It is cut off or damaged before its first operator. Record or copy it again.");
    }
    return trace;
}

} // namespace layerscope
