#include "core/imports/logs/values/memory_column.h"

#include "core/base/text.h"
#include "core/imports/logs/values/quantity.h"

#include <algorithm>
#include <array>

namespace layerscope {
namespace {

struct KnownColumn {
    std::string_view ending;
    std::string_view tool;
    std::string_view unit;
    Measures measures;
    Reset reset;
    int rank = 0;
    bool isFree = false;
};

/// The first row whose ending fits is taken. Lightning writes every statistic at the start of a batch too.
constexpr auto knownColumns = std::to_array<KnownColumn>({
    {"on_train_batch_end/allocated_bytes.all.peak", "Lightning", "bytes", Measures::PeakAllocated, Reset::Never},
    {"on_train_batch_end/reserved_bytes.all.peak", "Lightning", "bytes", Measures::PeakReserved, Reset::Never},
    {"on_train_batch_end/allocated_bytes.all.current", "Lightning", "bytes", Measures::CurrentAllocated,
     Reset::NotAPeak},
    {"allocated_bytes.all.peak", "Lightning", "bytes", Measures::PeakAllocated, Reset::Never, 1},
    {"reserved_bytes.all.peak", "Lightning", "bytes", Measures::PeakReserved, Reset::Never, 1},
    {"memory.used [mib]", "nvidia-smi", "MiB", Measures::WholeDevice, Reset::NotAPeak},
    {"memory.used", "nvidia-smi", "MiB", Measures::WholeDevice, Reset::NotAPeak},
    {"memory.free [mib]", "nvidia-smi", "MiB", Measures::WholeDevice, Reset::NotAPeak, 1, true},
    {"memory.free", "nvidia-smi", "MiB", Measures::WholeDevice, Reset::NotAPeak, 1, true},
    {"cuda_gb_allocated", "metaseq", "GiB", Measures::PeakAllocated, Reset::EachStep},
    {"cuda_gb_reserved", "metaseq", "GiB", Measures::PeakReserved, Reset::EachStep},
    {"gb_free", "fairseq", "GiB", Measures::PeakAllocated, Reset::EachStep, 1, true},
    {"mem-max-allocated-gigabytes", "Megatron Bridge", "GB", Measures::PeakAllocated, Reset::Never},
    {"mem-allocated-gigabytes", "Megatron Bridge", "GB", Measures::CurrentAllocated, Reset::NotAPeak},
    {"peak_memory_alloc", "torchtune", "GiB", Measures::PeakAllocated, Reset::EachLine},
    {"peak_memory_reserved", "torchtune", "GiB", Measures::PeakReserved, Reset::EachLine},
    {"memoryallocatedbytes", "W&B", "bytes", Measures::WholeDevice, Reset::NotAPeak},
});

/// "gpuMem/peak (MiB)" gives "gpu", "mem", "peak" and "mib".
std::vector<std::string> wordsIn(std::string_view name) {
    const auto isUpper = [](char c) { return c >= 'A' && c <= 'Z'; };
    const auto isLower = [](char c) { return c >= 'a' && c <= 'z'; };
    std::vector<std::string> words(1);
    for (std::size_t i = 0; i < name.size(); ++i) {
        const char c = name[i];
        const bool startsWord = i > 0 && isUpper(c) && isLower(name[i - 1]) && !bytesPerUnit(words.back() + c);
        if ((!isLetter(c) || startsWord) && !words.back().empty())
            words.emplace_back();
        if (isLetter(c))
            words.back() += lowercase({&c, 1});
    }
    std::erase(words, "");
    return words;
}

class Name {
public:
    explicit Name(std::string_view name) : m_words(wordsIn(name)), m_joined(join(m_words, "_")) {}

