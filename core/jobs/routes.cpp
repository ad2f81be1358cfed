#include "core/jobs/routes.h"

#include <algorithm>

namespace layerscope {

Routes routesFor(const RunSpec& spec) {
    using enum Route::Way;
    const RunSettings settings = spec.engineSettings();
    const bool isHere = settings.host.empty();
    const bool hasGraph = spec.model->hasGraph();
    const bool deviceNeedsPython = !spec.options.devicePython.empty() && !settings.onShapesAlone();

    const Route worker{Worker};
    const Route withTorchvision{WorkerWithTorchvision, {NoticeCode::NeedsTorchvision}};
    const Route onGraph{PythonOnGraph,
                        {NoticeCode::NoSuchDevice, NoticeCode::NeedsPython, NoticeCode::NeedsTorchvision}};
    // A checkpoint's graph may be what Python cannot run either, so only a missing device leads to it.
    const Route onExport{PythonOnGraph, {NoticeCode::NoSuchDevice}};
    const Route live{PythonLive, {NoticeCode::NeedsPython, NoticeCode::NeedsTorchvision}};

    if (spec.model->kind == FileKind::Lent)
        return settings.onShapesAlone() ? Routes{worker, withTorchvision} : Routes{live};
    if (isHere && settings.engine == Engine::LibTorch)
        return {worker, withTorchvision};
    if ((isHere && settings.engine == Engine::Python) || settings.as<TuneTask>()) // its code is for the model itself
        return {hasGraph ? onGraph : live};
    if (!isHere || deviceNeedsPython) // a graph needs none of the model's packages where it runs
        return hasGraph ? Routes{onGraph} : Routes{onExport, live};
    return hasGraph ? Routes{worker, withTorchvision, onGraph} : Routes{worker, withTorchvision, onExport, live};
}

Routes routesAfter(NoticeCode failure, Routes routes) {
    while (!routes.empty() && std::ranges::count(routes.front().after, failure) == 0)
        routes.pop_front();
    return routes;
}

bool gotNoFurther(const Notice& earlier, const Notice& failure) {
    // A torchvision that does not load, such as one built for CUDA, fails before the model is reached.
    const bool lacksLibrary = failure.remedy == Remedy::LoadLibrary || failure.remedy == Remedy::ChoosePython;
    return failure.code == earlier.code || failure.code == NoticeCode::NoPython ||
           (earlier.code == NoticeCode::NeedsTorchvision && lacksLibrary);
}

} // namespace layerscope
