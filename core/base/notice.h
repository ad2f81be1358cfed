// Something that the user is told: a code for logic, a text to read, and what could be done about it.
#pragma once

#include "core/base/names.h"

#include <functional>

namespace layerscope {

/// What a notice is about. Logic looks at this, never at the text.
enum class NoticeCode {
    Other,
    // Of a file
    NoModel,
    NoGraph,
    OtherModels,
    PartOfModel,
    UnsafeImports,
    SourceChanged,
    Pruned,
    // Of building a checkpoint
    HowBuilt,
    KeysDiffer,
    NeedsTrust,
    TooLarge,
    CacheUnwritable,
    // Of a run
    GuessedInput,
    RanForReal,
    SlowPrecision,
    PlugInDevice,
    Uncounted,
    HostReads,
    NoisyTimes,
    SweepIncomplete,
    HowTimed,
    MadeUpWeights,
    SharedCard,
    HowForecast,
    LaunchBound,
    NotRecomputed,
    NeedsBase,
    // Of engines and hosts
    /// The worker cannot run this model, and Python may.
    NeedsPython,
    /// Likewise, and so may the worker with the library of torchvision's operators.
    NeedsTorchvision,
    NoSuchDevice,
    NoPython,
    LinkFailed,
    LoginRefused,
    // Of training and logs
    EvalMode,
    LaterPeak,
    LossNotFinite,
    Growth,
    EndedEarly,
    LogReading,
    LogRestarted,
    // Of traces and snapshots
    CutOff,
    NotRecorded,
    Unattributed,
    OtherRanks,
    Matched,
    NotMatched,
    OutOfMemory,
    Excerpt,
    // Of recorded scripts
    NothingTrained,
    RecordingOff,
    Leak,
    NoLeak,
    Starved,
    HostWaits,
    SlowestRank,
    HowRecorded,
    HowSampled,
    KeepsGraph,
    // Of forecasts of scripts
    HowFar,
    MadeUpValues,
    NotOnGpu,
    // Of a script's gradients
    Exploding,
    Vanishing,
    NoGradient,
    NotOptimized,
    // Of the causes of a script's memory and time
    ValidationGraphs,
    WorkerMemory,
    EpochStall,
    SlowLine,
    SlowerSteps,
    DebugMode,
    GraphBreaks,
    Recompiles,
};

constexpr auto namesOf(NoticeCode /*code*/) {
    // clang-format off
    return std::to_array<EnumName>({
        {"other"},
        {"no model"}, {"no graph"}, {"other models"}, {"part of model"}, {"unsafe imports"}, {"source changed"},
        {"pruned"},
        {"how built"}, {"keys differ"}, {"needs trust"}, {"too large"}, {"cache unwritable"},
        {"guessed input"}, {"ran for real"}, {"slow precision"}, {"plug-in device"}, {"uncounted"}, {"host reads"},
        {"noisy times"}, {"sweep incomplete"}, {"how timed"}, {"made-up weights"}, {"shared card"},
        {"how forecast"}, {"launch bound"}, {"not recomputed"}, {"needs base"},
        {"needs python"}, {"needs torchvision"}, {"no such device"}, {"no python"}, {"link failed"}, {"login refused"},
        {"eval mode"}, {"later peak"}, {"loss not finite"}, {"growth"}, {"ended early"}, {"log reading"},
        {"log restarted"},
        {"cut off"}, {"not recorded"}, {"unattributed"}, {"other ranks"}, {"matched"}, {"not matched"},
        {"out of memory"}, {"excerpt"},
        {"nothing trained"}, {"recording off"}, {"leak"}, {"no leak"}, {"starved"}, {"host waits"}, {"slowest rank"},
        {"how recorded"}, {"how sampled"}, {"no_grad missing"}, {"how far"}, {"made-up values"}, {"not on gpu"},
        {"exploding gradients"}, {"vanishing gradients"}, {"no gradient"}, {"not optimized"},
        {"validation builds graphs"}, {"worker memory"}, {"epoch stall"}, {"slow line"}, {"slower steps"},
        {"debug mode"}, {"graph breaks"}, {"recompiles"}});
    // clang-format on
}

/// What the user can do next. The window offers it as a button, and the command line names a flag.
enum class Remedy {
    None,
    Run,
    DryRun,
    Trust,
    EnterInput,
    NameCode,
    ChoosePython,
    ChooseArchitecture,
    ChoosePart,
    ChooseColumn,
    ChooseUnit,
    LoadLibrary,
    RaiseTimeout,
    OpenAsLog,
    ListValues,
    SaveRun,
    ShowDiagnostics,
    ChooseRank,
    ShowWholeRun,
    RecordScript,
    AddHost,
    /// Send the host no weights.
    ShapesOnly,
    /// Say where an adapter's base model is.
    ChooseBase,
    ChooseDateOrder,
    FreeSpace,
    /// Record the script again, and look at every operator's result.
    WatchValues,
};

constexpr auto namesOf(Remedy /*remedy*/) {
    return std::to_array<EnumName>({{"none"},
                                    {"run"},
                                    {"dry run"},
                                    {"trust"},
                                    {"enter input"},
                                    {"name code"},
                                    {"choose python"},
                                    {"choose architecture"},
                                    {"choose part"},
                                    {"choose column"},
                                    {"choose unit"},
                                    {"load library"},
                                    {"raise timeout"},
                                    {"open as log"},
                                    {"list values"},
                                    {"save run"},
                                    {"show diagnostics"},
                                    {"choose rank"},
                                    {"show whole run"},
                                    {"record script"},
                                    {"add host"},
                                    {"shapes only"},
                                    {"choose base"},
                                    {"choose date order"},
                                    {"free space"},
                                    {"watch values"}});
}

struct Notice {
    NoticeCode code = NoticeCode::Other;
    /// Whole sentences that name no menu, button or flag.
    std::string text;
    Remedy remedy = Remedy::None;

    bool operator==(const Notice&) const = default;
};

using Notices = std::vector<Notice>;

/// A front end's way to put a notice and its remedy into one text.
using Wording = std::function<std::string(const Notice&)>;

} // namespace layerscope
