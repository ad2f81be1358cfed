#include "core/workspace/queue/plans.h"

#include "core/formats/blueprint.h"
#include "core/jobs/python/base_model.h"
#include "core/model/layers/input_binding.h"
#include "core/model/layers/weight_storage.h"
#include "core/workspace/preferences/card_table.h"

#include <algorithm>
#include <filesystem>

namespace layerscope {
namespace {

bool canBeRepeated(const Run& run, const DeviceList& list) {
    const auto isItsDevice = [&](const Device& device) {
        return device.available() && device.id == run.execution->conditions.device.id &&
               device.host == run.settings.host;
    };
    std::error_code ignored;
    if (!run.latency() || !(std::filesystem::exists(run.file, ignored) || isModelName(run.file)))
        return false;
    return run.forecast ||
           (run.settings.as<ProfileTask>() && std::any_of(list.devices.begin(), list.devices.end(), isItsDevice));
}

void setSweep(Order& order, const std::vector<int>& batchSizes) {
    if (auto* forecast = std::get_if<ForecastTask>(&order.settings.task))
        forecast->sweep = batchSizes;
    else
        std::get<ProfileTask>(order.settings.task).sweep = batchSizes;
}

Orders planAgainstForecast(const Order& base) {
    Orders orders{base, base};
    orders[0].settings.task = ProfileTask();
    orders[0].settings.quantization = Quantization::None;
    orders[1].settings.threads.reset();
    if (!base.settings.as<ForecastTask>())
        orders[1].settings.task = ForecastTask{.card = usualCard()};
    std::get<ForecastTask>(orders[1].settings.task).standsForRun = true;
    return orders;
}

} // namespace

std::optional<Order> planValueCheck(const Orders& orders) {
    const RunSettings& first = orders.front().settings;
    Order check = orders.back();
    const RunSettings& last = check.settings;
    const auto* timed = last.as<ProfileTask>();
    if (!timed || !timed->sweep.empty() || hasOnlyDryRuns(*check.of->model, {}) ||
        torchQuantization(*check.of->model) != Quantization::None ||
        (first.device == last.device && first.host == last.host && first.precision == last.precision))
        return std::nullopt;
    check.settings.task = VerifyTask();
    check.reason = Order::Reason::Values;
    return check;
}

void interleave(Orders& orders) {
    constexpr std::int64_t mostWeightBytes = std::int64_t{1} << 30;
    std::vector<Order*> timed;
    std::set<std::string> accelerators;
    for (Order& order : orders) {
        const RunSettings& settings = order.settings;
        if (settings.as<ProfileTask>() && settings.host.empty() &&
            order.of->model->tree.weightBytes() <= mostWeightBytes && !order.of->model->isOnlyNamed() &&
            (settings.device == "cpu" || accelerators.insert(settings.device).second))
            timed.push_back(&order);
    }
    for (Order* order : timed)
        order->takesTurns = timed.size() > 1;
}

Orders planDevices(const Order& base, const DeviceList& devices) {
    const Device* accelerator = devices.accelerator();
    if (base.settings.as<ForecastTask>() || (!accelerator && base.settings.onOwnCpu()))
        return planAgainstForecast(base);
    Orders orders{base, base};
    orders[0].settings.device = "cpu";
    orders[0].settings.host.clear();
    if (accelerator && base.settings.onOwnCpu()) {
        orders[1].settings.device = accelerator->id;
        orders[1].settings.host = accelerator->host;
    }
    return orders;
}

Orders planPrecisions(const Order& base) {
    const DType chosen = base.settings.precision.value_or(base.of->model->savedPrecision());
    Orders orders{base, base};
    orders[0].settings.precision = DType::Float32;
    orders[1].settings.precision = chosen != DType::Float32                                          ? chosen
                                   : base.settings.device == "cpu" && !base.settings.onShapesAlone() ? DType::BFloat16
                                                                                                     : DType::Float16;
    return orders;
}

Orders planSweep(const Order& base, const std::vector<const Entry*>& compared, const DeviceList& devices,
                 const std::vector<int>& batchSizes) {
    Orders orders;
    for (const Entry* entry : compared) {
        if (canBeRepeated(*entry->run, devices))
            orders.push_back({entry->run, entry->settings, entry->id});
    }
    if (orders.empty())
        orders = devices.accelerator() || !base.settings.onOwnCpu() ? planDevices(base, devices) : Orders{base};
    for (auto& order : orders) {
        if (const Model& model = *order.of->model; model.signature.locked())
            throw Error(fileName(model.file) + " takes only one batch size. " + fixedSizeAdvice(model));
        setSweep(order, batchSizes);
    }
    return orders;
}

} // namespace layerscope
