#include "core/store/saved_run.h"

#include "core/base/text.h"
#include "core/store/run_fields.h"

#include <fmt/format.h>
#include <zlib.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace layerscope {
namespace {

using nlohmann::json;

constexpr std::string_view formatName = "layerscope-run";
constexpr std::size_t headerBytes = 200;

std::uint64_t checksum(const std::string& text) {
    return crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size());
}

void require(bool holds, const char* otherwise) {
    if (!holds)
        throw Error(otherwise);
}

void checkRows(const Run& run) {
    const auto layerCount = std::ssize(run.layers);
    require(layerCount > 0, "it has no layers");
    for (int i = 0; i < layerCount; ++i) {
        const Row& row = run.layers[i];
        require(row.layer == i && row.parent < i && (row.parent < 0) == (i == 0), "its layers form no tree");
        require(i == 0 ? row.depth == 0 && row.path.empty()
                       : row.depth == run.layers[row.parent].depth + 1 &&
                             parentPath(row.path) == run.layers[row.parent].path,
                "a layer is in the wrong place");
    }
    for (const Row& row : run.flatLayers)
        require(row.layer >= 0 && row.layer < layerCount && row.parent == -1, "a row names no layer");
    for (int i = 0; i < std::ssize(run.operators); ++i) {
        const Row& row = run.operators[i];
        require(row.layer < layerCount && row.parent >= -1 && row.parent < i && row.depth == (row.parent < 0 ? 0 : 1),
                "an operator names no layer");
    }
    for (const auto& moment : run.step)
        require(moment.layer < layerCount, "its step names no layer");
}

/// What the rest of the program takes for granted of a Run.
void checkRun(const Run& run) {
    checkRows(run);
    require(run.isLog() ? run.history && !run.execution : run.origin.has_value() == run.execution.has_value(),
            "its origin does not fit its figures");
    for (const auto& point : run.sweep)
        require(point.batch > 0 && point.latency.milliseconds > 0, "its sweep has an impossible point");
    require(run.forecast.has_value() == (run.origin == Origin::Forecast) &&
                (!run.forecast || (run.history && run.settings.forecast)),
            "its forecast is incomplete");
    if (!run.history)
        return;
    const MemoryHistory& history = *run.history;
    for (const auto& series : history.series)
        require(!series.points.empty() && !series.name.empty(), "a series is empty");
    require(history.growth ? history.growth->series < history.series.size() : history.trend != Trend::Growing,
            "its growth names no series");
}

Run runFrom(const json& body) {
    auto model = std::make_shared<Model>();
    fromJson(body.at("model"), *model);
    std::vector<Layer> layers;
    fromJson(body.at("model").at("layers"), layers);
    model->tree = LayerTree(std::move(layers));
    model->fromSavedRun = true;
    Run run{.model = std::move(model)};
    fromJson(body, run);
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
    body["model"] = toJson(*run.model);
    body["model"]["layers"] = toJson(run.model->tree.layers());
    const std::string text = jsonText(body);
    return fmt::format("{{\"format\":\"{}\",\"version\":{},\"crc32\":{},\n\"run\":{}}}\n", formatName, savedRunVersion,
                       checksum(text), text);
}

Run parseSavedRun(std::string_view text) {
    if (text.empty())
        throw Error("It is empty. Save or copy it again.");
    if (!contains(text, formatName))
        throw Error("It is not a saved run. Write one with File > Save Run, or with --save.");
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
        return runFrom(file.at("run"));
    } catch (const json::exception&) {
        throw Error(damaged("a value is missing or of the wrong type"));
    } catch (const Error& error) {
        throw Error(damaged(error.what()));
    }
}

bool isSavedRun(const std::string& path) {
    std::error_code ignored;
    std::string header(headerBytes, '\0');
    if (std::filesystem::is_regular_file(path, ignored))
        std::ifstream(path, std::ios::binary).read(header.data(), headerBytes);
    return path.ends_with(".lsrun") || (header[0] == '{' && contains(header, fmt::format("\"{}\"", formatName)));
}

Run readSavedRun(const std::string& path) {
    try {
        std::error_code code;
        const auto bytes = std::filesystem::file_size(path, code);
        if (code)
            throw Error(code.message() + ".");
        if (bytes > std::uintmax_t{1} << 29)
            throw Error("It is over 512 MiB, far more than any saved run.");
        const std::ifstream file(path, std::ios::binary);
        if (!file)
            throw Error(std::string(std::strerror(errno)) + ".");
        return parseSavedRun((std::ostringstream() << file.rdbuf()).str());
    } catch (const Error& error) {
        throw Error("Cannot open " + fileName(path) + ": " + error.what());
    }
}

} // namespace layerscope
