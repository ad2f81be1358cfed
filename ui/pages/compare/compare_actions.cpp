#include "ui/pages/compare/compare_actions.h"

#include "core/base/error.h"
#include "core/model/input_binding.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QFileInfo>

namespace layerscope {

CompareActions::CompareActions(Workspace& workspace, std::function<RunSettings()> chosen, QObject* parent)
    : QObject(parent), devices(makeAction("compareDevices", tr("Compare &Devices"), &CompareActions::planDevices)),
      precisions(makeAction("comparePrecisions", tr("Compare &Precisions"), &CompareActions::planPrecisions)),
      threads(makeAction("compareThreads", tr("Compare T&hreads"), &CompareActions::planThreads)),
      sweep(makeAction("sweep", tr("Sweep &Batch Sizes"), &CompareActions::planSweep)), m_workspace(workspace),
      m_chosen(std::move(chosen)) {
    devices->setShortcut({Qt::CTRL | Qt::Key_D});
    devices->setIcon(runIcon());
    devices->setToolTip(tr("Run this model and input on the CPU and then on the GPU (Ctrl+D)"));
    precisions->setToolTip(tr("Run in float32 and then in 16 bits"));
    threads->setToolTip(tr("Run on one CPU thread and then on all"));
    connect(&workspace, &Workspace::entriesChanged, this, &CompareActions::updateEnabled);
    connect(&workspace, &Workspace::devicesFound, this, [this] {
        updateEnabled();
        if (std::exchange(m_awaitingDevices, false))
            devices->trigger();
    });
    updateEnabled();
}

QAction* CompareActions::makeAction(const char* name, const QString& text,
                                    Orders (CompareActions::*plan)(const Workspace::Order&)) {
    auto* action = new QAction(text, this);
    action->setObjectName(name);
    connect(action, &QAction::triggered, this, [this, plan] {
        try {
            if (const Orders orders = (this->*plan)({m_workspace.current()->key, m_chosen()}); !orders.empty()) {
                m_workspace.runAndCompare(orders);
                emit started();
            }
        } catch (const Error& error) {
            m_workspace.reportError(error.what());
        }
    });
    return action;
}

void CompareActions::updateEnabled() {
    const Entry* entry = m_workspace.current();
    for (QAction* action : {devices, precisions, threads, sweep})
        action->setEnabled(entry && entry->run->model->runnable() &&
                           (action != threads || m_workspace.devices().defaultThreads > 1));
}

CompareActions::Orders CompareActions::planDevices(const Workspace::Order& base) {
    const Device* accelerator = m_workspace.devices().accelerator();
    m_awaitingDevices = m_workspace.devices().devices.empty();
    if (!accelerator) {
        if (!m_awaitingDevices)
            emit gpuMissing();
        return {};
    }
    Orders orders{base, base};
    orders[0].settings.device = "cpu";
    if (base.settings.device == "cpu")
        orders[1].settings.device = accelerator->id;
    return orders;
}

CompareActions::Orders CompareActions::planPrecisions(const Workspace::Order& base) {
    const DType chosen = base.settings.precision.value_or(m_workspace.current()->run->model->savedPrecision());
    Orders orders{base, base};
    orders[0].settings.precision = DType::Float32;
    orders[1].settings.precision = chosen != DType::Float32        ? chosen
                                   : base.settings.device == "cpu" ? DType::BFloat16
                                                                   : DType::Float16;
    return orders;
}

CompareActions::Orders CompareActions::planThreads(const Workspace::Order& base) {
    Orders orders{base, base};
    orders[0].settings.threads = 1;
    if (base.settings.threads == 1)
        orders[1].settings.threads.reset();
    for (auto& order : orders)
        order.settings.device = "cpu";
    return orders;
}

/// Of the compared runs that can be repeated here; with none, of the CPU and any GPU.
CompareActions::Orders CompareActions::planSweep(const Workspace::Order& base) {
    const DeviceList& list = m_workspace.devices();
    Orders orders;
    for (const Entry* entry : m_workspace.compared()) {
        const auto isItsDevice = [&](const Device& device) {
            return device.available() && device.id == entry->run->execution->conditions.device.id;
        };
        if (entry->run->latency() && !entry->run->training() && QFileInfo::exists(qtText(entry->run->model->file)) &&
            std::any_of(list.devices.begin(), list.devices.end(), isItsDevice))
            orders.push_back({entry->key, entry->settings});
    }
    if (orders.empty())
        orders = list.accelerator() ? planDevices(base) : Orders{base};
    for (auto& order : orders) {
        if (const Model& model = *m_workspace.find(order.entry)->run->model; model.signature.locked())
            throw Error(fileName(model.file) + " takes only one batch size. " + fixedSizeAdvice(model));
        order.settings.sweep = batchSizes();
    }
    return orders;
}

} // namespace layerscope
