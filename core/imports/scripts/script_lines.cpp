#include "core/imports/scripts/script_lines.h"

#include "core/base/terminal_text.h"
#include "core/imports/scripts/secrets.h"
#include "core/protocol/script_fields.h"

#include <QByteArray>

#include <simdjson.h>

namespace layerscope {
namespace collected {

void describe(auto& fields, Launch& launch) {
    fields("command", launch.command);
    fields("folder", launch.folder);
    fields("host", launch.host);
    fields("pid", launch.pid);
    fields("date", launch.date);
}

void describe(auto& fields, Exit& exit) {
    fields("status", exit.status);
    fields("signal", exit.signal);
}

void describe(auto& fields, About& about) {
    fields("host", about.host);
    fields("pid", about.pid);
    fields("torch", about.torchVersion);
    fields("threads", about.threads);
    fields("rank", about.rank);
    fields("devices", about.devices);
    fields("device_clock", about.deviceClock);
    fields("optimizers", about.optimizers);
    fields("watches_values", about.watchesValues);
}

/// These two are only ever in the short form that readIteration() and readLate() take.
void describe(auto& /*fields*/, Iteration& /*iteration*/) {
    throw Error("an iteration is in another form");
}

void describe(auto& /*fields*/, Late& /*late*/) {
    throw Error("an iteration is in another form");
}

/// Without its packed parts.
void describe(auto& fields, Sample& sample) {
    fields("model", sample.model);
    fields("amp", sample.mixedPrecision);
    fields("batch", sample.batch);
    fields("whole_batch", sample.wholeBatch);
    fields("kernel_times", sample.kernelTimes);
    fields("waits", sample.waits);
    fields("loader_workers", sample.loaderWorkers);
}

void describe(auto& fields, Reached& reached) {
    describeLine(fields, reached.line);
    fields("gpu_bytes", reached.gpuBytes);
    fields("called", reached.hasCalledModel);
    fields("timed_out", reached.timedOut);
}

void describe(auto& fields, Kept& kept) {
    describeLine(fields, kept.line);
    fields("between_epochs", kept.betweenEpochs);
    fields("steps", kept.steps);
    fields("bytes", kept.bytes);
    fields("graph_nodes", kept.graphNodes);
    fields("device", kept.device);
    fields("first_step", kept.firstStep);
    fields("last_step", kept.lastStep);
    fields("earlier_bytes", kept.earlierBytes);
    fields("earlier_steps", kept.earlierSteps);
    describeHolder(fields, kept.holder);
}

void describe(auto& fields, Probe& probe) {
    fields("steps", probe.steps);
    fields("partial", probe.partial);
    fields("kept", probe.kept);
    fields("first_step", probe.firstStep);
}

void describe(auto& fields, Released& released) {
    describeLine(fields, released.line);
    fields("steps", released.steps);
    fields("with_epoch", released.withEpoch);
}

void describe(auto& fields, StackLine& line) {
    describeLine(fields, line.line);
    fields("calls", line.calls);
}

void describe(auto& fields, Stack& stack) {
    fields("lines", stack.lines);
    fields("function", stack.function);
    fields("in_loader", stack.inLoader);
    fields("seconds", stack.seconds);
}

void describe(auto& fields, Stacks& stacks) {
    fields("steps", stacks.steps);
    fields("seconds", stacks.seconds);
    fields("traceback_seconds", stacks.tracebackSeconds);
    fields("stacks", stacks.stacks);
}

void describe(auto& fields, HostMemory& memory) {
    fields("step", memory.step);
    fields("process_bytes", memory.processBytes);
    fields("first_worker", memory.firstWorker);
    fields("workers", memory.workers);
    fields("worker_bytes", memory.workerBytes);
    fields("heap_bytes", memory.heapBytes);
    fields("free_heap_bytes", memory.freeHeapBytes);
}

void describe(auto& fields, Loader& loader) {
    describeLine(fields, loader.line);
    fields("workers", loader.workers);
    fields("persistent", loader.persistent);
    fields("holder", loader.holder);
    fields("items", loader.items);
    fields("used", loader.used);
}

void describe(auto& fields, Habit& habit) {
    fields("kind", habit.kind);
    describeLine(fields, habit.line);
}

void describe(auto& fields, Compile& compile) {
    fields("kind", compile.kind);
    describeLine(fields, compile.line);
    fields("function", compile.function);
    fields("defined", compile.defined);
    fields("reason", compile.reason);
    fields("seconds", compile.seconds);
}

void describe(auto& fields, OutOfMemory& error) {
    fields("samples", error.samples);
    describe(fields, error.failure);
}

void describe(auto& fields, Values& values) {
    fields("iteration", values.iteration);
    fields("bad_input", values.badInput);
    fields("bad_loss", values.badLoss);
    fields("bad_gradients", values.badGradients);
    fields("bad_weights", values.badWeights);
    fields("layer", values.layer);
    fields("before_update", values.beforeUpdate);
    fields("skipped", values.skipped);
    fields("scale", values.scale);
    fields("input_birth", values.inputBirth);
    fields("forward_birth", values.forwardBirth);
    fields("backward_birth", values.backwardBirth);
    fields("optimizer_birth", values.optimizerBirth);
    fields("gradients", values.gradients);
    fields("weights", values.weights);
    fields("layers", values.layers);
    fields("without_gradient", values.withoutGradient);
    fields("not_optimized", values.notOptimized);
}

void describe(auto& fields, Note& note) {
    fields("text", note.text);
}

void describe(auto& fields, Fault& fault) {
    fields("text", fault.text);
}

void describe(auto& fields, End& end) {
    fields("error", end.error);
}

} // namespace collected

namespace {

/// The numbers of an iteration, in order. There can be millions of iterations, so they have no keys.
class IterationFields {
public:
    explicit IterationFields(simdjson::dom::array fields) : m_next(fields.begin()), m_end(fields.end()) {}

