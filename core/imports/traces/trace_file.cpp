#include "core/imports/traces/trace_file.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/imports/traces/gzip_file.h"
#include "core/model/layers/model.h"

#include <algorithm>
#include <array>
#include <filesystem>

namespace layerscope {
namespace {

/// Without a byte order mark or leading space; "" unless it starts as JSON does.
std::string jsonStartOf(const std::string& path) {
    std::string start;
    try {
        if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored))
            GzipFile(path).appendTo(start, 1 << 16);
    } catch (const Error&) {
        return {};
    }
    const std::string_view text = trimmed(std::string_view(start).substr(start.starts_with("\xEF\xBB\xBF") ? 3 : 0));
    return std::string(text.starts_with('{') || text.starts_with('[') ? text : "");
}

struct OtherJson {
    std::string_view key;
    std::string_view what;
};

constexpr auto otherJson = std::to_array<OtherJson>({
    {R"("op_schema")", "It is an execution trace, which has operators but no times. Open the file that "
                       "torch.profiler's export_chrome_trace writes."},
    {R"("cell_type")", "It is a Jupyter notebook. Open a model, a trace or a log that it has written."},
    {R"("model_type")",
     "It looks like a Hugging Face config.json. To open as a model it must be whole, valid JSON, with "
     "a model_type at its top, in a file that ends in .json."},
    {R"("architectures")", "It is a Hugging Face config.json without a model_type, which says what to build."},
    {R"("peft_type")", "It is the configuration of a PEFT adapter, which has no weights. Open its folder."},
    {R"("added_tokens")", "It is a tokenizer, not a model. Open its folder."},
    {R"("tokenizer_class")", "It is a tokenizer's settings, not a model. Open its folder."},
    {R"("image_processor_type")", "It is a preprocessor's settings, not a model. Open its folder."},
    {R"("feature_extractor_type")", "It is a preprocessor's settings, not a model. Open its folder."},
    {R"("_diffusers_version")", "It holds settings of a diffusers scheduler, or of a model that it does not name. Open "
                                "the folder of its pipeline."},
    {R"("transformers_version")",
     "It holds settings of a Hugging Face model, but no model_type, which says what to build. Open its folder."},
    {R"("device_traces")",
     "It is a memory snapshot that was written as JSON. Open the pickle that _dump_snapshot writes."},
    {R"("log_history")", ""}, // the reader of logs says more about it
});

} // namespace

bool isTraceFile(const std::string& path) {
    const std::string start = jsonStartOf(path);
    if (start.starts_with('['))
        return contains(start, R"("ph")") && contains(start, R"("pid")");
    // On a large cluster, the list of ranks may come before the events.
    return contains(start, R"("traceEvents")") ||
           (contains(start, R"("schemaVersion")") && contains(start, R"("distributedInfo")"));
}

std::vector<std::string> tracesIn(const std::string& folder) {
    std::vector<std::string> paths;
    std::error_code code;
    for (std::filesystem::directory_iterator entry(folder, code), end; !code && entry != end; entry.increment(code)) {
        const std::string path = entry->path();
        if ((path.ends_with(".json") || path.ends_with(".gz")) && isTraceFile(path))
            paths.push_back(path);
    }
    std::sort(paths.begin(), paths.end(), isNaturallyBefore);
    return paths;
}

std::optional<std::string> describeOtherJson(const std::string& path) {
    const std::string start = jsonStartOf(path);
    for (const auto& [key, what] : otherJson) {
        if (contains(start, key))
            return what.empty() ? std::nullopt : std::optional(std::string(what));
    }
    if (start.starts_with("[["))
        return "It is JSON of nested lists, as export_memory_timeline writes. For memory over time, open a trace that "
               "was recorded with profile_memory=True, or a memory snapshot.";
    if (const std::string name = lowercase(fileName(path)); contains(name, "config") && name.ends_with(".json"))
        return "It is a configuration with no model_type, so it does not say what to build. Open the model's weights.";
    if (isOneOf(lastName(lowercase(path)), "yaml yml toml cfg ini"))
        return "It is a file of settings, which names neither weights nor a model that Layerscope can build. Open the "
               "checkpoint or the log of its run.";
    const bool hasRows = contains(start, R"("step")") || contains(start, R"("epoch")") || contains(start, R"("iter")");
    if (start.starts_with('{') && (path.ends_with(".json") || path.ends_with(".json.gz")) && !hasRows &&
        !contains(lowercase(start), "mem"))
        return "It is JSON, but no trace of torch.profiler: it has no traceEvents. Nor is it a model's config.json, or "
               "a log with a memory series.";
    return std::nullopt;
}

} // namespace layerscope
