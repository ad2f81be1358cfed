#include "ui/pages/compare/compare_actions.h"

#include "core/base/error.h"

namespace layerscope {

CompareActions::CompareActions(Workspace& workspace, std::function<RunSettings()> chosen, QAction* devices,
                               QAction* faster, QAction* addHost, QObject* parent)
    : QObject(parent), devices(devices), faster(faster),
      precisions(makeAction("comparePrecisions", tr("Compare &Precisions"), planPrecisions)),
      sweep(makeAction("sweep", tr("Sweep &Batch Sizes"),
                       [this](const Order& base) {
                           return planSweep(base, m_workspace.library().compared(), m_workspace.devices(),
                                            batchSizes());
                       })),
      addHost(addHost), m_workspace(workspace), m_chosen(std::move(chosen)) {
    precisions->setToolTip(tr("Run in float32 and then in 16 bits, and check the values"));
    connect(&workspace.library(), &RunLibrary::entriesChanged, this, &CompareActions::updateEnabled);
    connect(&workspace, &Workspace::devicesFound, this, &CompareActions::updateEnabled);
    updateEnabled();
}

QAction* CompareActions::makeAction(const char* name, const QString& text,
                                    const std::function<Orders(const Order&)>& plan) {
    auto* action = new QAction(text, this);
    action->setObjectName(name);
    connect(action, &QAction::triggered, this, [this, plan] {
        try {
            const Entry& entry = *m_workspace.library().current();
            if (const Orders orders = plan({entry.run, m_chosen(), entry.id}); !orders.empty()) {
                m_workspace.runAndCompare(orders);
                emit started();
            }
        } catch (const Error& error) {
            m_workspace.notices().reportErrorOf(error.notice(), m_workspace.library().current()->id);
        }
    });
    return action;
}

void CompareActions::updateEnabled() {
    const Entry* entry = m_workspace.library().current();
    for (QAction* action : {devices, faster, precisions, sweep})
        action->setEnabled(entry && entry->run->runnable());
}

} // namespace layerscope