    bool atEnd() const { return m_next == m_end; }

    /// Unset for -1. The limit keeps the sums of a long run from overflowing.
    std::optional<std::int64_t> optionalCount(std::int64_t most = std::int64_t{1} << 50) {
        const std::int64_t value = next().get_int64();
        if (value < -1 || value > most)
            throw Error("a number is impossible");
        return value < 0 ? std::nullopt : std::optional(value);
    }

    std::int64_t count() { return optionalCount(std::int64_t{1} << 36).value_or(0); }

    TimeSplit seconds() {
        TimeSplit split;
        for (const StepPart& part : stepParts)
            split.*part.seconds = static_cast<double>(optionalCount().value_or(0)) / 1e6;
        return split;
    }

    std::optional<double> loss() {
        const simdjson::dom::element value = next();
        if (value.is_null())
            return std::nullopt;
        return value.is_string() ? std::strtod(value.get_c_str(), nullptr) : value.get_double().value(); // "nan"
    }

private:
    simdjson::dom::element next() {
        if (atEnd())
            throw Error("an iteration is too short");
        return *m_next++;
    }

    simdjson::dom::array::iterator m_next;
    simdjson::dom::array::iterator m_end;
};

collected::Iteration readIteration(IterationFields& fields) {
    constexpr std::int64_t mostOptimizers = 64;
    collected::Iteration iteration{.number = fields.count()};
    const std::int64_t flags = fields.count();
    iteration.sampled = (flags & 1) != 0;
    iteration.awaitsDevice = (flags & 2) != 0;
    iteration.endsEpoch = (flags & 4) != 0;
    iteration.startsStep = (flags & 8) != 0;
    iteration.infers = (flags & 16) != 0;
    iteration.keepsGraph = (flags & 32) != 0;
    iteration.isFirstPass = (flags & 64) != 0;
    for (std::int64_t* count : {&iteration.pass, &iteration.fetches, &iteration.batches, &iteration.samples,
                                &iteration.elements, &iteration.backwards})
        *count = fields.count();
    iteration.optimizer = fields.optionalCount(mostOptimizers);
    iteration.seconds = fields.seconds();
    iteration.loss = fields.loss();
    while (!fields.atEnd())
        iteration.memory.push_back({fields.optionalCount(), fields.optionalCount(), fields.optionalCount()});
    return iteration;
}

ScriptLine decodeIteration(std::string_view line, bool late) {
    thread_local simdjson::dom::parser parser;
    IterationFields fields(parser.parse(line.data(), line.size())[late ? "late" : "lap"].get_array());
    const std::int64_t process = fields.count();
    if (late)
        return {process, collected::Late{fields.count(), fields.seconds(), fields.loss()}};
    return {process, readIteration(fields)};
}

std::shared_ptr<const PackedPart> packedPartIn(const nlohmann::json& sample, const char* key) {
    const auto part = sample.find(key);
    if (part == sample.end())
        return nullptr;
    const auto base64 = QByteArray::fromStdString(part->at("zlib").get_ref<const std::string&>());
    return std::make_shared<const PackedPart>(
        PackedPart{part->at("bytes"), QByteArray::fromBase64(base64).toStdString()});
}

/// Text that may quote an exception; null for an event that has none.
std::string* messageIn(collected::Event& event) {
    if (auto* note = std::get_if<collected::Note>(&event))
        return &note->text;
    if (auto* fault = std::get_if<collected::Fault>(&event))
        return &fault->text;
    auto* end = std::get_if<collected::End>(&event);
    return end ? &end->error : nullptr;
}

} // namespace

std::optional<ScriptLine> decodeScriptLine(std::string_view line) {
    try {
        if (const bool late = line.starts_with(R"({"late":)"); late || line.starts_with(R"({"lap":)"))
            return decodeIteration(line, late);
        const nlohmann::json body = parseJson(line);
        ScriptLine decoded{body.value("process", std::int64_t())};
        if (!readVariant(body, decoded.event))
            return std::nullopt;
        if (auto* sample = std::get_if<collected::Sample>(&decoded.event)) {
            sample->operatorLog = packedPartIn(body["sample"], "trace");
            sample->timings = packedPartIn(body["sample"], "timings");
            sample->scriptSteps = packedPartIn(body["sample"], "script");
        }
        if (auto* launch = std::get_if<collected::Launch>(&decoded.event))
            launch->command = maskedCommand(launch->command);
        if (std::string* text = messageIn(decoded.event))
            *text = withoutEscapes(*text);
        return decoded;
    } catch (const nlohmann::json::exception& error) {
        throw Error(error.what());
    } catch (const simdjson::simdjson_error& error) {
        throw Error(error.what());
    }
}

std::string encodeScriptLine(collected::Launch launch) {
    launch.command = maskedCommand(launch.command);
    return std::string(recordingMark) + std::to_string(collected::formatVersion) +
           ",\"launch\":" + jsonText(toJson(launch)) + "}\n";
}

std::string encodeScriptLine(const collected::Exit& exit, std::int64_t launcher) {
    return jsonText({{"exit", toJson(exit)}, {"process", launcher}}) + '\n';
}

} // namespace layerscope
