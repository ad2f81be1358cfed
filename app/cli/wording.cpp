#include "app/cli/wording.h"

#include "core/base/text.h"
#include "core/imports/logs/values/quantity.h"

namespace layerscope::cli {
namespace {

std::string remedyText(Remedy remedy) {
    switch (remedy) {
    case Remedy::None:
    case Remedy::ShowWholeRun: // only the window makes excerpts
        break;
    case Remedy::Run:
        return "Use 'layerscope-cli profile'.";
    case Remedy::DryRun:
        return "Use 'profile --dry' or 'forecast'.";
    case Remedy::Trust:
        return "If you trust it, profile it with --trust; or name your own code with --model.";
    case Remedy::EnterInput:
        return "Give it with --input.";
    case Remedy::NameCode:
        return "Name it with --model FILE.py:CALLABLE.";
    case Remedy::ChoosePython:
        return "Choose one with --python.";
    case Remedy::ChooseArchitecture:
        return "Choose with --architecture.";
    case Remedy::ChooseRank:
    case Remedy::ChoosePart:
        return "Choose with --part.";
    case Remedy::ChooseColumn:
        return "To choose the memory, name it with --column.";
    case Remedy::ChooseUnit:
        return "Give it with --unit: " + join(byteUnits(), ", ") + ".";
    case Remedy::ChooseDateOrder:
        return "Say which with --dates day-first or --dates month-first.";
    case Remedy::LoadLibrary:
        return "Use --load-library FILE.so, or FILE.py.";
    case Remedy::RaiseTimeout:
        return "Use --timeout.";
    case Remedy::OpenAsLog:
        return "For a training log, use 'layerscope-cli log'.";
    case Remedy::ListValues:
        return "--by value lists all values.";
    case Remedy::SaveRun:
        return "Write one with --save.";
    case Remedy::RecordScript:
        return "Use 'layerscope-cli record -- python SCRIPT'; or, for a checkpoint's code, --model.";
    case Remedy::AddHost:
        return "--host runs it on another machine.";
    case Remedy::ShapesOnly:
        return "--shapes-only sends no weights.";
    case Remedy::ChooseBase:
        return "Name its folder with --base.";
    case Remedy::WatchValues:
        return "Record it again with --watch-values, which names the layer, operator and line.";
    case Remedy::FreeSpace:
        return "Remove some, or raise LAYERSCOPE_STORE_MIB.";
    case Remedy::ShowDiagnostics:
        return "'layerscope-cli diagnostics' shows all that it printed.";
    }
    return {};
}

} // namespace

std::string withRemedy(const Notice& notice) {
    if (notice.remedy == Remedy::None)
        return notice.text;
    return notice.text + (notice.text.ends_with('.') ? " " : ". ") + remedyText(notice.remedy);
}

} // namespace layerscope::cli
