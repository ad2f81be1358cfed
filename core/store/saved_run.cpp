#include "core/store/saved_run.h"

#include "core/base/text.h"
#include "core/formats/io/byte_source.h"
#include "core/formats/io/growing_file.h"
#include "core/imports/scripts/secrets.h"
#include "core/store/migration.h"
#include "core/store/packed_sources.h"
#include "core/store/run_fields.h"

#include <QByteArray>

#include <fmt/format.h>
#include <zlib.h>

namespace layerscope {
namespace {

using nlohmann::json;

constexpr std::string_view formatMark = "layerscope-run";
constexpr std::size_t headerBytes = 200;

std::uint64_t checksum(const std::string& text) {
    return crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size());
}

void require(bool holds, const char* otherwise) {
    if (!holds)
        throw Error(otherwise);
}

void checkRows(const Run& run) {
    require(run.layers.empty() == (!run.model && !run.trace), "it has no layers");
    for (std::size_t place = 0; place < run.layers.size(); ++place) {
        const RowIndex index(place);
        const Row& row = run.layers[index];
        require(row.layer == index && row.parent < index && !row.parent == (index == topRow),
                "its layers form no tree");
        require(row.parent ? row.depth == run.layers[row.parent].depth + 1 &&
                                 parentPath(row.path) == run.layers[row.parent].path
                           : row.depth == 0 && row.path.empty(),
                "a layer is in the wrong place");
    }
    for (const Row& row : run.flatLayers)
        require(run.layers.has(row.layer) && !row.parent, "a row names no layer");
    for (const RowTree* table : {&run.operators, &run.kernels}) {
        for (std::size_t place = 0; place < table->size(); ++place) {
            const Row& row = (*table)[place];
            require(!run.layers.empty() && (!row.layer || run.layers.has(row.layer)) && row.parent < RowIndex(place) &&
                        row.depth == (row.parent ? 1 : 0),
                    "an operator names no layer");
        }
    }
    for (const auto& moment : run.step)
        require(!moment.layer || run.layers.has(moment.layer), "its step names no layer");
}

/// What the rest of the program takes for granted of a Run.
void checkRun(const Run& run) {
    checkRows(run);
    require(run.script.has_value() == (run.origin == Origin::Recorded), "its origin does not fit its figures");
    if (const auto& script = run.script) {
        require(run.history &&
                    (script->shown() ? run.execution && (run.training() || script->inference)
                                     : !run.model && script->steps.empty()) &&
                    script->slowestRank.value_or(0) < std::max<std::size_t>(1, script->ranks.size()) &&
                    script->shownRun >= 1 && script->shownRun <= script->runs && script->runs <= 100'000,
                "its script is incomplete");
        for (const NormRow& row : script->norms.rows)
            require(row.gradients.size() == script->norms.layers.size() && row.weights.size() == row.gradients.size() &&
                        !row.weights.empty(),
                    "its norms do not fit its layers");
    }
    const bool isImported = run.origin == Origin::Log || run.trace || run.snapshot || (run.script && !run.model);
    require(run.trace.has_value() == (run.origin == Origin::Trace) &&
                run.snapshot.has_value() == (run.origin == Origin::Snapshot) &&
                (run.history || run.origin != Origin::Log) &&
                (isImported ? !run.execution && !run.model
                            : run.model && run.origin.has_value() == run.execution.has_value()),
            "its origin does not fit its figures");
    require(run.values ? run.execution && run.values->agreement.value_or(Agreement{.all = 1}).all > 0
                       : run.kind() != RunKind::Values,
            "its check of values is incomplete");
    require(run.tuning.has_value() == (run.kind() == RunKind::Tuning), "its tuning is incomplete");
    for (const auto& point : run.sweep)
        require(point.batch > 0 && point.latency.milliseconds > 0, "its sweep has an impossible point");
    require(run.forecast.has_value() == (run.origin == Origin::Forecast) &&
                (!run.forecast || (run.settings.as<ForecastTask>() && run.execution &&
                                   run.forecast->serving.has_value() == run.settings.serving().has_value())),
            "its forecast is incomplete");
    if (!run.history)
        return;
    const MemoryHistory& history = *run.history;
    for (const auto& series : history.series)
        require(!series.points.empty() && !series.name.empty(), "a series is empty");
    require(history.growth ? history.growth->series < history.series.size() : history.trend != Trend::Growing,
            "its growth names no series");
}

std::shared_ptr<const Model> modelFrom(const json& body) {
    auto model = std::make_shared<Model>();
    fromJson(body, *model);
    std::vector<Layer> layers;
    fromJson(body.at("layers"), layers);
    model->tree = LayerTree(std::move(layers));
    model->fromSavedRun = true;
    return model;
}

json partJson(const PackedPart& part) {
    return {{"bytes", part.bytes}, {"zlib", QByteArray::fromStdString(part.zlib).toBase64().toStdString()}};
}

std::shared_ptr<const PackedPart> partFrom(const json& part) {
    const auto base64 = QByteArray::fromStdString(part.at("zlib").get_ref<const std::string&>());
    return std::make_shared<const PackedPart>(
        PackedPart{part.at("bytes"), QByteArray::fromBase64(base64).toStdString()});
}

Run runFrom(const json& body) {
    Run run;
    fromJson(body, run);
    if (body.contains("model"))
        run.model = modelFrom(body["model"]);
    // These two stay compressed until something needs them.
    for (const json& part : body.value("recording", json::array()))
        run.recording.push_back(partFrom(part));
    if (const auto lines = body.find("script_lines"); lines != body.end()) {
        for (const json& part : *lines)
            run.scriptLines.push_back(partFrom(part));
    }
    if (run.script)
        run.script->command = maskedCommand(run.script->command);
    if (body.contains("timeline"))
        run.packedTimeline = partFrom(body["timeline"]);
    if (run.snapshot && body.contains("snapshot_contents"))
        run.snapshot->contents = std::make_shared<const Snapshot>(unpackSnapshot(*partFrom(body["snapshot_contents"])));
    checkRun(run);
    return run;
}

/// Read from the text, so that a later version is told apart from damage even if it is no longer JSON.
std::int64_t versionIn(std::string_view header) {
    constexpr std::string_view key = R"("version")";
    const auto start = header.find_first_not_of(": \t\r\n", std::min(header.find(key), header.size()) + key.size());
    if (start == std::string_view::npos)
        return 0;
    return parseInteger(header.substr(start, header.find_first_not_of("0123456789", start) - start)).value_or(0);
}

std::string damaged(std::string_view cause) {
    return fmt::format("It is a saved run, but damaged: {}. Save or copy it again.", cause);
}

void refuseIfTooNew(std::int64_t version) {
    if (version > savedRunVersion) {
        throw Error(fmt::format("It was saved by a newer Layerscope, in version {} of the run format; this one reads "
                                "up to version {}. Update Layerscope to open it.",
                                version, savedRunVersion));
    }
}

} // namespace