    bool is(std::string_view options) const { return isOneOf(m_joined, options); }
    bool has(std::string_view options) const {
        return std::any_of(m_words.begin(), m_words.end(), [&](const auto& word) { return isOneOf(word, options); });
    }
    bool hasPart(std::string_view part) const { return contains(m_joined, part); }
    std::string unit() const {
        const auto found = std::find_if(m_words.rbegin(), m_words.rend(), [](const auto& word) {
            return word != "b" && bytesPerUnit(word); // a lone letter is as likely a label, as in "run_b"
        });
        return found == m_words.rend() ? "" : *found;
    }

private:
    std::vector<std::string> m_words;
    std::string m_joined;
};

Measures measuresOf(const Name& name) {
    const bool peak = name.has("peak max maximum");
    if (name.has("rss resident"))
        return peak ? Measures::PeakProcess : Measures::CurrentProcess;
    if (name.has("reserved cached"))
        return peak ? Measures::PeakReserved : Measures::CurrentReserved;
    if (name.hasPart("alloc") || name.has("held"))
        return peak ? Measures::PeakAllocated : Measures::CurrentAllocated;
    return peak ? Measures::Peak : Measures::Unknown;
}

ColumnMeaning positionMeaning(const Name& name) {
    struct Position {
        ColumnRole role;
        std::string_view names;
        int rank = 0;
        double scale = 1;
    };
    constexpr auto positions = std::to_array<Position>({
        {ColumnRole::Epoch, "epoch train_epoch trainer_epoch current_epoch epoch_idx epoch_index epoch_number epoch_no "
                            "epoch_num epoch_nr epoch_id"},
        {ColumnRole::Epoch, "epochs ep", 1},
        {ColumnRole::Step, "global_step trainer_global_step train_global_step global_step_max_steps"},
        {ColumnRole::Step, "step train_step step_idx step_number step_num", 1},
        {ColumnRole::Step, "steps iter iteration iterations it num_updates", 2},
        {ColumnRole::Time, "runtime relative_time_process relative_time_wall elapsed elapsed_s elapsed_seconds"},
        {ColumnRole::Time, "timestamp time_stamp wall_time datetime date_time", 1},
        {ColumnRole::Time, "time time_s time_sec time_seconds elapsed_sec elapsed_time t", 2},
        {ColumnRole::Time, "time_ms elapsed_ms timestamp_ms", 2, 0.001},
        {ColumnRole::Time, "minutes minute time_min time_minutes elapsed_min elapsed_minutes", 2, 60},
        {ColumnRole::Time, "hours time_h time_hours elapsed_h elapsed_hours", 2, 3600},
        {ColumnRole::Time, "date", 3},
        {ColumnRole::Mode, "mode"},
        {ColumnRole::Gpu, "index gpu gpu_index gpu_id"},
        {ColumnRole::Gpu, "uuid gpu_uuid pci_bus_id gpu_bus_id", 1},
        {ColumnRole::DeviceName, "device gpu_name"},
        {ColumnRole::Seconds, "seconds duration_s epoch_seconds"},
        {ColumnRole::Speed, "batches_per_second"},
        {ColumnRole::Loss, "mean_loss"},
    });
    for (const auto& position : positions) {
        if (name.is(position.names))
            return {.role = position.role, .rank = position.rank, .scale = position.scale};
    }
    return {};
}

} // namespace

bool isPercentOfWandB(std::string_view name) {
    return contains(name, "gpu.") && contains(name, "system") &&
           (name.ends_with(".memoryAllocated") || name.ends_with(".memory"));
}

ColumnMeaning memoryMeaning(std::string_view name) {
    const std::string lower = lowercase(trimmed(name));
    const Name words(name);
    const bool isOfHost = words.has("cpu ram host rss resident sys system") && !words.has("gpu cuda vram");
    const bool isFree = words.has("free available") && !isOfHost && !words.has("disk swap shm");
    for (const auto& known : knownColumns) {
        if (lower.ends_with(known.ending) && (isFree || !known.isFree))
            return {ColumnRole::Memory, std::string(known.unit), known.measures, known.reset, known.tool, known.rank, 1,
                    known.isFree};
    }
    if (lower.starts_with("column ") && lower.ends_with(" [mib]"))
        return {ColumnRole::Memory, "MiB", Measures::WholeDevice, Reset::NotAPeak, headerlessTool};
    // Any name ranks below every known column. Free memory is used only if no GPU memory in use is given, and host
    // memory only if there is no other.
    if (isFree)
        return {.role = ColumnRole::Memory, .unit = words.unit(), .reset = Reset::NotAPeak, .rank = 3, .isFree = true};
    const Measures measures = measuresOf(words);
    const bool current = measures != Measures::Unknown && !isPeak(measures);
    return {.role = ColumnRole::Memory,
            .unit = words.unit(),
            .measures = measures,
            .reset = current ? Reset::NotAPeak : Reset::Unknown,
            .rank = isOfHost ? 4 : 2,
            .isOfHost = isOfHost};
}

ColumnMeaning openMmLabMemory(bool isMmcv) {
    return {ColumnRole::Memory, "MiB", Measures::PeakAllocated, isMmcv ? Reset::Never : Reset::EachLine,
            isMmcv ? "MMCV" : "MMEngine"};
}

ColumnMeaning swiftMemory() {
    return {ColumnRole::Memory, "GiB", Measures::PeakReserved, Reset::Never, "ms-swift"};
}

std::string_view usualName(std::string_view name) {
    // fairseq's JSON has the split before each key of an epoch's last row.
    constexpr std::string_view split = "train_";
    const std::string_view rest = name.starts_with(split) ? name.substr(split.size()) : "";
    return isOneOf(rest, "num_updates gb_free cuda_gb_allocated cuda_gb_reserved cuda_gb_free") ? rest : name;
}

ColumnMeaning columnMeaning(std::string_view name, bool valuesHaveUnit) {
    ColumnMeaning memory = memoryMeaning(name);
    if (!memory.tool.empty())
        return memory;
    const Name words(name);
    const bool aboutMemory = (words.hasPart("mem") && !words.hasPart("member")) || words.has("vram rss") ||
                             ((valuesHaveUnit || !memory.unit.empty()) &&
                              words.has("allocated alloc reserved cached held capacity gpu cuda peak"));
    if (!aboutMemory || name.ends_with("__MIN") || name.ends_with("__MAX"))
        return aboutMemory ? ColumnMeaning() : positionMeaning(words);
    if (words.has("capacity") || (words.has("total") && memory.measures == Measures::Unknown))
        return {.role = ColumnRole::Capacity,
                .unit = words.is("memory_total") ? "MiB" : memory.unit,
                .isOfHost = memory.isOfHost};
    const bool isNoAmount = contains(name, "%") || isPercentOfWandB(name) || words.hasPart("util") ||
                            (words.has("free available") && !memory.isFree) ||
                            words.has("percent percentage pct fraction ratio clock clocks temp "
                                      "temperature bandwidth delta retries ooms num count pin limit init len tried");
    return isNoAmount ? ColumnMeaning() : memory;
}

} // namespace layerscope
