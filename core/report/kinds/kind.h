// All that differs between the kinds of run. Each kind overrides its part of it, in a file of its own.
#pragma once

#include "core/report/formats/report.h"
#include "core/report/sections/cards.h"
#include "core/report/tables/columns.h"

#include <array>
#include <functional>
#include <map>
#include <memory>

namespace layerscope {

/// What the rows of a table are. The first four are the values of Grouping.
enum class View { Tree, Layer, Operator, Kernel, Memory, Batch, Value, Epoch, Step };

constexpr auto namesOf(View /*view*/) {
    return std::to_array<EnumName>(
        {{"tree"}, {"layer"}, {"operator"}, {"kernel"}, {"memory"}, {"batch"}, {"value"}, {"epoch"}, {"step"}});
}

struct ReportOptions {
    /// Unset for what suits the kind of run.
    std::optional<View> by;
    /// How deep a tree is shown to people.
    std::optional<int> depth;
    Prices prices;
    /// Words a notice together with its remedy.
    Wording wording = &Notice::text;
    /// Draws the model's graph. It is given from outside, since that takes another program.
    std::function<Drawing(const std::shared_ptr<const Run>&)> drawGraph;
    /// Reads a line of the user's code. It is given from outside too, since that reads a file.
    std::function<std::string(const Run&, const CodeLine&)> sourceLine;
};

/// One view of a run. Its tables read from the run, which must outlive them.
struct Content {
    /// For people.
    Sections sections;
    /// For programs.
    Table table;
    /// Its first section gives the answer in words, so a terminal needs no headlines.
    bool opensWithVerdict = false;
};

/// The sets of columns that a table of layers shows unless the user chooses others.
enum class ColumnSet { Inference, Training, Forecast, Trace, Values };

using Words = std::vector<std::string>;

/// The defaults suit a model that has run. It refers to the run, which must outlive it.
class Kind {
public:
    explicit Kind(const Run& described) : run(described) {}
    virtual ~Kind() = default;

    /// "TorchScript", "training log" and so on.
    virtual std::string_view title() const;
    /// "measured on CPU", "log".
    virtual std::string origin() const;
    /// The parts of conditionsText().
    virtual Words conditions() const;
    /// The same figures for every run of a kind, unknown where it has not got that far.
    virtual Headlines headlines() const;
    /// The start of its name: where it ran, or else what it was read from.
    virtual std::string shortName() const;
    /// Whether Layerscope has run a model for it, so that its settings tell it from other runs.
    bool isRunOfModel() const;
    /// Its main figures, for the run list.
    virtual Words keyFigures() const;
    /// "GPU memory", "CPU memory" and so on: what the bytes of its layers and its step are.
    virtual std::string tensorMemoryName() const;
    /// The same for its peak, which may be that of a whole process.
    virtual std::string memoryName() const { return tensorMemoryName(); }
    /// The samples that its latency is for, in all batches of a step and on all ranks; unset if that is unknown.
    virtual std::optional<std::int64_t> samplesInPass() const;

    virtual ColumnSet usualColumns() const { return ColumnSet::Inference; }
    /// Whether no run of this kind has values for the column.
    virtual bool lacks(const Column& /*column*/) const { return false; }
    /// The title and the meaning of a column of times, which say what they are times of.
    virtual std::string timeTitle(const Column& time) const { return std::string(time.title); }
    virtual std::string timeMeaning(const Column& time) const;
    /// If its times are sums over a part of a timeline, that part in words.
    virtual std::optional<std::string> summedOver() const;

    /// What is shown when no view is asked for.
    virtual Content overview(const ReportOptions& options, Detail detail) const;
    virtual Content layers(Grouping grouping, const ReportOptions& options, Detail detail) const;
    /// Over epochs, steps or time.
    virtual Content memory(const ReportOptions& options, Detail detail) const;
    /// The keys and cells that end each row of a CSV. The first three are the origin, the device and the dtype.
    virtual std::vector<std::pair<std::string, Cell>> source() const;

    /// The JSON of the whole model's figures, which a comparison has too.
    virtual void addFigures(Json& report) const;
    /// The keys that only this kind has.
    virtual void addDetails(Json& /*report*/, const ReportOptions& /*options*/) const {}

    /// Its own values for the aspects in which compared runs can differ, such as "device".
    virtual std::map<std::string_view, std::string> aspects() const { return {}; }
    /// What to know when it is compared with `others`. `label` is what the comparison calls it.
    virtual void addComparisonNotes(Words& /*notes*/, const std::string& /*label*/, const Runs& /*others*/) const {}

protected:
    /// Its title, with the part of the file that it is of.
    std::string modelText() const;
    /// The whole model's value in a column.
    Headline wholeModel(std::string label, std::string_view key) const;
    /// Puts the active parameters of a mixture of experts after the first.
    Headlines withActiveParams(Headlines all) const;
    Headline latencyHeadline() const;

    const Run& run;
};

std::unique_ptr<Kind> kindOf(const Run& run);

std::unique_ptr<Kind> indexKind(const Run& run);
std::unique_ptr<Kind> profileKind(const Run& run);
std::unique_ptr<Kind> trainingKind(const Run& run);
std::unique_ptr<Kind> forecastKind(const Run& run);
std::unique_ptr<Kind> servingKind(const Run& run);
std::unique_ptr<Kind> logKind(const Run& run);
std::unique_ptr<Kind> traceKind(const Run& run);
std::unique_ptr<Kind> snapshotKind(const Run& run);
std::unique_ptr<Kind> scriptKind(const Run& run);
std::unique_ptr<Kind> valuesKind(const Run& run);
std::unique_ptr<Kind> tuningKind(const Run& run);

/// A table of memory over time as a view of the run.
Content historyContent(const Run& run, Table table);
/// Joins the words that are not empty with a middle dot.
std::string dotted(Words words);
/// "TorchScript (traced) · measured on AMD EPYC, 2 threads · float32 · input 1x3x224x224".
std::string conditionsText(const Run& run);
/// Samples a second.
std::optional<double> throughputOf(const Run& run);
/// The run's file, format, name, date and origin.
void addSource(Json& report, const Run& run);
void addInputs(Json& report, const Inputs& inputs, InputSource source);

} // namespace layerscope