std::string savedRunText(const Run& run) {
    json body = toJson(run);
    if (run.model) {
        body["model"] = toJson(*run.model);
        body["model"]["layers"] = toJson(run.model->tree.layers());
    }
    for (const auto& part : run.recording)
        body["recording"].push_back(partJson(*part));
    for (const auto& part : run.scriptLines)
        body["script_lines"].push_back(partJson(*part));
    if (const auto part = run.timeline ? packTimeline(*run.timeline) : run.packedTimeline)
        body["timeline"] = partJson(*part);
    if (const auto part = run.snapshot && run.snapshot->contents ? packSnapshot(*run.snapshot->contents) : nullptr)
        body["snapshot_contents"] = partJson(*part);
    const std::string text = jsonText(body);
    return fmt::format("{{\"format\":\"{}\",\"version\":{},\"crc32\":{},\n\"run\":{}}}\n", formatMark, savedRunVersion,
                       checksum(text), text);
}

Run parseSavedRun(std::string_view text) {
    if (text.empty())
        throw Error("It is empty. Save or copy it again.");
    if (!contains(text, formatMark))
        throw Error("It is not a saved run.", Remedy::SaveRun);
    refuseIfTooNew(versionIn(text.substr(0, headerBytes)));
    json file;
    try {
        file = parseJson(text);
    } catch (const json::exception&) {
        throw Error(damaged(trimmed(text).ends_with("}}") ? "it is no longer JSON" : "it is cut off"));
    }
    const json version = file.is_object() ? file.value("version", json()) : json();
    if (!version.is_number_integer() || version < 1)
        throw Error(damaged("it has no version"));
    refuseIfTooNew(version);
    try {
        require(!file.contains("crc32") || file["crc32"] == checksum(jsonText(file.at("run"))),
                "its checksum does not match");
        migrateRun(file.at("run"), version);
        return runFrom(file.at("run"));
    } catch (const json::exception&) {
        throw Error(damaged("a value is missing or of the wrong type"));
    } catch (const Error& error) {
        throw Error(damaged(error.what()));
    }
}

bool isSavedRun(const std::string& path) {
    const std::string header = firstBytesOf(path, headerBytes);
    return path.ends_with(".lsrun") || (header.starts_with('{') && contains(header, fmt::format("\"{}\"", formatMark)));
}

Run readSavedRun(const std::string& path) {
    try {
        const auto file = openFile(path);
        if (file->size() > std::int64_t{1} << 29)
            throw Error("It is over 512 MiB, far more than any saved run.");
        return parseSavedRun(file->readUpTo(0, file->size()));
    } catch (const Error& error) {
        throw error.withPrefix("Cannot open " + fileName(path) + ": ");
    }
}

} // namespace layerscope
