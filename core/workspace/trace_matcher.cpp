#include "core/workspace/trace_matcher.h"

#include "core/workspace/timelines.h"

namespace layerscope {

TraceMatcher::TraceMatcher(RunLibrary& library) : m_library(library) {
    connect(&library, &RunLibrary::entriesChanged, this, &TraceMatcher::tryNextPair);
}

void TraceMatcher::tryNextPair() {
    const auto isInUse = [this](const Entry& it) { return !it.earlier || it.compared || &it == m_library.current(); };
    for (const Entry& trace : m_library.entries()) {
        if (m_busy || !isInUse(trace) || !awaitsMatch(*trace.run))
            continue;
        // The latest model first, as the likeliest to be meant.
        for (auto model = m_library.entries().rbegin(); model != m_library.entries().rend(); ++model) {
            if (isInUse(*model) && canNameLayers(*model->run) && match(trace, *model))
                return;
        }
    }
}

bool TraceMatcher::match(const Entry& trace, const Entry& model) {
    if (!m_tried.emplace(trace.run->label.id, model.run->file).second)
        return false;
    m_busy = true;
    m_background.start([this, id = trace.id, traced = trace.run, named = model.run](const Background::Ticket& ticket) {
        ticket.post([this, id, run = std::make_shared<const Run>(withLayersOf(*named, *traced))] {
            m_busy = false;
            if (const Entry* entry = m_library.find(id); entry && entry->run->label.id == run->label.id)
                m_library.keep(m_library.put({run, entry->settings, id}));
            tryNextPair();
            emit busyChanged();
        });
    });
    return true;
}

} // namespace layerscope
